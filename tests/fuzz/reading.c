/* The checks that the file targets share. */
#include "reading.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/formats.h"

/* The machine that the readers are told they have: small, so that no input is slow. */
enum { MEMORY_BYTES = 1 << 18 };

const char *input_file(const char *prefix, const uint8_t *data, size_t size) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) descriptor = memfd_create("input", 0);
    size_t prefix_bytes = strlen(prefix);
    REQUIRE(ftruncate(descriptor, 0) == 0 && lseek(descriptor, 0, SEEK_SET) == 0);
    REQUIRE(pwrite(descriptor, prefix, prefix_bytes, 0) == (ssize_t)prefix_bytes);
    REQUIRE(pwrite(descriptor, data, size, (off_t)prefix_bytes) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

static bool read_once(const char *path, const io_request *request, bool size_is_known,
                      io_matrix *out) {
    source file;
    io_error error = {0};
    *out = (io_matrix){0};
    REQUIRE(source_open(&file, path, &error));
    file.memory_bytes = MEMORY_BYTES;
    if (!size_is_known) file.size_bytes = SIZE_UNKNOWN;
    if (source_close(&file, any_format_read(&file, request, out), out)) return true;

    REQUIRE(error.fault == IO_BAD_INPUT);
    REQUIRE((request->list || strstr(error.message, path)) && !strchr(error.message, '\n'));
    return false;
}

bool checked_read_as(const char *path, const io_request *request, io_matrix *out) {
    io_matrix streamed;
    bool accepted = read_once(path, request, true, out);
    REQUIRE(read_once(path, request, false, &streamed) == accepted);
    REQUIRE(streamed.rows == out->rows && (out->data != NULL) == accepted);
    require_rows_of(out, 0, &streamed);
    io_matrix_free(&streamed);
    return accepted;
}

void require_rows_of(const io_matrix *whole, int64_t first_row, const io_matrix *part) {
    REQUIRE(part->cols == whole->cols && part->rows <= whole->rows - first_row);
    for (int64_t i = 0; i < part->rows * part->cols; i++) {
        double got = io_matrix_get(part, i / part->cols, i % part->cols);
        double expected = io_matrix_get(whole, first_row + i / part->cols, i % part->cols);
        REQUIRE(got == expected || (isnan(got) && isnan(expected)));
    }
}
