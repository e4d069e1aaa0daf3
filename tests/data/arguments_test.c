/* A bad argument to a data operation is refused with a message that names the call and the cause,
 * and changes nothing. Most tests take a call that is known to be good and spoil one thing in it.
 */
#include "data/exact.h"

enum { MAX_MATRICES = 4, MAX_ENUMS = 2, MAX_ELEMENTS = 64 };

typedef struct arguments {
    berth_matrix *m[MAX_MATRICES];
    int e[MAX_ENUMS];
    berth_flags flags;
} arguments;

static berth_status where(arguments a) {
    return berth_where(a.m[0], a.m[3], a.m[1], a.m[2], a.flags);
}
static berth_status sequence(arguments a) { return berth_sequence(a.m[0], 1, 2, a.flags); }
static berth_status draw(arguments a) { return berth_random(a.m[0], a.e[0], 1, 2, a.flags); }
static berth_status reshape(arguments a) { return berth_reshape(a.m[0], a.m[1], a.e[0], a.flags); }
static berth_status diagonal(arguments a) { return berth_diagonal(a.m[0], a.m[1], a.flags); }
static berth_status arg_reduce(arguments a) {
    return berth_arg_reduce(a.m[0], a.e[0], a.e[1], a.m[1], a.flags);
}
static berth_status scan(arguments a) {
    return berth_scan(a.m[0], a.e[0], a.e[1], a.m[1], a.flags);
}
static berth_status sort(arguments a) {
    return berth_sort(a.m[0], a.m[1], a.e[0], a.m[2], a.flags);
}
static berth_status take(arguments a) {
    return berth_take(a.m[0], a.e[0], a.m[1], a.m[2], a.flags);
}
static berth_status put(arguments a) {
    return berth_put(a.m[0], a.e[0], a.m[1], a.m[2], a.e[1], a.flags);
}
static berth_status find(arguments a) {
    berth_matrix *found = a.m[0];
    berth_status status = berth_find(a.m[0], a.flags, &found);
    assert_true((status == BERTH_OK) == (found != NULL));
    if (found) destroy_matrices(found);
    return status;
}

typedef struct good_call {
    const char *name;
    berth_status (*call)(arguments);
    const char *types; /* a letter a matrix: d for data, i for indices, c for any type */
    int output_count;
    int64_t sizes[MAX_MATRICES][2]; /* the outputs' first */
    int enums[MAX_ENUMS];
} good_call;

static const good_call good_calls[] = {
    {"where", where, "dddc", 1, {{3, 4}, {3, 4}, {1, 4}, {3, 1}}, {0}},
    {"sequence", sequence, "d", 1, {{3, 4}}, {0}},
    {"random", draw, "d", 1, {{3, 4}}, {BERTH_NORMAL}},
    {"reshape", reshape, "dd", 1, {{2, 6}, {3, 4}}, {BERTH_ROW_MAJOR}},
    {"diagonal", diagonal, "dd", 1, {{3, 1}, {3, 4}}, {0}},
    {"diagonal", diagonal, "dd", 1, {{3, 3}, {1, 3}}, {0}},
    {"arg_reduce", arg_reduce, "id", 1, {{3, 1}, {3, 4}}, {BERTH_MIN, BERTH_EACH_ROW}},
    {"scan", scan, "dd", 1, {{3, 4}, {3, 4}}, {BERTH_SUM, BERTH_EACH_COL}},
    {"scan", scan, "dd", 1, {{12, 1}, {3, 4}}, {BERTH_MAX, BERTH_ALL}},
    {"sort", sort, "did", 2, {{3, 4}, {3, 4}, {3, 4}}, {BERTH_EACH_ROW}},
    {"sort", sort, "did", 2, {{2, 6}, {12, 1}, {3, 4}}, {BERTH_ALL}},
    {"take", take, "did", 1, {{5, 4}, {1, 5}, {3, 4}}, {BERTH_EACH_ROW}},
    {"put", put, "did", 1, {{3, 4}, {5, 1}, {3, 5}}, {BERTH_EACH_COL, BERTH_ACCUMULATE}},
    {"find", find, "d", 0, {{3, 4}}, {0}},
};

