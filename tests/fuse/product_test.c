/* Products that are fused: X'f(Xv), and those whose inner size is 1. */
#include <math.h>

#include "fuse/gradient.h"

enum { WIDEST = 2048, WIDEST_COLUMN_MAJOR = 1024 };

/* The low bits of `variety` choose the type and the layout. */
static gradient draw_gradient(generator *random, int variety, int64_t rows, int64_t cols) {
    gradient drawn = {variety & 1 ? BERTH_F32 : BERTH_F64,
                      variety & 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR, rows, cols,
                      .form = FORM_PLAIN};
    drawn.margin = random_below(random, 2) ? 0 : 1 + random_below(random, 4);
    drawn.is_exact = random_below(random, 3);
    drawn.scale = (double[]){1, 1, -1, 2}[random_below(random, 4)];
    drawn.alpha = (double[]){1, 1, -0.5, 2}[random_below(random, 4)];
    drawn.beta = (double[]){0, 0, 1, -3}[random_below(random, 4)];
    return drawn;
}

static bool should_be_one_pass(gradient of) {
    return of.form != FORM_V_CHANGES && of.form != FORM_X_CHANGES && of.cols <= of.rows &&
           of.cols <= (of.layout == BERTH_ROW_MAJOR ? WIDEST : WIDEST_COLUMN_MAJOR);
}

static gradient current;

static void expect_gradient(berth_runtime *runtime, gradient wanted) {
    current = wanted;
    bool was_one_pass = check_gradient(runtime, wanted);
    assert_true(was_one_pass || !should_be_one_pass(wanted));
    current.rows = 0;
}

static int tell_of_failed_gradient(void **state) {
    (void)state;
    if (current.rows)
        print_error("it was type %d, layout %d, %lldx%lld, form %d, margin %d, exact %d, beta %g\n",
                    (int)current.dtype, (int)current.layout, (long long)current.rows,
                    (long long)current.cols, (int)current.form, (int)current.margin,
                    current.is_exact, current.beta);
    current.rows = 0;
    return 0;
}

static void a_gradient_of_any_width_is_right_and_one_pass(void **state) {
    (void)state;
    static const int64_t widths[] = {
        2,   3,   4,   7,   8,   11,  16,  17,  31,  32,   33,   50,   64,   65,     100,       128,
        130, 200, 256, 257, 500, 512, 513, 700, 999, 1024, 1025, 1500, 2047, WIDEST, WIDEST + 1};
    berth_runtime *runtime = make_runtime("%s", one_place());
    generator random = {1};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        int64_t cols = widths[i];
        bool is_sampled = cols > 300 && !backend_is("cuda");
        if (is_sampled && cols > 1025 && cols != WIDEST) continue;
        for (int variety = 0; variety < 4; variety++) {
            if (is_sampled && variety != (cols > 1024 ? 3 : (int)(i % 4))) continue;
            int64_t rows = cols + random_below(&random, 70);
            expect_gradient(runtime, draw_gradient(&random, variety, rows, cols));
        }
    }
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_gradient_of_few_rows_or_many_is_right_and_one_pass(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{2, 2},      {3, 2},      {5, 9},       {33, 700},
                                        {5000, 33},  {40001, 3},  {100003, 2},  {9001, 130},
                                        {300007, 5}, {60001, 50}, {14001, 200}, {6007, 513}};
    berth_runtime *runtime = make_runtime("%s", one_place());
    generator random = {2};
    for (size_t i = 0; i < (backend_is("cuda") ? COUNT_OF(shapes) : 7); i++)
        for (int variety = 0; variety < 4; variety++)
            expect_gradient(runtime, draw_gradient(&random, variety, shapes[i][0], shapes[i][1]));
    assert_ok(berth_runtime_destroy(runtime));
}

static void each_form_of_a_gradient_is_right_and_one_pass_unless_an_input_changes(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{40, 3}, {700, 17}, {1001, 70}, {2500, 300}};
    berth_runtime *runtime = make_runtime("%s", one_place());
    generator random = {3};
    for (size_t i = 0; i < COUNT_OF(shapes) - !backend_is("cuda"); i++) {
        for (int n = 0; n < 4 * FORM_COUNT; n++) {
            gradient wanted = draw_gradient(&random, n, shapes[i][0], shapes[i][1]);
            wanted.form = n / 4;
            expect_gradient(runtime, wanted);
        }
    }
    assert_ok(berth_runtime_destroy(runtime));
}

