/* A bad argument to any operation is refused with a message that names the cause, and changes
 * nothing. Each test takes a call that is known to be good and spoils one thing in it. */
#include "support/support.h"

enum { MAX_MATRICES = 4, MAX_ENUMS = 2, MAX_ELEMENTS = 128 };

typedef struct arguments {
    berth_matrix *m[MAX_MATRICES];
    int e[MAX_ENUMS];
    berth_flags flags;
} arguments;

static berth_status matmul(arguments a) {
    return berth_matmul(a.m[0], 1, a.m[1], a.e[0], a.m[2], a.e[1], 0, a.flags);
}
static berth_status gram(arguments a) { return berth_gram(a.m[0], a.m[1], a.e[0], a.flags); }
static berth_status syrk(arguments a) {
    return berth_syrk(a.m[0], a.e[0], 1, a.m[1], a.e[1], 0, a.flags);
}
static berth_status reduce(arguments a) {
    return berth_reduce(a.m[0], a.e[0], a.e[1], a.m[1], a.flags);
}
static berth_status unary(arguments a) { return berth_unary(a.m[0], a.e[0], a.m[1], a.flags); }
static berth_status binary(arguments a) {
    return berth_binary(a.m[0], a.m[1], a.e[0], a.m[2], a.flags);
}
static berth_status binary_scalar(arguments a) {
    return berth_binary_scalar(a.m[0], a.m[1], a.e[0], 2, a.flags);
}
static berth_status scalar_binary(arguments a) {
    return berth_scalar_binary(a.m[0], 2, a.e[0], a.m[1], a.flags);
}
static berth_status fill(arguments a) { return berth_fill(a.m[0], 2, a.flags); }
static berth_status add_scaled(arguments a) {
    return berth_add_scaled(a.m[0], a.m[1], 2, a.m[2], a.flags);
}
static berth_status add_product(arguments a) {
    return berth_add_product(a.m[0], a.m[1], 2, a.m[2], a.m[3], a.flags);
}
static berth_status transpose(arguments a) { return berth_transpose(a.m[0], a.m[1], a.flags); }
static berth_status qr(arguments a) { return berth_qr(a.m[0], a.m[2], a.m[1], a.flags); }
static berth_status solve(arguments a) {
    return berth_solve(a.m[0], a.m[1], a.m[2], NULL, a.flags);
}

typedef struct good_call {
    const char *name;
    berth_status (*call)(arguments);
    int64_t sizes[MAX_MATRICES][2]; /* the output's first */
    int enums[MAX_ENUMS];
    int tau; /* which matrix is a second output that may be NULL, if any */
} good_call;

static const good_call good_calls[] = {
    {"matmul", matmul, {{3, 5}, {3, 4}, {4, 5}}, {BERTH_NO_TRANS, BERTH_NO_TRANS}, 0},
    {"gram", gram, {{4, 4}, {3, 4}}, {BERTH_TRANS}, 0},
    {"syrk", syrk, {{3, 3}, {3, 4}}, {BERTH_LOWER, BERTH_NO_TRANS}, 0},
    {"reduce", reduce, {{3, 1}, {3, 4}}, {BERTH_SUM, BERTH_EACH_ROW}, 0},
    {"unary", unary, {{3, 4}, {3, 4}}, {BERTH_ABS}, 0},
    {"binary", binary, {{3, 4}, {3, 4}, {3, 4}}, {BERTH_ADD}, 0},
    {"binary_scalar", binary_scalar, {{3, 4}, {3, 4}}, {BERTH_MUL}, 0},
    {"scalar_binary", scalar_binary, {{3, 4}, {3, 4}}, {BERTH_DIV}, 0},
    {"fill", fill, {{3, 4}}, {0}, 0},
    {"add_scaled", add_scaled, {{3, 4}, {3, 4}, {3, 4}}, {0}, 0},
    {"add_product", add_product, {{3, 4}, {3, 4}, {3, 4}, {3, 4}}, {0}, 0},
    {"transpose", transpose, {{4, 3}, {3, 4}}, {0}, 0},
    {"qr", qr, {{4, 3}, {4, 3}, {3, 1}}, {0}, 2},
    {"qr", qr, {{3, 3}, {4, 3}}, {0}, 0},
    {"solve", solve, {{3, 2}, {4, 3}, {4, 2}}, {0}, 0},
};

