/* A bad argument is refused with a message that names the call and the cause, and changes nothing.
 * Each test takes a call that is known to be good and spoils one thing in it. */
#include <math.h>

#include "factor/sweep.h"

typedef struct good_call {
    trial trial;
    berth_matrix *m[MAX_OPERANDS];
} good_call;

static void expect_refusal(good_call *call, berth_matrix *const *m, berth_flags flags,
                           const char *cause) {
    trial *t = &call->trial;
    note_status(t, t->routine->call(t, m, flags));
    expect_failure(t, BERTH_ERR_ARGUMENT, cause);
    if (t->status == BERTH_ERR_ARGUMENT) expect_failure(t, BERTH_ERR_ARGUMENT, t->routine->name);
}

/* Tries the call with `replacement` as one operand, then destroys the replacement. */
static void expect_refusal_of(good_call *call, int operand, berth_matrix *replacement,
                              const char *cause) {
    berth_matrix *m[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++) m[i] = i == operand ? replacement : call->m[i];
    expect_refusal(call, m, BERTH_AUTO, cause);
    destroy_matrices(replacement);
}

static int try_spoilt(const routine *of, const place *where,
                      void (*spoil)(good_call *, int operand)) {
    good_call call = {plain_trial(of, benign(BERTH_F64, (shape){4, of->needs_square ? 4 : 3})),
                      {0}};
    trial *t = &call.trial;
    t->where = where;
    pose(t);
    for (int i = 0; i < of->operand_count; i++)
        call.m[i] = matrix_of(where, operand_dtype(t, i), t->values[i]);
    for (int i = 0; i < of->operand_count; i++) spoil(&call, i);
    for (int i = 0; i < of->operand_count; i++)
        expect(t, are_equal(values_of(call.m[i]), t->values[i]), "operand %d has changed", i);
    assert_ok(of->call(t, call.m, where->flags));
    assert_ok(berth_matrix_wait(call.m[0], -1));
    destroy_matrix_list(call.m, MAX_OPERANDS);
    return conclude(t);
}

static void for_each_operand(const place *where, void (*spoil)(good_call *, int operand)) {
    int misses = 0;
    for (const routine *const *of = single_routines; *of; of++)
        misses += try_spoilt(*of, where, spoil);
    assert_int_equal(misses, 0);
}

static berth_matrix *stand_in(const good_call *call, int operand, berth_dtype dtype,
                              int64_t more_rows, int64_t more_cols) {
    precise model = call->trial.values[operand];
    return matrix_of(call->trial.where, dtype,
                     zeros(model.rows + more_rows, model.cols + more_cols));
}

static void pass_null(good_call *call, int operand) {
    const routine *of = call->trial.routine;
    bool optional = of == &svd ? operand == 0 || operand == 2
                               : (of == &eigh || of == &solve_rcond) && operand == 1;
    if (!optional) expect_refusal_of(call, operand, NULL, "NULL");
}

static void pass_wrong_size(good_call *call, int operand) {
    berth_dtype dtype = operand_dtype(&call->trial, operand);
    precise model = call->trial.values[operand];
    expect_refusal_of(call, operand, stand_in(call, operand, dtype, 17 - model.rows, 0), "17");
    expect_refusal_of(call, operand, stand_in(call, operand, dtype, 0, 17 - model.cols), "17");
}

static void pass_wrong_type(good_call *call, int operand) {
    bool of_indices = operand_dtype(&call->trial, operand) == BERTH_I64;
    expect_refusal_of(call, operand, stand_in(call, operand, BERTH_F32, 0, 0), "float32");
    expect_refusal_of(call, operand,
                      stand_in(call, operand, of_indices ? BERTH_F64 : BERTH_I64, 0, 0), "int64");
}

static void pass_only_integers(good_call *call, int operand) {
    if (operand > 0) return;
    berth_matrix *m[MAX_OPERANDS] = {0};
    for (int i = 0; i < call->trial.routine->operand_count; i++)
        m[i] = stand_in(call, i, BERTH_I64, 0, 0);
    expect_refusal(call, m, BERTH_AUTO, "int64");
    destroy_matrix_list(m, MAX_OPERANDS);
}

static void pass_other_runtime(good_call *call, int operand) {
    place other = {.runtime = make_runtime("BACKEND=none")};
    const trial *t = &call->trial;
    expect_refusal_of(call, operand,
                      matrix_of(&other, operand_dtype(t, operand), t->values[operand]), "runtime");
    assert_ok(berth_runtime_destroy(other.runtime));
}

static void pass_read_only_output(good_call *call, int operand) {
    static const double buffer[16];
    const trial *t = &call->trial;
    if (operand >= t->routine->output_count) return;
    precise model = t->values[operand];
    berth_matrix *read_only = NULL;
    assert_ok(berth_matrix_wrap_const(t->where->runtime, operand_dtype(t, operand), BERTH_COL_MAJOR,
                                      model.rows, model.cols, buffer, model.rows, &read_only));
    expect_refusal_of(call, operand, read_only, "read-only");
}

static void pass_overlapping_outputs(good_call *call, int operand) {
    const trial *t = &call->trial;
    if (operand >= t->routine->output_count || t->routine == &lu) return;
    for (int other = 0; other < operand; other++) {
        berth_matrix *shared = matrix_of(t->where, BERTH_F64, zeros(4, 4)), *m[MAX_OPERANDS];
        for (int i = 0; i < MAX_OPERANDS; i++) {
            m[i] = call->m[i];
            if (i == operand || i == other)
                assert_ok(
                    berth_matrix_view(shared, 0, 0, t->values[i].rows, t->values[i].cols, &m[i]));
        }
        expect_refusal(call, m, BERTH_AUTO, "overlap");
        destroy_matrices(shared, m[operand], m[other]);
    }
}