static long double values[MAX_ELEMENTS]; /* what every matrix holds; each is a good index */
static berth_runtime *runtime;

static int open_runtime(void **state) {
    (void)state;
    for (int i = 0; i < MAX_ELEMENTS; i++) values[i] = i % 3;
    runtime = make_runtime("MAX_GPUS=1");
    return 0;
}

static int close_runtime(void **state) {
    (void)state;
    return berth_runtime_destroy(runtime);
}

static berth_matrix *filled(berth_runtime *owner, berth_dtype dtype, int64_t rows, int64_t cols) {
    return exact_matrix(owner, (kind){dtype, BERTH_COL_MAJOR}, rows, cols, values);
}

static berth_dtype type_at(const good_call *good, int index) {
    return good->types[index] == 'i' ? BERTH_I64 : BERTH_F64;
}

static berth_matrix *good_size(const good_call *good, int index, berth_runtime *owner,
                               berth_dtype dtype) {
    return filled(owner, dtype, good->sizes[index][0], good->sizes[index][1]);
}

static uint64_t operations_run(void) {
    assert_ok(berth_runtime_wait(runtime));
    return read_counter(runtime, "ops_cpu") + read_counter(runtime, "ops_gpu");
}

static void expect_failure(const good_call *good, arguments bad, berth_status status,
                           const char *cause) {
    uint64_t before = operations_run();
    assert_error(good->call(bad), status, good->name);
    assert_error(good->call(bad), status, cause);
    assert_int_equal(operations_run(), before);
    for (int i = 0; i < MAX_MATRICES; i++)
        if (bad.m[i]) assert_exactly(bad.m[i], values);
}

/* Tries the call with `replacement` as matrix `index`, then destroys the replacement. */
static void expect_refusal_of(const good_call *good, arguments a, int index,
                              berth_matrix *replacement, const char *cause) {
    a.m[index] = replacement;
    expect_failure(good, a, BERTH_ERR_ARGUMENT, cause);
    destroy_matrices(replacement);
}

/* Gives `spoil` every good call, and afterwards shows that the call still works. */
static void for_each_call(void (*spoil)(const good_call *good, arguments a)) {
    for (const good_call *good = good_calls; good < good_calls + COUNT_OF(good_calls); good++) {
        arguments a = {.e = {good->enums[0], good->enums[1]}};
        for (int i = 0; good->types[i]; i++) a.m[i] = good_size(good, i, runtime, type_at(good, i));
        spoil(good, a);
        assert_ok(good->call(a));
        assert_ok(berth_matrix_wait(a.m[0], -1));
        destroy_matrix_list(a.m, MAX_MATRICES);
    }
}

/* One of two outputs may be NULL, but not both. */
static void pass_null(const good_call *good, arguments a) {
    for (int i = good->output_count - (good->output_count > 0); good->types[i]; i++) {
        arguments bad = a;
        if (i < good->output_count) bad.m[0] = NULL;
        expect_refusal_of(good, bad, i, NULL, "NULL");
    }
}

/* Take and put blame the matrix that has a row for each index, whichever was changed. */
static void pass_wrong_size(const good_call *good, arguments a) {
    const char *cause = good->call == take || good->call == put ? "must be" : "7x9";
    for (int i = 0; a.m[1] && good->types[i]; i++)
        expect_refusal_of(good, a, i, filled(runtime, type_at(good, i), 7, 9), cause);
}

static void pass_wrong_type(const good_call *good, arguments a) {
    for (int i = 0; a.m[1] && good->types[i]; i++) {
        bool is_free = good->types[i] == 'c' || (good->call == arg_reduce && i == 1);
        if (!is_free)
            expect_refusal_of(good, a, i, good_size(good, i, runtime, BERTH_F32), "float32");
        if (good->types[i] != 'c' && good->types[i] != 'i')
            expect_refusal_of(good, a, i, good_size(good, i, runtime, BERTH_I64), "int64");
    }
}