/* A pass that stores columns as well cannot be split, so those forms need only be right. */
static void a_gradient_too_large_for_its_gpu_is_split_and_still_one_pass(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    berth_runtime *runtime = runtime_with_memory(96 * KIB, "");
    generator random = {4};
    for (int n = 0; n < 4 * FORM_COUNT; n++) {
        gradient wanted = draw_gradient(&random, n, 1500 + 7 * n, 20 + n);
        wanted.form = n / 4;
        uint64_t split = settled_counter(runtime, "ops_split");
        if (wanted.form <= FORM_IN_PLACE)
            expect_gradient(runtime, wanted);
        else
            check_gradient(runtime, wanted);
        assert_true(settled_counter(runtime, "ops_split") > split);
    }
    assert_ok(berth_runtime_destroy(runtime));
}

/* |alpha a b' + beta c| by two calls. The bits of `variety` choose the rest. */
static void check_outer_product(berth_runtime *runtime, int variety, int64_t rows, int64_t cols) {
    berth_dtype dtype = variety & 1 ? BERTH_F32 : BERTH_F64;
    berth_layout layout = variety & 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    double alpha = variety & 4 ? -0.75 : 1, beta = variety & 8 ? 1.5 : 0;
    generator random = {(uint64_t)variety};
    berth_matrix *a = make_matrix(runtime, dtype, layout, rows, 1, NULL);
    berth_matrix *b = make_matrix(runtime, dtype, layout, cols, 1, NULL);
    berth_matrix *out = make_matrix(runtime, dtype, layout, rows, cols, NULL);
    fill_random(a, &random, -1, 1);
    fill_random(b, &random, -1, 1);
    double *left = read_matrix(a), *right = read_matrix(b);
    double *expected = allocate_zeroed(rows * cols, sizeof *expected);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++)
            expected[row * cols + col] =
                (double)fabsl((long double)alpha * left[row] * right[col] + beta / 4);

    gathering batch = {runtime, .held = backend_is("none") ? a : NULL};
    for (bool was_one = false; !was_one;) {
        berth_matrix *c = make_matrix(runtime, dtype, layout, rows, cols, NULL);
        fill_constant(c, beta ? 0.25 : NAN);
        begin_batch(&batch);
        assert_ok(berth_matmul(c, alpha, a, BERTH_NO_TRANS, b, BERTH_TRANS, beta, BERTH_AUTO));
        assert_ok(berth_unary(out, BERTH_ABS, c, BERTH_AUTO));
        destroy_matrices(c);
        was_one = end_batch(&batch);
        assert_matrix(out, expected, 4 * dtype_epsilon(dtype));
    }
    assert_int_equal(fused_in(&batch), 1);
    destroy_matrices(a, b, out);
    free(left), free(right), free(expected);
}

static void an_outer_product_is_a_step_of_the_pass_that_reads_it(void **state) {
    (void)state;
    static const int64_t shapes[][2] = {{2, 3}, {1, 130}, {257, 1}, {33, 33}, {700, 17}, {3, 5000}};
    berth_runtime *runtime = make_runtime("%s", one_place());
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (int variety = 0; variety < 16; variety++)
            check_outer_product(runtime, variety, shapes[i][0], shapes[i][1]);
    assert_ok(berth_runtime_destroy(runtime));
}

#define gradient_test(name) cmocka_unit_test_teardown(name, tell_of_failed_gradient)

int main(void) {
    const struct CMUnitTest tests[] = {
        gradient_test(a_gradient_of_any_width_is_right_and_one_pass),
        gradient_test(a_gradient_of_few_rows_or_many_is_right_and_one_pass),
        gradient_test(each_form_of_a_gradient_is_right_and_one_pass_unless_an_input_changes),
        gradient_test(a_gradient_too_large_for_its_gpu_is_split_and_still_one_pass),
        cmocka_unit_test(an_outer_product_is_a_step_of_the_pass_that_reads_it),
    };
    return run_on_backend(tests);
}
