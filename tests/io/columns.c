/* Reading some columns of a file, and refusing values that a program cannot use. */
#include <math.h>

#include "files.h"

#define IGNORE(columns) \
    { .list = (columns), .advice = "ADVICE" }
#define KEEP(columns) \
    { .list = (columns), .keeps_listed = true, .advice = "ADVICE" }

/* A file, a request, and the names that it gives or a part of the message that refuses it. */
typedef struct reading {
    const char *text;
    io_request request;
    const char *outcome;
} reading;

static const double clean[] = {1.5, 2, 3, 4};

static void expect_read(const char *path, io_request request, const double *values,
                        const char *names) {
    io_matrix matrix;
    io_error error;
    if (!io_read_as(path, &request, &matrix, &error)) fail_msg("%s", error.message);
    expect_values(&matrix, 2, 2, values);
    expect_names(&matrix, names);
    io_matrix_free(&matrix);
}

static io_error refusal_of(const char *path, io_request request) {
    io_matrix matrix;
    io_error error;
    assert_false(io_read_as(path, &request, &matrix, &error));
    assert_null(matrix.data);
    return error;
}

static void expect_refusals(const reading *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        io_error error = refusal_of(put_text("table", cases[i].text), cases[i].request);
        expect_error(&error, IO_BAD_INPUT, cases[i].outcome);
    }
}