static void pass_other_runtime(const good_call *good, arguments a) {
    berth_runtime *other = make_runtime("BACKEND=none");
    for (int i = 0; a.m[1] && good->types[i]; i++)
        expect_refusal_of(good, a, i, good_size(good, i, other, type_at(good, i)), "runtime");
    assert_ok(berth_runtime_destroy(other));
}

static void pass_read_only_output(const good_call *good, arguments a) {
    for (int i = 0; i < good->output_count; i++) {
        int64_t memory[MAX_ELEMENTS], cols = good->sizes[i][1];
        berth_matrix *constant = NULL;
        for (int n = 0; n < MAX_ELEMENTS; n++)
            store_exactly(memory, type_at(good, i), n, values[n]);
        assert_ok(berth_matrix_wrap_const(runtime, type_at(good, i), BERTH_ROW_MAJOR,
                                          good->sizes[i][0], cols, memory, cols, &constant));
        expect_refusal_of(good, a, i, constant, "read-only");
    }
}

/* Each enum starts at a hundred of its own. */
static void pass_wrong_enum(const good_call *good, arguments a) {
    for (int i = 0; i < MAX_ENUMS && a.e[i]; i++) {
        int first = a.e[i] / 100 * 100;
        const int wrong[] = {0, first - 1, first + 7, first + 100};
        for (size_t n = 0; n < COUNT_OF(wrong); n++) {
            arguments bad = a;
            bad.e[i] = wrong[n];
            expect_failure(good, bad, BERTH_ERR_ARGUMENT, "");
        }
    }
}

static void pass_wrong_reduction(const good_call *good, arguments a) {
    for (int each = BERTH_SUM; each <= BERTH_PROD; each++) {
        bool selects = each == BERTH_MIN || each == BERTH_MAX;
        bool runs = selects || each == BERTH_SUM || each == BERTH_PROD;
        a.e[0] = each;
        if ((good->call == arg_reduce && !selects) || (good->call == scan && !runs))
            expect_failure(good, a, BERTH_ERR_ARGUMENT, "BERTH_MAX");
    }
}

static void pass_bad_flags(const good_call *good, arguments a) {
    a.flags = BERTH_FORCE_GPU | BERTH_FORCE_CPU;
    expect_failure(good, a, BERTH_ERR_ARGUMENT, "flags");
    a.flags = backend_is("none") ? BERTH_FORCE_GPU : BERTH_ON(1);
    expect_failure(good, a, BERTH_ERR_NO_DEVICE, backend_is("none") ? "GPU" : "context 1");
}

static void only_explain(const good_call *good, arguments a) {
    if (good->call == find) return;
    uint64_t before = operations_run();
    berth_decision decision = {.size = sizeof decision};
    a.flags = BERTH_EXPLAIN;
    assert_ok(good->call(a));
    assert_ok(berth_explained_decision(&decision));
    assert_true(decision.estimate_bytes > 0);
    assert_int_equal(operations_run(), before);
    assert_exactly(a.m[0], values);
}

#define CALL_TEST(name, spoil)       \
    static void name(void **state) { \
        (void)state;                 \
        for_each_call(spoil);        \
    }

CALL_TEST(a_null_matrix_is_refused, pass_null)
CALL_TEST(a_wrong_size_is_refused, pass_wrong_size)
CALL_TEST(mixed_types_and_indices_that_are_not_int64_are_refused, pass_wrong_type)
CALL_TEST(matrices_of_two_runtimes_are_refused, pass_other_runtime)
CALL_TEST(a_read_only_output_is_refused, pass_read_only_output)
CALL_TEST(a_value_of_the_wrong_enum_is_refused, pass_wrong_enum)
CALL_TEST(a_reduction_that_the_call_lacks_is_refused, pass_wrong_reduction)
CALL_TEST(contrary_flags_and_a_missing_gpu_are_refused, pass_bad_flags)
CALL_TEST(an_explained_call_changes_nothing, only_explain)