static double values[MAX_ELEMENTS]; /* what every matrix holds, before and after */
static berth_runtime *runtime;

static berth_matrix *filled(berth_runtime *owner, berth_dtype dtype, int64_t rows, int64_t cols) {
    return make_matrix(owner, dtype, BERTH_COL_MAJOR, rows, cols, values);
}

static uint64_t operations_run(void) {
    assert_ok(berth_runtime_wait(runtime));
    return read_counter(runtime, "ops_cpu") + read_counter(runtime, "ops_gpu");
}

static void expect_failure(const good_call *good, arguments bad, berth_status status,
                           const char *cause) {
    uint64_t before = operations_run();
    assert_error(good->call(bad), status, cause);
    assert_error(good->call(bad), status, good->name);
    assert_int_equal(operations_run(), before);
    for (int i = 0; i < MAX_MATRICES; i++) {
        if (bad.m[i]) assert_matrix(bad.m[i], values, 0);
    }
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
    for (size_t i = 0; i < MAX_ELEMENTS; i++) values[i] = (double)(i * i % 11) + 1;
    runtime = make_runtime("MAX_GPUS=1");
    for (const good_call *good = good_calls; good < good_calls + COUNT_OF(good_calls); good++) {
        arguments a = {.e = {good->enums[0], good->enums[1]}};
        for (int i = 0; i < MAX_MATRICES && good->sizes[i][0] > 0; i++) {
            a.m[i] = filled(runtime, BERTH_F64, good->sizes[i][0], good->sizes[i][1]);
        }
        spoil(good, a);
        assert_ok(good->call(a));
        assert_ok(berth_matrix_wait(a.m[0], -1));
        destroy_matrix_list(a.m, MAX_MATRICES);
    }
    assert_ok(berth_runtime_destroy(runtime));
}

static void pass_null(const good_call *good, arguments a) {
    for (int i = 0; i < MAX_MATRICES && a.m[i]; i++) {
        if (i == 0 || i != good->tau) expect_refusal_of(good, a, i, NULL, "NULL");
    }
}

static void pass_wrong_size(const good_call *good, arguments a) {
    for (int i = 0; a.m[1] && i < MAX_MATRICES && a.m[i]; i++) {
        expect_refusal_of(good, a, i, filled(runtime, BERTH_F64, 7, 9), "7x9");
    }
    for (int side = 0; a.m[1] && side < 2; side++) {
        int64_t rows = side ? good->sizes[0][0] : 7;
        int64_t cols = side ? 7 : good->sizes[0][1];
        expect_refusal_of(good, a, 0, filled(runtime, BERTH_F64, rows, cols), side ? "x7" : "7x");
    }
}

static void pass_wrong_type(const good_call *good, arguments a) {
    for (int i = 0; a.m[1] && i < MAX_MATRICES && a.m[i]; i++) {
        expect_refusal_of(good, a, i,
                          filled(runtime, BERTH_F32, good->sizes[i][0], good->sizes[i][1]),
                          "float32");
    }
}

static void pass_other_runtime(const good_call *good, arguments a) {
    berth_runtime *other = make_runtime("BACKEND=none");
    for (int i = 0; a.m[1] && i < MAX_MATRICES && a.m[i]; i++) {
        expect_refusal_of(
            good, a, i, filled(other, BERTH_F64, good->sizes[i][0], good->sizes[i][1]), "runtime");
    }
    assert_ok(berth_runtime_destroy(other));
}

static void pass_read_only_output(const good_call *good, arguments a) {
    for (int i = 0; i <= good->tau; i += good->tau ? good->tau : 1) {
        int64_t rows = good->sizes[i][0];
        int64_t cols = good->sizes[i][1];
        berth_matrix *constant = NULL;
        berth_matrix *view = NULL;
        assert_ok(berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_ROW_MAJOR, rows, cols, values,
                                          cols, &constant));
        assert_ok(berth_matrix_view(constant, 0, 0, rows, cols, &view));
        expect_refusal_of(good, a, i, view, "read-only");
        expect_refusal_of(good, a, i, constant, "read-only");
    }
}

