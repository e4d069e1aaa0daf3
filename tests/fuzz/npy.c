/* Fuzzes the .npy reader. The input is what follows the signature. A range of rows must be the same
 * rows of the whole. */
#include "io/formats.h"
#include "reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = input_file(NPY_MAGIC, data, size);
    io_matrix whole;
    if (!checked_read(path, &whole)) return 0;

    io_matrix part;
    io_error error;
    REQUIRE(io_read_npy_rows(path, whole.rows / 3, whole.rows / 2, &part, &error));
    REQUIRE(part.rows == whole.rows / 2);
    require_rows_of(&whole, whole.rows / 3, &part);
    io_matrix_free(&part);
    io_matrix_free(&whole);
    return 0;
}
