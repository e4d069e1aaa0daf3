/* berth in a process whose BLAS has 64-bit integers under the plain names, as Debian's has. */
#include <dlfcn.h>

#include "runtime/harness/harness.h"

#define WIDE_LIBRARY "libopenblas64.so.0"

static const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};

static berth_matrix *zeros(berth_runtime *runtime, berth_dtype dtype, int64_t rows, int64_t cols) {
    return make_matrix(runtime, dtype, BERTH_COL_MAJOR, rows, cols, NULL);
}

/* Multiplies small integers, so that the product is exact. */
static void assert_products_right(berth_runtime *runtime, berth_dtype dtype, int rows, int cols) {
    enum { INNER = 70 };
    double *a = allocate_zeroed((int64_t)rows * INNER, sizeof *a);
    double *product = allocate_zeroed((int64_t)rows * cols, sizeof *product);
    generator random = {1};
    for (int i = 0; i < rows * INNER; i++) a[i] = (double)random_below(&random, 9) - 4;
    for (int i = 0; i < rows * cols; i++)
        for (int k = 0; k < INNER; k++)
            product[i] += a[i / cols * INNER + k] * a[i % cols * INNER + k];
    berth_matrix *left = make_matrix(runtime, dtype, BERTH_COL_MAJOR, rows, INNER, a);
    berth_matrix *right = make_matrix(runtime, dtype, BERTH_COL_MAJOR, cols, INNER, a);
    berth_matrix *c = zeros(runtime, dtype, rows, cols);
    assert_ok(berth_matmul(c, 1, left, BERTH_NO_TRANS, right, BERTH_TRANS, 0, BERTH_AUTO));
    assert_matrix(c, product, 0);
    if (rows == cols) assert_ok(berth_gram(c, left, BERTH_NO_TRANS, BERTH_AUTO));
    assert_matrix(c, product, 0);
    destroy_matrices(left, right, c);
    free(a);
    free(product);
}

static void products_are_right(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime(NULL);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        assert_products_right(runtime, dtypes[i], 90, 90);
        assert_products_right(runtime, dtypes[i], 90, 1);
        assert_products_right(runtime, dtypes[i], 1, 1);
    }
    assert_ok(berth_runtime_destroy(runtime));
}

/* B is the sum of A's columns. Ones solve that, and are shortest if the last repeats the first. */
static void assert_solved(berth_runtime *runtime, berth_dtype dtype, bool deficient) {
    enum { ROWS = 20, COLS = 5 };
    double values[ROWS * COLS], sums[ROWS] = {0};
    generator random = {2};
    for (int i = 0; i < ROWS * COLS; i++) {
        bool repeats = deficient && i % COLS == COLS - 1;
        values[i] = repeats ? values[i - (COLS - 1)] : (double)random_below(&random, 19) - 9;
        sums[i / COLS] += values[i];
    }
    berth_matrix *a = make_matrix(runtime, dtype, BERTH_COL_MAJOR, ROWS, COLS, values);
    berth_matrix *b = make_matrix(runtime, dtype, BERTH_COL_MAJOR, ROWS, 1, sums);
    berth_matrix *x = zeros(runtime, dtype, COLS, 1);
    berth_solve_report report = {.size = sizeof report};
    assert_ok(berth_solve(x, a, b, &report, BERTH_AUTO));
    assert_int_equal(report.rank, COLS - deficient);
    assert_matrix(x, ((double[]){1, 1, 1, 1, 1}), 100 * dtype_epsilon(dtype));
    destroy_matrices(a, b, x);
}

static void solves_by_each_method_are_right(void **state) {
    (void)state;
    const char *settings[] = {"SOLVE=qr", "SOLVE=auto", ("BLAS_LIBRARY=" WIDE_LIBRARY)};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        berth_runtime *runtime = make_runtime("%s", settings[i]);
        for (int form = 0; form < 4; form++) assert_solved(runtime, dtypes[form % 2], form / 2);
        assert_ok(berth_runtime_destroy(runtime));
    }
}

static void a_named_library_that_would_clash_is_refused(void **state) {
    (void)state;
    berth_config *config = make_config("BLAS_LIBRARY=libopenblas.so.0");
    berth_runtime *runtime = NULL;
    assert_error(berth_runtime_create(config, &runtime), BERTH_ERR_CONFIG, "libopenblas.so.0");
    berth_config_destroy(config);
}

int main(void) {
    if (!dlopen(WIDE_LIBRARY, RTLD_NOW | RTLD_GLOBAL)) return EXIT_SKIPPED; /* as linking it does */
    if (!backend_is("none")) setenv("BERTH_FORCE", "gpu", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_right),
        cmocka_unit_test(solves_by_each_method_are_right),
        cmocka_unit_test(a_named_library_that_would_clash_is_refused),
    };
    return run_on_backend(tests);
}