static void a_column_that_is_left_out_may_hold_anything(void **state) {
    (void)state;
    static const reading cases[] = {
        {"name,x,y\nAda,1.5,2\nBo,3,4\n", IGNORE("name"), "x|y"},
        {"name,x,y\nAda,1.5,2\nBo,3,4\n", IGNORE("1,NAME"), "x|y"},
        {"y,name,x\n2,Ada,1.5\n4,Bo,3\n", KEEP("x, 1"), "x|y"},
        {"land,2019,2020\nPeru,1.5,2\nMali,3,4\n", IGNORE("land"), "2019|2020"},
        {"Ada,1.5,2\nBo,3,4\n", IGNORE("1"), NULL},
        {"Ada 1.5 2\n\"Bo Li\" 3 4\n", KEEP("2,3"), NULL},
        {"Sales, east\n\nday,x,y\n2020-01-31,1.5,2\n2020-02-29 12:00,3,4\n", KEEP("2,3"), "x|y"},
        {"Sales,,\n,,\nname,x,y\nAda,1.5,2\n,,\nBo,3,4\n", IGNORE("1"), "x|y"},
        {"x,who,y\n1.5,\"Li, \"\"Bo\"\"\n7,8,9\",2\n3,5\" pipe,4\n", IGNORE("who"), "x|y"},
        {"a,x,b,y,c\n,1.5,,2,\nnan,3,1e999,4,late\n", IGNORE("a,b,c"), "x|y"},
        {"sex,x,y\nTotal,1.5,2\nTotal,3,4\n", IGNORE("sex"), "x|y"},
        {"firm,x,y\nTotal,1.5,2\nSumo,3,4\n# Total,4.5,6\n", IGNORE("firm"), "x|y"},
        {"1.5,2,\n3,4,late\n", IGNORE("3"), NULL},
        {"1.5,2,\n3,4,late\n", KEEP("1,2"), NULL},
        {"name,x,y,\nAda,1.5,2,\nBo,3,4,,\n", KEEP("x,y"), "x|y"},
        {",x,y\n0,1.5,2\n1,3,4\n", IGNORE("1"), "x|y"},
        {"\"\",\"x\",\"y\"\n\"1\",1.5,2\n\"2\",3,4\n", KEEP("x,y"), "x|y"},
        {"release;x;y\n1.2;1,5;2\nLi, Bo;3;4\n", IGNORE("release"), "x|y"},
        {"tags,x,y\na|b,1.5,2\nc;d|e,3,4\n", IGNORE("tags"), "x|y"},
        {"id,x,y\n# 1, 2, 3\n\"#7\",1.5,2\n#note\nA8,3,4\n", IGNORE("id"), "x|y"},
        {"\"city, state\",x,y\nA,1.5,2\nB,3,4\n", IGNORE("city, state"), "x|y"},
        {"z,\"a,\"\"b\",net y\nA,1.5,2\nB,3,4\n", KEEP("\"a,\"\"b\" , net y"), "a,\"b|net y"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        expect_read(put_text("table", cases[i].text), cases[i].request, clean, cases[i].outcome);
        expect_read(piped("table"), cases[i].request, clean, cases[i].outcome);
    }
}

static void the_response_comes_last_whether_or_not_it_is_listed(void **state) {
    (void)state;
    put_text("table", "y,name,x\n2,Ada,1.5\n4,Bo,3\n");
    static const io_request requests[] = {{"x", true, .response = "y"},
                                          {"y,x", true, .response = "1"},
                                          {"2", false, .response = "Y"}};
    for (size_t i = 0; i < LENGTH(requests); i++) expect_read("table", requests[i], clean, "x|y");
}

static void every_format_gives_its_columns_and_names_a_refused_value(void **state) {
    (void)state;
    put_text("a", "%%MatrixMarket matrix array real general\n2 3\n2\n4\n0\n-inf\n1.5\n3\n");
    put_npy("b", 1, "{'descr': '=f4', 'fortran_order': False, 'shape': (2, 3)}",
            (float[]){2, 0, 1.5F, 4, -INFINITY, 3}, 6 * sizeof(float));
    put_text("c", "2 0 1.5\n4 -inf 3\n");
    for (char path[] = "a"; *path <= 'c'; ++*path) {
        expect_read(path, (io_request){"3,1", true, .finite = true}, clean, NULL);
        expect_read(path, (io_request){"2", .finite = true}, (double[]){2, 1.5, 4, 3}, NULL);
        io_error error = refusal_of(path, (io_request){"1", .finite = true});
        expect_error(&error, IO_BAD_INPUT, " 2, column 2: '-inf' is not a finite number");
    }
}

static void a_value_that_the_program_cannot_use_is_named(void **state) {
    (void)state;
    static const reading cases[] = {
        {"x,y\n\n1,NaN\n", {.finite = true}, "line 3, column 2: 'NaN' is not a finite number"},
        {"inf\n1\n", {.finite = true}, "line 1, column 1: 'inf' is not a finite number"},
        {"nan,3.4028235e38,-4e38\n", {.fits_float32 = true}, "3: '-4e38' is too large for float32"},
        {"%%MatrixMarket matrix coordinate real general\n3 2 2\n3 1 1e308\n3 1 1e308\n",
         {.finite = true},
         "row 3, column 1: 'inf' is not a finite number"},
    };
    expect_refusals(cases, LENGTH(cases));
    expect_read(put_text("table", "x,inf\n1.5,2\n3,4\n"), (io_request){.finite = true}, clean,
                "x|inf");
}

static void a_bad_list_is_explained(void **state) {
    (void)state;
    static const char table[] = "name,x,y,y\nAda,1,2,3\n";
    static const reading cases[] = {
        {table, IGNORE("nmae"), "no column 'nmae'; give a number from 1 to 4 or one of: name, x"},
        {table, KEEP("2,5"), "no column '5'"},
        {table, KEEP("0"), "no column '0'"},
        {table, KEEP("y"), "2 columns are named 'y'"},
        {table, KEEP("x,3,2"), "column 2 is chosen twice"},
        {table, KEEP("x,"), "'x,' is not a list"},
        {table, KEEP("\"x"), "is not a list"},
        {table, KEEP("\"x\"y"), "is not a list"},
        {table, IGNORE("1,2,3,4"), "every column is ignored"},
        {table, {"name,x", .response = "2"}, "column 2 is the response"},
        {"1,2\n3,4\n", KEEP("x"), "the table has no header"},
        {"1,2\n3,4\n", KEEP("3"), "from 1 to 2"},
    };
    expect_refusals(cases, LENGTH(cases));
}

static void leaving_a_column_out_never_loses_adds_or_shifts_a_row(void **state) {
    (void)state;
    static const reading cases[] = {
        {"name,x,y\nAda,,\nBo,3,4\n", IGNORE("1"), "line 2, column 2: the cell is empty"},
        {"name,x,y\nAda,1,2\nBo,,\n", IGNORE("1"), "line 3, column 2: the cell is empty"},
        {"Ada,\nBo,3\n", IGNORE("1"), "line 1, column 2: the cell is empty"},
        {"1,\n2,3\n", KEEP("2"), "line 1, column 2: the cell is empty"},
        {"name,x\nAda,NA\nBo,3\n", IGNORE("1"), "line 2, column 2: 'NA' is not a number"},
        {"name,x\nAda,unknown\nBo,3\n", IGNORE("1"), "line 2, column 2: the line has no numbers"},
        {"name,x,y\nFlat 1,7,1,2\n", KEEP("x,y"), "line 2, column 4: the row is too long"},
        {"name,x,y,\nFlat 1,7,1,2,\n", KEEP("x,y"), "line 2, column 4: the row is too long"},
        {"name x y\nAda 1 2\n3 4\n", KEEP("x"), "line 3, column 3: the row is too short"},
        {"name,x\n\"Ada,1\n\"Bo\",2\n", IGNORE("1"), "line 2, column 1: the cell runs over"},
        {"name,x\nAda,1\nBo,2\n\nTOTAL:,3\n,\n", KEEP("x"), "line 5, column 1: the last row is"},
        {"id,x\n#7,1\nA8,2\n", IGNORE("id"), "line 2, column 1: the line could be a comment or"},
        {"id,x\nA8,2\n#N/A,1\n%7,1\n", IGNORE("id"), "line 4, column 1: the line could be a"},
    };
    expect_refusals(cases, LENGTH(cases));
}

static void advice_follows_a_cell_that_could_be_left_out(void **state) {
    (void)state;
    static const reading cases[] = {
        {"name,x\nAda,1\n", IGNORE(NULL), "'Ada' is not a number; ADVICE"},
        {"a,b,x\nA,2020-01-31,1\n", IGNORE("a"), "'2020-01-31' is not a number; ADVICE"},
        {"x,note\n1,\n", IGNORE(NULL), "the cell is empty; ADVICE"},
        {"Ada,1\n", IGNORE(NULL), "start it with #; ADVICE"},
        {",x\n0,1\n", IGNORE(NULL), "save the table without it; ADVICE"},
    };
    expect_refusals(cases, LENGTH(cases));
    put_text("table", "x,y\n1,two\n");
    io_error error = refusal_of("table", (io_request){.response = "y", .advice = "ADVICE"});
    assert_string_equal(error.message, "table: line 2, column 2: 'two' is not a number");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_that_is_left_out_may_hold_anything),
        cmocka_unit_test(the_response_comes_last_whether_or_not_it_is_listed),
        cmocka_unit_test(every_format_gives_its_columns_and_names_a_refused_value),
        cmocka_unit_test(a_value_that_the_program_cannot_use_is_named),
        cmocka_unit_test(a_bad_list_is_explained),
        cmocka_unit_test(leaving_a_column_out_never_loses_adds_or_shifts_a_row),
        cmocka_unit_test(advice_follows_a_cell_that_could_be_left_out),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
