/* Fuzzes the Matrix Market reader. The input is what follows the banner's first word. */
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    io_matrix matrix;
    if (checked_read(input_file("%%MatrixMarket ", data, size), &matrix)) io_matrix_free(&matrix);
    return 0;
}