/* The message names the enum that was wanted. */
static void pass_wrong_enum(const good_call *good, arguments a) {
    static const struct {
        int first, last;
        const char *name;
    } kinds[] = {
        {BERTH_NO_TRANS, BERTH_TRANS, "trans"}, {BERTH_UPPER, BERTH_LOWER, "triangle"},
        {BERTH_SUM, BERTH_PROD, "reduction"},   {BERTH_ALL, BERTH_EACH_COL, "axis"},
        {BERTH_COPY, BERTH_NOT, "function"},    {BERTH_ADD, BERTH_OR, "operator"},
    };
    for (int i = 0; i < MAX_ENUMS && a.e[i]; i++) {
        size_t kind = 0;
        while (a.e[i] > kinds[kind].last) kind++;
        const int wrong[] = {0, 1, kinds[kind].first - 1, kinds[kind].last + 1,
                             kinds[(kind + 1) % COUNT_OF(kinds)].first};
        for (size_t j = 0; j < COUNT_OF(wrong); j++) {
            arguments bad = a;
            bad.e[i] = wrong[j];
            expect_failure(good, bad, BERTH_ERR_ARGUMENT, kinds[kind].name);
        }
    }
}

static void pass_bad_flags(const good_call *good, arguments a) {
    const berth_flags wrong[] = {BERTH_FORCE_GPU | BERTH_FORCE_CPU,
                                 BERTH_FORCE_CPU | BERTH_ON(0),
                                 BERTH_EXCLUSIVE,
                                 0x4000,
                                 BERTH_TRANS,
                                 1U << 16};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        a.flags = wrong[i];
        expect_failure(good, a, BERTH_ERR_ARGUMENT, "flags");
    }
}

static void demand_a_missing_gpu(const good_call *good, arguments a) {
    a.flags = backend_is("none") ? BERTH_FORCE_GPU : BERTH_ON(1);
    expect_failure(good, a, BERTH_ERR_NO_DEVICE, backend_is("none") ? "GPU" : "context 1");
}

static void is_refused(void **state) {
    for_each_call(*(void (**)(const good_call *, arguments)) * state);
}

static void a_report_without_its_size_is_refused(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(runtime, BERTH_F64, 2, 2);
    berth_solve_report report = {.rank = -1};
    assert_error(berth_solve(a, a, a, &report, BERTH_AUTO), BERTH_ERR_ARGUMENT, "size");
    assert_int_equal(report.rank, -1);
    assert_matrix(a, values, 0);
    destroy_matrices(a);
    assert_ok(berth_runtime_destroy(runtime));
}

/* Its reflectors span whole columns, so this form of qr cannot be split. */
static void a_qr_with_tau_that_does_not_fit_fails_only_if_forced(void **state) {
    (void)state;
    runtime = make_runtime("MAX_GPUS=1 MEMORY_LIMIT=64K");
    berth_matrix *a = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 10000, 2, NULL);
    berth_matrix *out = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 10000, 2, NULL);
    berth_matrix *tau = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 1, NULL);
    fill_constant(a, 1);
    if (!backend_is("none")) {
        berth_status status = berth_qr(out, tau, a, BERTH_FORCE_GPU);
        assert_error(status == BERTH_OK ? berth_matrix_wait(out, -1) : status, BERTH_ERR_NO_MEMORY,
                     "split");
    }
    assert_ok(berth_qr(out, tau, a, BERTH_AUTO));
    assert_close(read_element(out, 0, 0), -100, 1e-10);
    assert_close(read_element(tau, 0, 0), 1.01, 1e-12);
    destroy_matrices(a, out, tau);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    static struct {
        const char *name;
        void (*spoil)(const good_call *, arguments);
    } faults[] = {
        {"a_null_matrix_is_refused", pass_null},
        {"a_wrong_size_is_refused", pass_wrong_size},
        {"mixed_types_are_refused", pass_wrong_type},
        {"matrices_of_two_runtimes_are_refused", pass_other_runtime},
        {"a_read_only_output_is_refused", pass_read_only_output},
        {"a_value_of_the_wrong_enum_is_refused", pass_wrong_enum},
        {"unknown_or_contrary_flags_are_refused", pass_bad_flags},
        {"a_gpu_that_is_not_there_is_refused", demand_a_missing_gpu},
    };
    struct CMUnitTest tests[COUNT_OF(faults) + 2] = {
        cmocka_unit_test(a_report_without_its_size_is_refused),
        cmocka_unit_test(a_qr_with_tau_that_does_not_fit_fails_only_if_forced),
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        tests[i + 2] =
            (struct CMUnitTest){faults[i].name, is_refused, NULL, NULL, (void *)&faults[i].spoil};
    }
    return run_on_backend(tests);
}