static void pass_bad_flags(good_call *call, int operand) {
    static const berth_flags wrong[MAX_OPERANDS] = {BERTH_FORCE_GPU | BERTH_FORCE_CPU, BERTH_TRANS,
                                                    BERTH_EXCLUSIVE, 0x4000};
    expect_refusal(call, call->m, wrong[operand], "flags");
}

static void ask_only_for_an_explanation(good_call *call, int operand) {
    if (operand > 0) return;
    berth_decision decision = {.size = sizeof decision};
    assert_ok(call->trial.routine->call(&call->trial, call->m, BERTH_EXPLAIN));
    assert_ok(berth_explained_decision(&decision));
    expect(&call->trial, decision.estimate_bytes >= 12 * sizeof(double),
           "the estimate leaves out A");
}

static void a_null_matrix_is_refused(void **state) { for_each_operand(*state, pass_null); }

static void a_wrong_size_is_refused(void **state) { for_each_operand(*state, pass_wrong_size); }

static void a_wrong_type_is_refused(void **state) {
    for_each_operand(*state, pass_wrong_type);
    for_each_operand(*state, pass_only_integers);
}

static void matrices_of_two_runtimes_are_refused(void **state) {
    for_each_operand(*state, pass_other_runtime);
}

static void a_read_only_output_is_refused(void **state) {
    for_each_operand(*state, pass_read_only_output);
}

static void outputs_that_overlap_are_refused(void **state) {
    for_each_operand(*state, pass_overlapping_outputs);
}

static void unknown_or_contrary_flags_are_refused(void **state) {
    for_each_operand(*state, pass_bad_flags);
}

static void an_explained_call_changes_nothing(void **state) {
    for_each_operand(*state, ask_only_for_an_explanation);
}

static void a_value_of_the_wrong_enum_is_refused(void **state) {
    berth_matrix *a = matrix_of(*state, BERTH_F64, identity(2, 2)),
                 *x = matrix_of(*state, BERTH_F64, zeros(2, 2));
    berth_matrix *pivots = matrix_of(*state, BERTH_I64, constant(2, 1, 1));
    const int wrong[] = {0, BERTH_TRANS + 1, BERTH_LOWER + 1, BERTH_UNIT + 1, BERTH_COL_MAJOR};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_error(berth_lu_solve(x, a, pivots, wrong[i], a, BERTH_AUTO), BERTH_ERR_ARGUMENT,
                     "trans");
        assert_error(berth_triangular_solve(x, a, wrong[i], BERTH_TRANS, BERTH_UNIT, a, BERTH_AUTO),
                     BERTH_ERR_ARGUMENT, "triangle");
        assert_error(berth_triangular_solve(x, a, BERTH_LOWER, wrong[i], BERTH_UNIT, a, BERTH_AUTO),
                     BERTH_ERR_ARGUMENT, "trans");
        assert_error(
            berth_triangular_solve(x, a, BERTH_LOWER, BERTH_TRANS, wrong[i], a, BERTH_AUTO),
            BERTH_ERR_ARGUMENT, "diagonal");
    }
    assert_true(are_equal(values_of(x), zeros(2, 2)));
    destroy_matrices(a, x, pivots);
}

static void a_q_with_fewer_columns_than_reflectors_is_refused(void **state) {
    berth_matrix *factors = matrix_of(*state, BERTH_F64, zeros(5, 3));
    berth_matrix *tau = matrix_of(*state, BERTH_F64, zeros(3, 1)),
                 *q = matrix_of(*state, BERTH_F64, zeros(5, 2));
    assert_error(berth_qr_form_q(q, factors, tau, BERTH_AUTO), BERTH_ERR_ARGUMENT, "5x2");
    destroy_matrices(factors, tau, q);
}

static void solve_rcond_refuses_a_cut_of_nan_and_a_report_without_its_size(void **state) {
    berth_matrix *a = matrix_of(*state, BERTH_F64, constant(2, 2, 3));
    berth_solve_report report = {.rank = -1};
    assert_error(berth_solve_rcond(a, NULL, a, a, NAN, NULL, BERTH_AUTO), BERTH_ERR_ARGUMENT,
                 "rcond");
    assert_error(berth_solve_rcond(a, NULL, a, a, -1, &report, BERTH_AUTO), BERTH_ERR_ARGUMENT,
                 "size");
    assert_int_equal(report.rank, -1);
    assert_true(are_equal(values_of(a), constant(2, 2, 3)));
    destroy_matrices(a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_CPU(a_null_matrix_is_refused),
        ON_CPU(a_wrong_size_is_refused),
        ON_CPU(a_wrong_type_is_refused),
        ON_CPU(matrices_of_two_runtimes_are_refused),
        ON_CPU(a_read_only_output_is_refused),
        ON_CPU(outputs_that_overlap_are_refused),
        ON_CPU(unknown_or_contrary_flags_are_refused),
        ON_CPU(an_explained_call_changes_nothing),
        ON_CPU(a_value_of_the_wrong_enum_is_refused),
        ON_CPU(a_q_with_fewer_columns_than_reflectors_is_refused),
        ON_CPU(solve_rcond_refuses_a_cut_of_nan_and_a_report_without_its_size),
    };
    return run_on_backend(tests);
}