#define assert_refused(call, cause) assert_error(call, BERTH_ERR_ARGUMENT, cause)

static void shapes_that_nearly_fit_are_refused(void **state) {
    (void)state;
    berth_matrix *a = filled(runtime, BERTH_F64, 3, 4), *turned = filled(runtime, BERTH_F64, 4, 3);
    berth_matrix *grid = filled(runtime, BERTH_I64, 2, 2), *row = filled(runtime, BERTH_I64, 1, 4);
    berth_matrix *square = filled(runtime, BERTH_F64, 4, 4),
                 *none = filled(runtime, BERTH_F64, 0, 4);
    assert_refused(berth_scan(turned, BERTH_SUM, BERTH_EACH_ROW, a, BERTH_AUTO), "4x3");
    assert_refused(berth_sort(turned, NULL, BERTH_EACH_COL, a, BERTH_AUTO), "4x3");
    assert_refused(berth_take(square, BERTH_EACH_ROW, grid, a, BERTH_AUTO), "2x2");
    assert_refused(berth_take(square, BERTH_ALL, row, a, BERTH_AUTO), "1x4");
    assert_refused(berth_put(a, BERTH_EACH_ROW, grid, square, BERTH_REPLACE, BERTH_AUTO), "2x2");
    assert_refused(berth_put(a, BERTH_ALL, row, square, BERTH_REPLACE, BERTH_AUTO), "4x4");
    assert_refused(berth_arg_reduce(row, BERTH_MAX, BERTH_EACH_COL, none, BERTH_AUTO), "empty");
    assert_refused(berth_sort(row, row, BERTH_ALL, grid, BERTH_AUTO), "overlap");
    assert_refused(berth_find(a, BERTH_AUTO, NULL), "NULL");
    destroy_matrices(a, turned, grid, row, square, none);
}

static void int64_is_refused_by_the_functions_and_reductions_that_lack_it(void **state) {
    (void)state;
    static const berth_operator operators[] = {BERTH_DIV, BERTH_POW, BERTH_AND, BERTH_OR};
    static const berth_reduction reductions[] = {BERTH_SUM_SQ, BERTH_MEAN, BERTH_VAR, BERTH_PROD};
    berth_matrix *a = filled(runtime, BERTH_I64, 2, 2), *column = filled(runtime, BERTH_I64, 2, 1);
    berth_matrix *found = NULL;
    for (berth_function function = BERTH_ABS; function <= BERTH_NOT; function++)
        assert_refused(berth_unary(a, function, a, BERTH_AUTO), "int64");
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        assert_refused(berth_binary(a, a, operators[i], a, BERTH_AUTO), "int64");
        assert_refused(berth_binary_scalar(a, a, operators[i], 2, BERTH_AUTO), "int64");
        assert_refused(berth_scalar_binary(a, 2, operators[i], a, BERTH_AUTO), "int64");
    }
    for (size_t i = 0; i < COUNT_OF(reductions); i++)
        assert_refused(berth_reduce(column, reductions[i], BERTH_EACH_ROW, a, BERTH_AUTO), "int64");
    assert_refused(berth_add_scaled(a, a, 2, a, BERTH_AUTO), "int64");
    assert_refused(berth_add_product(a, a, 2, a, a, BERTH_AUTO), "int64");
    assert_refused(berth_scan(a, BERTH_PROD, BERTH_ALL, a, BERTH_AUTO), "int64");
    assert_refused(berth_random(a, BERTH_UNIFORM, 1, 0, BERTH_AUTO), "int64");
    assert_refused(berth_diagonal(column, a, BERTH_AUTO), "int64");
    assert_refused(berth_find(a, BERTH_AUTO, &found), "int64");
    assert_exactly(a, values);
    destroy_matrices(a, column);
}

