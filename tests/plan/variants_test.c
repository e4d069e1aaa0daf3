/* The FAMILY and VARIANT that each operation is saved under, as docs/tuning.md lists them. Users'
 * calibration files hold these, so add cases here and never change one. */
#include <limits.h>

#include "runtime/runtime.h"
// The harness has the last word on COUNT_OF.
#include "runtime/harness/harness.h"

enum { SIDE = 48, THIN = 8, LONG = 300, MAX_MATRICES = 16 };

static char *folder;
static berth_runtime *runtime;
static berth_matrix *made[MAX_MATRICES], *out, *a;
static size_t made_count;

static berth_matrix *sized(int64_t rows, int64_t cols) {
    assert_true(made_count < MAX_MATRICES);
    made[made_count] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, rows, cols, NULL);
    fill_random(made[made_count], &(generator){made_count + 1}, 1, 2);
    return made[made_count++];
}

/* Under the budget policy even the smallest work is a task, and a calibration times them all. */
static int begin(void **state) {
    (void)state;
    folder = make_folder();
    berth_config *config = make_config("POLICY=budget");
    assert_ok(berth_config_set(config, "CACHE_DIR", folder));
    runtime = runtime_from(config);
    runtime->scheduler.placer.calibrating = true;
    made_count = 0;
    out = sized(SIDE, SIDE);
    a = sized(SIDE, SIDE);
    return 0;
}

static int end(void **state) {
    (void)state;
    destroy_matrix_list(made, made_count);
    assert_ok(berth_runtime_destroy(runtime));
    remove_folder(folder);
    return 0;
}

static void expect_saved_run(const char *family, int variant) {
    char path[PATH_MAX], text[1024], start[32], ending[32];
    assert_ok(berth_runtime_wait(runtime));
    assert_ok(calibration_save(&runtime->scheduler, path, sizeof path));
    model_clear(&runtime->scheduler.placer.model);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    snprintf(start, sizeof start, "\nrun 0 64 %d ", variant);
    snprintf(ending, sizeof ending, " %s\nend ", family);
    if (!strstr(text, start) || !strstr(text, ending))
        fail_msg("there is no variant %d of %s in:\n%s", variant, family, text);
}

/* The first run of a shape teaches nothing. */
#define expect_saved_as(family, variant, call)             \
    do {                                                   \
        for (int run = 0; run < 2; run++) assert_ok(call); \
        expect_saved_run(family, (int)(variant));          \
    } while (0)

static void element_wise_work_keeps_its_numbers(void **state) {
    (void)state;
    for (berth_function f = BERTH_COPY; f <= BERTH_LOG; f++)
        expect_saved_as(f == BERTH_EXP || f == BERTH_LOG ? "function" : "map",
                        2000 + f - BERTH_COPY, berth_unary(out, f, a, BERTH_AUTO));
    for (berth_operator op = BERTH_ADD; op <= BERTH_NE; op++) {
        const char *family = op == BERTH_POW ? "function" : "map";
        expect_saved_as(family, 3100 + op - BERTH_ADD, berth_binary(out, a, op, a, BERTH_AUTO));
        expect_saved_as(family, 2100 + op - BERTH_ADD,
                        berth_binary_scalar(out, a, op, 2, BERTH_AUTO));
    }
    expect_saved_as("map", 1000, berth_fill(out, 2, BERTH_AUTO));
    expect_saved_as("map", 3200, berth_add_scaled(out, a, 2, a, BERTH_AUTO));
    expect_saved_as("map", 4201, berth_add_product(out, a, 2, a, a, BERTH_AUTO));
    expect_saved_as("transpose", 2000, berth_transpose(out, a, BERTH_AUTO));
}

