/* .npy files, whole and by rows. */
#include <stdio.h>
#include <sys/stat.h>

#include "files.h"

enum { ROWS = 4, COLS = 3, COUNT = ROWS * COLS };

static const double values[COUNT] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 127};
static const char *const types[] = {"f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"};

static const char *npy(const char *descr, const char *shape, const void *data, size_t data_bytes) {
    char dictionary[256];
    snprintf(dictionary, sizeof dictionary, "{'descr': %s, 'fortran_order': False, 'shape': %s, }",
             descr, shape);
    return put_npy("a.npy", 1, dictionary, data, data_bytes);
}

static uint64_t bits_of(double value, const char *type) {
    union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    union {
        double value;
        uint64_t bits;
    } full = {value};
    return type[0] != 'f' ? (uint64_t)value : type[1] == '4' ? single.bits : full.bits;
}

/* Writes `values`. The low bits of `form` choose the byte order and the element order. */
static const char *put_values(const char *type, int form, int version) {
    bool big_endian = form & 1;
    bool fortran = form & 2;
    size_t width = (size_t)(type[1] - '0');
    unsigned char data[COUNT * sizeof(double)];
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bits = bits_of(values[fortran ? i % ROWS * COLS + i / ROWS : i], type);
        for (size_t byte = 0; byte < width; byte++) {
            data[i * width + (big_endian ? width - 1 - byte : byte)] = bits >> (8 * byte) & 0xFF;
        }
    }
    char dictionary[128];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '%c%s', 'fortran_order': %s, 'shape': (4, 3), }", big_endian ? '>' : '<',
             type, fortran ? "True" : "False");
    return put_npy("array", version, dictionary, data, COUNT * width);
}

static void every_type_order_and_version_gives_the_same_matrix(void **state) {
    (void)state;
    for (size_t type = 0; type < LENGTH(types); type++) {
        for (int form = 0; form < 12; form++) {
            io_matrix matrix = must_read(put_values(types[type], form, 1 + form / 4));
            expect_values(&matrix, ROWS, COLS, values);
            assert_int_equal(matrix.dtype, type == 0 ? BERTH_F32 : BERTH_F64);
            io_matrix_free(&matrix);
            expect_file(piped("array"), ROWS, COLS, values);
        }
    }
}

static void integers_keep_their_sign_and_bools_are_0_or_1(void **state) {
    (void)state;
    const unsigned char bytes[] = {0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0x80};
    expect_file(npy("'<i4'", "(2,)", bytes, 8), 2, 1, (double[]){-1, -2147483648.0});
    expect_file(npy("'<u4'", "(2,)", bytes, 8), 2, 1, (double[]){4294967295.0, 2147483648.0});
    expect_file(npy("'>i8'", "()", bytes, 8), 1, 1, (double[]){-4294967168.0});
    expect_file(npy("'|i1'", "(1, 2)", bytes + 6, 2), 1, 2, (double[]){0, -128});
    expect_file(npy("'|b1'", "(1, 2)", bytes + 3, 2), 1, 2, (double[]){1, 0});
}

static void the_dictionary_may_be_spelled_as_other_writers_do(void **state) {
    (void)state;
    put_npy("a.npy", 1, "{\"shape\":(2L,1L),\"fortran_order\":True,\"descr\":\"u1\"}", "\1\2", 2);
    expect_file("a.npy", 2, 1, (double[]){1, 2});
    expect_file(npy("'<f8'", "(0, 3)", "", 0), 0, 3, NULL);
}

static void what_is_no_real_matrix_is_refused(void **state) {
    (void)state;
    expect_refused(npy("'<c16'", "(1,)", values, 16), "its dtype is <c16");
    expect_refused(npy("'|O'", "(1,)", values, 8), "its dtype is |O");
    expect_refused(npy("[('a', '<f8')]", "(1,)", values, 8), "its dtype is structured");
    expect_refused(npy("'<f8'", "(1, 1, 1)", values, 8), "has 3 dimensions");
    expect_refused(npy("'<f8'", "(-1,)", values, 8), "header is damaged");
    expect_refused(put_npy("a.npy", 1, "{'descr': '<f8'}", "", 0), "header is damaged");
    expect_refused(put_npy("a.npy", 4, "{}", "", 0), "version 4");
    expect_refused(put_bytes("a.npy", "\x93NUMPY\1\0\x40\0{", 11), "ends inside its .npy header");
    expect_refused(put_bytes("a.npy", "\x93NUMPY\2\0\0\0\0\x7F", 12), "header claims more than");
}

static void data_of_another_size_than_promised_is_refused(void **state) {
    (void)state;
    expect_refused(npy("'<f8'", "(2, 2)", values, 31),
                   "2x2 values of 8 bytes, but 31 bytes follow");
    expect_refused(piped("a.npy"), "before the last value");
    expect_refused(npy("'<f8'", "(2, 2)", values, 40), "several arrays");
    expect_refused(piped("a.npy"), "several arrays");
    expect_refused(npy("'<f8'", "(4294967296, 4294967296)", "", 0), "cut off");
    expect_refused(piped("a.npy"), "this machine has");
}

static void expect_every_range(const char *path) {
    io_matrix part;
    io_error error;
    for (int64_t first = 0; first <= ROWS; first++) {
        for (int64_t count = 0; first + count <= ROWS; count++) {
            assert_true(io_read_npy_rows(path, first, count, &part, &error));
            expect_values(&part, count, COLS, values + first * COLS);
            io_matrix_free(&part);
        }
    }
}

static void any_range_of_rows_reads_in_either_order(void **state) {
    (void)state;
    for (size_t type = 0; type < LENGTH(types); type++) {
        for (int form = 0; form < 4; form++) expect_every_range(put_values(types[type], form, 1));
    }
}

static void the_shape_reads_without_the_data(void **state) {
    (void)state;
    io_matrix shape;
    io_error error;
    assert_true(io_read_npy_shape(put_values("f4", 2, 1), &shape, &error));
    assert_true(shape.rows == ROWS && shape.cols == COLS && !shape.data);
    assert_true(shape.dtype == BERTH_F32 && shape.layout == BERTH_COL_MAJOR);
}

static void rows_need_a_range_within_a_regular_npy_file(void **state) {
    (void)state;
    io_matrix part;
    io_error error;
    assert_false(io_read_npy_rows(put_values("f8", 0, 1), 3, 2, &part, &error));
    expect_error(&error, IO_BAD_INPUT, "cannot take 2 rows from row 3: it has 4");
    assert_false(io_read_npy_rows("array", -1, 1, &part, &error));
    assert_false(io_read_npy_rows("array", INT64_MAX, INT64_MAX, &part, &error));
    assert_false(io_read_npy_rows(put_text("table", "1,2\n"), 0, 1, &part, &error));
    expect_error(&error, IO_BAD_INPUT, "not a .npy file");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_false(io_read_npy_shape("fifo", &part, &error));
    expect_error(&error, IO_BAD_INPUT, "only from a regular .npy file");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_order_and_version_gives_the_same_matrix),
        cmocka_unit_test(integers_keep_their_sign_and_bools_are_0_or_1),
        cmocka_unit_test(the_dictionary_may_be_spelled_as_other_writers_do),
        cmocka_unit_test(what_is_no_real_matrix_is_refused),
        cmocka_unit_test(data_of_another_size_than_promised_is_refused),
        cmocka_unit_test(any_range_of_rows_reads_in_either_order),
        cmocka_unit_test(the_shape_reads_without_the_data),
        cmocka_unit_test(rows_need_a_range_within_a_regular_npy_file),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