static void int64_is_refused_by_products_factorisations_and_solves(void **state) {
    (void)state;
    berth_matrix *a = filled(runtime, BERTH_I64, 2, 2), *out = filled(runtime, BERTH_I64, 2, 2);
    berth_matrix *column = filled(runtime, BERTH_I64, 2, 1);
    assert_refused(berth_matmul(out, 1, a, BERTH_TRANS, a, BERTH_TRANS, 0, BERTH_AUTO), "int64");
    assert_refused(berth_gram(out, a, BERTH_TRANS, BERTH_AUTO), "int64");
    assert_refused(berth_syrk(out, BERTH_LOWER, 1, a, BERTH_TRANS, 0, BERTH_AUTO), "int64");
    assert_refused(berth_cholesky(out, a, BERTH_AUTO), "int64");
    assert_refused(berth_lu(out, column, a, BERTH_AUTO), "int64");
    assert_refused(berth_lu_solve(out, a, column, BERTH_TRANS, a, BERTH_AUTO), "int64");
    assert_refused(
        berth_triangular_solve(out, a, BERTH_LOWER, BERTH_TRANS, BERTH_UNIT, a, BERTH_AUTO),
        "int64");
    assert_refused(berth_qr(out, column, a, BERTH_AUTO), "int64");
    assert_refused(berth_qr_form_q(out, a, column, BERTH_AUTO), "int64");
    assert_refused(berth_qr_thin(out, a, a, BERTH_AUTO), "int64");
    assert_refused(berth_eigh(column, out, a, BERTH_AUTO), "int64");
    assert_refused(berth_svd(out, column, NULL, a, BERTH_AUTO), "int64");
    assert_refused(berth_solve(out, a, a, NULL, BERTH_AUTO), "int64");
    assert_refused(berth_solve_reduced(out, a, a, 9, NULL, BERTH_AUTO), "int64");
    assert_refused(berth_solve_rcond(out, NULL, a, a, -1, NULL, BERTH_AUTO), "int64");
    assert_exactly(out, values);
    destroy_matrices(a, out, column);
}

static void a_scalar_beside_int64_must_be_a_whole_number_in_range(void **state) {
    (void)state;
    static const double wrong[] = {0.5, NAN, INFINITY, 0x1p63, -0x1p64};
    berth_matrix *a = filled(runtime, BERTH_I64, 2, 2);
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_refused(berth_fill(a, wrong[i], BERTH_AUTO), "int64");
        assert_refused(berth_binary_scalar(a, a, BERTH_LT, wrong[i], BERTH_AUTO), "int64");
        assert_refused(berth_scalar_binary(a, wrong[i], BERTH_SUB, a, BERTH_AUTO), "int64");
        assert_refused(berth_sequence(a, wrong[i], 1, BERTH_AUTO), "int64");
        assert_refused(berth_sequence(a, 1, wrong[i], BERTH_AUTO), "int64");
    }
    assert_exactly(a, values);
    destroy_matrices(a);
}

#define runtime_test(name) cmocka_unit_test_setup_teardown(name, open_runtime, close_runtime)

int main(void) {
    const struct CMUnitTest tests[] = {
        runtime_test(a_null_matrix_is_refused),
        runtime_test(a_wrong_size_is_refused),
        runtime_test(mixed_types_and_indices_that_are_not_int64_are_refused),
        runtime_test(matrices_of_two_runtimes_are_refused),
        runtime_test(a_read_only_output_is_refused),
        runtime_test(a_value_of_the_wrong_enum_is_refused),
        runtime_test(a_reduction_that_the_call_lacks_is_refused),
        runtime_test(contrary_flags_and_a_missing_gpu_are_refused),
        runtime_test(an_explained_call_changes_nothing),
        runtime_test(shapes_that_nearly_fit_are_refused),
        runtime_test(int64_is_refused_by_the_functions_and_reductions_that_lack_it),
        runtime_test(int64_is_refused_by_products_factorisations_and_solves),
        runtime_test(a_scalar_beside_int64_must_be_a_whole_number_in_range),
    };
    return run_on_backend(tests);
}
