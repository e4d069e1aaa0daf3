/* Writes a matrix in each format. A writer stops at the stream's first error, for the sink to
 * report. */
#include <inttypes.h>
#include <string.h>

#include "io/dialect.h"
#include "io/formats.h"
#include "io/memory.h"
#include "io/npy_header.h"
#include "io/number.h"
#include "io/sink.h"

/* NumPy aligns the data to 64 bytes, and the longest dictionary here needs two such blocks. */
enum { NPY_HEADER_BYTES = 128, NPY_PREFIX_BYTES = 10 };

static bool write_value(FILE *stream, const io_matrix *matrix, int64_t row, int64_t col,
                        int after) {
    char digits[NUMBER_TEXT_BYTES];
    number_format(io_matrix_get(matrix, row, col), matrix->dtype, digits);
    return fputs(digits, stream) != EOF && fputc(after, stream) != EOF;
}

static void write_name(FILE *stream, const char *name) {
    if (!strpbrk(name, ",;|\t\"\r\n") && !dialect_is_comment(name)) {
        fputs(name, stream);
        return;
    }
    fputc('"', stream);
    for (; *name; name++) {
        if (*name == '"') fputc('"', stream);
        fputc(*name, stream);
    }
    fputc('"', stream);
}

static void write_table(FILE *stream, const io_matrix *matrix, char separator) {
    int64_t last = matrix->cols - 1;
    for (int64_t col = 0; col <= last && matrix->names && separator != ' '; col++) {
        write_name(stream, matrix->names[col]);
        fputc(col < last ? separator : '\n', stream);
    }
    for (int64_t row = 0; row < matrix->rows && matrix->cols > 0; row++) {
        for (int64_t col = 0; col <= last; col++) {
            if (!write_value(stream, matrix, row, col, col < last ? separator : '\n')) return;
        }
    }
}

static void write_market(FILE *stream, const io_matrix *matrix) {
    fprintf(stream, "%%%%MatrixMarket matrix array real general\n%" PRId64 " %" PRId64 "\n",
            matrix->rows, matrix->cols);
    for (int64_t col = 0; col < matrix->cols && matrix->rows > 0; col++) {
        for (int64_t row = 0; row < matrix->rows; row++) {
            if (!write_value(stream, matrix, row, col, '\n')) return;
        }
    }
}

static void write_npy(FILE *stream, const io_matrix *matrix) {
    enum { DICTIONARY_BYTES = NPY_HEADER_BYTES - NPY_PREFIX_BYTES };
    size_t element_bytes = dtype_bytes(matrix->dtype);
    char dictionary[DICTIONARY_BYTES];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '%cf%zu', 'fortran_order': %s, 'shape': (%" PRId64 ", %" PRId64 "), }",
             HOST_IS_BIG_ENDIAN ? '>' : '<', element_bytes,
             matrix->layout == BERTH_COL_MAJOR ? "True" : "False", matrix->rows, matrix->cols);
    const unsigned char version_and_length[] = {1, 0, DICTIONARY_BYTES, 0};
    fputs(NPY_MAGIC, stream);
    fwrite(version_and_length, 1, sizeof version_and_length, stream);
    fprintf(stream, "%-*s\n", DICTIONARY_BYTES - 1, dictionary);

    size_t count = (size_t)(matrix->rows * matrix->cols);
    if (count > 0) fwrite(matrix->data, element_bytes, count, stream);
}

static void write_as_named(FILE *stream, const char *path, const io_matrix *matrix) {
    if (path_has_extension(path, ".npy")) {
        write_npy(stream, matrix);
    } else if (path_has_extension(path, ".mtx")) {
        write_market(stream, matrix);
    } else if (path_has_extension(path, ".csv")) {
        write_table(stream, matrix, ',');
    } else {
        write_table(stream, matrix, path_has_extension(path, ".tsv") ? '\t' : ' ');
    }
}

bool io_write(const char *path, const io_matrix *matrix, io_error *error) {
    sink out;
    if (!sink_open(&out, path, error)) return false;
    locale_t previous = c_locale_enter();
    write_as_named(out.stream, out.name, matrix);
    bool written = sink_close(&out, error);
    c_locale_leave(previous);
    return written;
}