static void later_formulas_follow_the_earlier_ones(void **state) {
    (void)state;
    expect_saved_as("map", 2005, berth_unary(out, BERTH_NEG, a, BERTH_AUTO));
    expect_saved_as("function", 2014, berth_unary(out, BERTH_TANH, a, BERTH_AUTO));
    expect_saved_as("map", 2019, berth_unary(out, BERTH_NOT, a, BERTH_AUTO));
    expect_saved_as("function", 3113, berth_binary(out, a, BERTH_MOD, a, BERTH_AUTO));
    expect_saved_as("map", 3115, berth_binary(out, a, BERTH_OR, a, BERTH_AUTO));
}

static void reductions_keep_their_numbers(void **state) {
    (void)state;
    berth_matrix *results[] = {sized(1, 1), sized(SIDE, 1), sized(1, SIDE)};
    for (berth_reduction kind = BERTH_SUM; kind <= BERTH_PROD; kind++)
        for (berth_axis along = BERTH_ALL; along <= BERTH_EACH_COL; along++)
            expect_saved_as("reduce", 4 * (kind - BERTH_SUM) + along - BERTH_ALL,
                            berth_reduce(results[along - BERTH_ALL], kind, along, a, BERTH_AUTO));
}

static void expect_product(const char *family, int64_t m, int64_t n, int64_t k) {
    berth_matrix *c = sized(m, n), *left = sized(m, k), *right = sized(k, n);
    expect_saved_as(family, 0,
                    berth_matmul(c, 1, left, BERTH_NO_TRANS, right, BERTH_NO_TRANS, 0, BERTH_AUTO));
}

static void products_keep_their_numbers(void **state) {
    (void)state;
    const berth_trans trans[] = {BERTH_NO_TRANS, BERTH_TRANS};
    for (int i = 0; i < 4; i++)
        expect_saved_as("gemm", i,
                        berth_matmul(out, 1, a, trans[i / 2], a, trans[i % 2], 0, BERTH_AUTO));
    expect_product("dot", 1, 1, LONG);
    expect_product("gemv", SIDE, 1, SIDE);
    expect_product("thin-gemm", THIN, THIN, LONG);
    for (int i = 0; i < 2; i++) {
        expect_saved_as("syrk", 4 * i, berth_syrk(out, BERTH_UPPER, 1, a, trans[i], 0, BERTH_AUTO));
        expect_saved_as("syrk", 4 * i + 1,
                        berth_syrk(out, BERTH_LOWER, 1, a, trans[i], 0, BERTH_AUTO));
        expect_saved_as("syrk", 4 * i + 2, berth_gram(out, a, trans[i], BERTH_AUTO));
    }
}

static void factorisations_keep_their_numbers(void **state) {
    (void)state;
    berth_matrix *x = sized(SIDE, 1), *b = sized(SIDE, 1);
    berth_matrix *tall = sized(LONG, SIDE), *tall_b = sized(LONG, 1);
    expect_saved_as("qr", 2, berth_qr(out, NULL, a, BERTH_AUTO));
    expect_saved_as("qr", 3, berth_qr(out, x, a, BERTH_AUTO));
    expect_saved_as("qr-solve", 0, berth_solve(x, a, b, NULL, BERTH_AUTO));
    expect_saved_as("solve", 0, berth_solve(x, tall, tall_b, NULL, BERTH_AUTO));
}

static void copies_keep_their_names(void **state) {
    (void)state;
    for (int to_host = 0; to_host < 2; to_host++) {
        estimate copy = copy_estimate(to_host, 1);
        assert_string_equal(copy.family, to_host ? "download" : "upload");
        assert_int_equal(copy.variant, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(element_wise_work_keeps_its_numbers, begin, end),
        cmocka_unit_test_setup_teardown(later_formulas_follow_the_earlier_ones, begin, end),
        cmocka_unit_test_setup_teardown(reductions_keep_their_numbers, begin, end),
        cmocka_unit_test_setup_teardown(products_keep_their_numbers, begin, end),
        cmocka_unit_test_setup_teardown(factorisations_keep_their_numbers, begin, end),
        cmocka_unit_test(copies_keep_their_names),
    };
    return run_on_backend(tests);
}
