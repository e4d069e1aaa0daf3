/* Carries a trial's operands to berth and back, and reports what is wrong. */
#include "factor/trial.h"

#include <stdio.h>
#include <string.h>

#include "factor/ratios.h"

trial plain_trial(const routine *of, specimen s) {
    return (trial){.routine = of, .specimen = s, .sides = 2};
}

trial random_trial(const routine *of, specimen s, generator *random) {
    static const int64_t sides[] = {1, 2, 5};
    trial t = plain_trial(of, s);
    t.sides = sides[random_below(random, COUNT_OF(sides))];
    t.layouts = (unsigned)random_below(random, 1 << of->operand_count);
    t.form = (form)random_below(random, FORM_COUNT);
    return t;
}

bool suits(const routine *of, specimen s) {
    return !(of->needs_square && s.rows != s.cols) && !(of->needs_regular && is_singular(s));
}

berth_dtype operand_dtype(const trial *t, int operand) {
    return operand > 0 && operand == t->routine->pivots ? BERTH_I64 : t->specimen.dtype;
}

static void print_trial(const trial *t) {
    specimen s = t->specimen;
    print_message("%s (%s), variant %d, %s %lldx%lld, %s, condition %.1e, scale %.0Le, ",
                  t->routine->name, t->where->name, t->variant,
                  s.dtype == BERTH_F64 ? "f64" : "f32", (long long)s.rows, (long long)s.cols,
                  pattern_name(s.recipe.pattern), condition_of(s), scale_of(s));
    print_message("%lld sides, %s, layouts ", (long long)t->sides, form_name(t->form));
    for (int i = 0; i < t->routine->operand_count; i++)
        print_message("%c%s", t->layouts >> i & 1 ? 'R' : 'C', t->marks >> i & 1 ? "(marked)" : "");
    if (t->overlap != APART) {
        print_message(", operand %d over %d%s", t->overlapping_output, t->overlapped_input,
                      t->overlap == OVER_INPUT ? "" : " transposed");
    }
}

void expect(trial *t, bool holds, const char *complaint, ...) {
    if (holds) return;
    t->misses++;
    char text[1000];
    va_list arguments;
    va_start(arguments, complaint);
    (void)vsnprintf(text, sizeof text, complaint, arguments);
    va_end(arguments);
    print_trial(t);
    print_message(": %s\n", text);
}

void expect_ratio(trial *t, const char *what, long double ratio) {
    expect(t, ratio < RATIO_LIMIT, "the ratio for %s is %.3Lg", what, ratio);
}

void expect_failure(trial *t, berth_status status, const char *text) {
    expect(t, t->status == status && strstr(t->message, text), "gave %s \"%s\", not %s \"%s\"",
           berth_status_name(t->status), t->message, berth_status_name(status), text);
}

void pose(trial *t) { t->routine->pose(t); }

/* Writes a failed factor to one element, whose mark the whole matrix shares. */
static void mark(const place *where, berth_matrix *matrix) {
    berth_matrix *failed = matrix_of(where, BERTH_F64, constant(1, 1, -1)), *corner = NULL;
    assert_ok(berth_cholesky(failed, failed, where->flags));
    assert_ok(berth_matrix_view(matrix, 0, 0, 1, 1, &corner));
    assert_ok(berth_unary(corner, BERTH_COPY, failed, where->flags));
    destroy_matrices(failed, corner);
}

static housing house_over_input(const trial *t, berth_matrix *input) {
    precise output = t->values[t->overlapping_output];
    berth_matrix *turned = NULL;
    housing made = {0};
    if (t->overlap == OVER_TRANSPOSED_INPUT)
        assert_ok(berth_matrix_view_transposed(input, &turned));
    assert_ok(
        berth_matrix_view(turned ? turned : input, 0, 0, output.rows, output.cols, &made.matrix));
    destroy_matrices(turned);
    return made;
}

static void house_operands(const trial *t, housing *housings) {
    for (int i = t->routine->operand_count - 1; i >= 0; i--) {
        if (!t->values[i].data) continue;
        berth_layout layout = t->layouts >> i & 1 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
        housings[i] = t->overlap != APART && i == t->overlapping_output
                          ? house_over_input(t, housings[t->overlapped_input].matrix)
                          : house(t->where, t->values[i], operand_dtype(t, i), layout, t->form);
        if (t->marks >> i & 1) mark(t->where, housings[i].matrix);
    }
}

void note_status(trial *t, berth_status status) {
    t->status = status;
    (void)snprintf(t->message, sizeof t->message, "%s", status ? berth_last_error() : "");
}

/* A GPU that is lost takes with it whatever only it held, and the outputs need not fare alike. */
static void collect_outputs(trial *t, berth_matrix *const *m) {
    int count = 0, failed = 0;
    for (int i = 0; i < t->routine->output_count; i++) {
        if (!m[i]) continue;
        berth_status status = read_values(m[i], &t->values[i]);
        if (status != BERTH_OK) note_status(t, status);
        count++;
        failed += status != BERTH_OK;
    }
    expect(t, failed == 0 || failed == count || read_counter(t->where->runtime, "devices_lost") > 0,
           "only %d of %d outputs are marked", failed, count);
}

static void check_inputs(trial *t, berth_matrix *const *m) {
    for (int i = t->routine->output_count; i < t->routine->operand_count; i++) {
        if (t->marks >> i & 1 || (t->overlap != APART && i == t->overlapped_input)) continue;
        precise after = {0};
        expect(t, read_values(m[i], &after) == BERTH_OK && are_equal(after, t->values[i]),
               "input %d has changed", i);
    }
}

void run(trial *t, const place *where) {
    housing housings[MAX_OPERANDS] = {0};
    berth_matrix *m[MAX_OPERANDS];
    t->where = where;
    house_operands(t, housings);
    for (int i = 0; i < MAX_OPERANDS; i++) m[i] = housings[i].matrix;
    note_status(t, t->routine->call(t, m, where->flags));
    if (t->status == BERTH_OK) collect_outputs(t, m);
    check_inputs(t, m);
    for (int i = 0; i < MAX_OPERANDS; i++)
        expect(t, demolish(housings[i]), "elements around operand %d have changed", i);
}

static bool is_excused(const trial *t) {
    specimen s = t->specimen;
    return t->status == BERTH_ERR_NUMERIC && t->routine->may_break_down &&
           condition_of(s) * dtype_epsilon(s.dtype) * (double)s.rows >= 1;
}

void judge(trial *t) {
    if (is_excused(t)) return;
    expect(t, t->status == BERTH_OK, "%s \"%s\"", berth_status_name(t->status), t->message);
    if (t->status == BERTH_OK) t->routine->judge(t);
}

int conclude(const trial *t) {
    free_temporaries();
    return t->misses;
}

int misses_of_marked_input(trial t, const place *where, int input) {
    t.marks = 1U << input;
    pose(&t);
    run(&t, where);
    expect_failure(&t, BERTH_ERR_NUMERIC, "pivot 0");
    return conclude(&t);
}

int misses_of(trial t, const place *where) {
    pose(&t);
    run(&t, where);
    judge(&t);
    return conclude(&t);
}
