/* Splitting a table into A and b, and changing its type. */
#include "files.h"

static const double table_values[] = {2, 3, 4, 5, 6, 7};

static io_matrix named_table(void) { return must_read(put_text("table", "x,Y,z\n2,3,4\n5,6,7\n")); }

static void expect_split(io_matrix a, int64_t column, bool intercept) {
    double expected[LENGTH(table_values)];
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(table_values); i++) {
        if (intercept && i % 3 == 0) expected[count++] = 1;
        if ((int64_t)i % 3 != column) expected[count++] = table_values[i];
    }
    io_matrix b;
    io_error error;
    assert_true(io_split_response(&a, (char[]){(char)('1' + column), '\0'}, intercept, &b, &error));
    expect_values(&a, 2, intercept ? 3 : 2, expected);
    expect_values(&b, 2, 1, (double[]){table_values[column], table_values[3 + column]});
    assert_int_equal(b.dtype, a.dtype);
    io_matrix_free(&a);
    io_matrix_free(&b);
}

static void any_column_splits_off_in_each_layout_and_type(void **state) {
    (void)state;
    put_text("columns", "%%MatrixMarket matrix array real general\n2 3\n2\n5\n3\n6\n4\n7\n");
    for (int64_t column = 0; column < 3; column++) {
        for (int form = 0; form < 8; form++) {
            io_matrix table = form & 1 ? must_read("columns") : named_table();
            io_error error;
            assert_true(io_convert(&table, form & 2 ? BERTH_F32 : BERTH_F64, &error));
            expect_split(table, column, form & 4);
        }
    }
}

static void names_follow_their_columns(void **state) {
    (void)state;
    for (int intercept = 0; intercept < 2; intercept++) {
        io_matrix a = named_table();
        io_matrix b;
        io_error error;
        assert_true(io_split_response(&a, intercept ? "Y" : "y", intercept, &b, &error));
        expect_names(&a, intercept ? "intercept|x|z" : "x|z");
        expect_names(&b, "Y");
        expect_values(&b, 2, 1, (double[]){3, 6});
        io_matrix_free(&a);
        io_matrix_free(&b);
    }
}

static void a_bad_response_is_explained_and_changes_nothing(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"x,y,z\n2,3,4\n5,6,7\n", "w",
         "no column 'w'; give a number from 1 to 3 or one of: x, y, z"},
        {"x,y,z\n2,3,4\n5,6,7\n", "0", "no column '0'"},
        {"x,y,z\n2,3,4\n5,6,7\n", "4", "no column '4'"},
        {"x,y,y\n2,3,4\n5,6,7\n", "y", "2 columns are named 'y'"},
        {"2,3,4\n5,6,7\n", "y", "the table has no header"},
    };
    io_matrix b;
    io_error error;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        io_matrix a = must_read(put_text("table", cases[i][0]));
        assert_false(io_split_response(&a, cases[i][1], true, &b, &error));
        expect_error(&error, IO_BAD_INPUT, cases[i][2]);
        expect_values(&a, 2, 3, table_values);
        io_matrix_free(&a);
    }
    io_matrix lone = must_read(put_text("table", "y\n1\n"));
    assert_false(io_split_response(&lone, "y", false, &b, &error));
    expect_error(&error, IO_BAD_INPUT, "no column but the response");
    io_matrix_free(&lone);
}

static void conversion_rounds_but_never_overflows(void **state) {
    (void)state;
    io_error error;
    io_matrix matrix = must_read(put_text("table", "0.1 -3 7\n"));
    assert_true(io_convert(&matrix, BERTH_F32, &error));
    assert_true(io_convert(&matrix, BERTH_F64, &error));
    expect_values(&matrix, 1, 3, (double[]){0.1F, -3, 7});
    io_matrix_free(&matrix);

    matrix = must_read(put_text("table", "0.1 1e39\n"));
    assert_false(io_convert(&matrix, BERTH_F32, &error));
    expect_error(&error, IO_BAD_INPUT, "too large for float32");
    expect_values(&matrix, 1, 2, (double[]){0.1, 1e39});
    io_matrix_free(&matrix);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_column_splits_off_in_each_layout_and_type),
        cmocka_unit_test(names_follow_their_columns),
        cmocka_unit_test(a_bad_response_is_explained_and_changes_nothing),
        cmocka_unit_test(conversion_rounds_but_never_overflows),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
