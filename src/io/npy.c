/* Reads the values of a .npy file, all or some rows. They are read straight into the matrix and
 * converted there, so no second copy is ever held. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "io/error.h"
#include "io/formats.h"
#include "io/memory.h"
#include "io/npy_header.h"

static uint64_t load_bits(const npy_header *header, const unsigned char *item) {
    uint64_t bits = 0;
    for (size_t i = 0; i < header->item_bytes; i++) {
        bits = bits << 8 | item[header->big_endian ? i : header->item_bytes - 1 - i];
    }
    return bits;
}

static double integer_value(const npy_header *header, uint64_t bits) {
    if (header->kind == 'b') return bits != 0;
    if (header->kind == 'u') return (double)bits;
    if (header->item_bytes == 1) return (int8_t)bits;
    if (header->item_bytes == 2) return (int16_t)bits;
    return header->item_bytes == 4 ? (int32_t)bits : (double)(int64_t)bits;
}

/* Goes backwards, because an element is at least as wide as the item it comes from. */
static void convert_items(const npy_header *header, io_matrix *matrix) {
    if (header->kind == 'f' && header->big_endian == HOST_IS_BIG_ENDIAN) return;
    unsigned char *data = matrix->data;
    for (size_t i = (size_t)(matrix->rows * matrix->cols); i-- > 0;) {
        uint64_t bits = load_bits(header, data + i * header->item_bytes);
        if (header->kind != 'f') {
            ((double *)matrix->data)[i] = integer_value(header, bits);
        } else if (matrix->dtype == BERTH_F64) {
            memcpy(data + i * sizeof(double), &bits, sizeof(double));
        } else {
            memcpy(data + i * sizeof(float), &(uint32_t){(uint32_t)bits}, sizeof(float));
        }
    }
}

static bool read_items(source *file, void *into, size_t bytes) {
    return source_read(file, into, bytes) == bytes ||
           fail_input(file->error, file->name,
                      "the file ends at byte %" PRIu64 ", before the last value; was it cut off?",
                      file->position);
}

bool npy_read(source *file, io_matrix *out) {
    npy_header header;
    if (!npy_header_read(file, &header)) return false;
    *out = header.shape;
    if (!matrix_allocate(out, file)) return false;
    if (!read_items(file, out->data, (size_t)(out->rows * out->cols) * header.item_bytes)) {
        return false;
    }
    char extra;
    if (source_read(file, &extra, 1) > 0) {
        return fail_input(file->error, file->name,
                          "more bytes follow the last value; does the file hold several arrays?");
    }
    convert_items(&header, out);
    return true;
}

static bool read_rows(source *file, int64_t first_row, int64_t row_count, io_matrix *out) {
    npy_header header;
    if (!npy_header_read(file, &header)) return false;
    int64_t file_rows = header.shape.rows;
    if (first_row < 0 || row_count < 0 || row_count > file_rows - first_row) {
        return fail_input(file->error, file->name,
                          "cannot take %" PRId64 " rows from row %" PRId64 ": it has %" PRId64,
                          row_count, first_row, file_rows);
    }
    *out = header.shape;
    out->rows = row_count;
    if (!matrix_allocate(out, file)) return false;

    /* The rows lie in one run of the file in C order, and in one run a column in Fortran order. */
    bool by_column = out->layout == BERTH_COL_MAJOR;
    size_t row_bytes = header.item_bytes * (size_t)(by_column ? 1 : out->cols);
    size_t run_bytes = row_bytes * (size_t)row_count;
    int64_t runs = run_bytes == 0 ? 0 : by_column ? out->cols : 1;
    for (int64_t run = 0; run < runs; run++) {
        uint64_t offset = header.data_offset + (uint64_t)(run * file_rows + first_row) * row_bytes;
        if (!source_seek(file, offset) ||
            !read_items(file, (char *)out->data + (size_t)run * run_bytes, run_bytes)) {
            return false;
        }
    }
    convert_items(&header, out);
    return true;
}

/* Looks before it opens, since opening a FIFO waits for a writer. */
static bool open_regular(source *file, const char *path, io_error *error) {
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        fail_input(error, path, "rows can be picked only from a regular .npy file");
        return false;
    }
    return source_open(file, path, error);
}

bool io_read_npy_shape(const char *path, io_matrix *out, io_error *error) {
    *out = (io_matrix){0};
    source file;
    if (!open_regular(&file, path, error)) return false;
    npy_header header;
    bool parsed = npy_header_read(&file, &header);
    *out = header.shape;
    return source_close(&file, parsed, out);
}

bool io_read_npy_rows(const char *path, int64_t first_row, int64_t row_count, io_matrix *out,
                      io_error *error) {
    *out = (io_matrix){0};
    source file;
    if (!open_regular(&file, path, error)) return false;
    return source_close(&file, read_rows(&file, first_row, row_count, out), out);
}
