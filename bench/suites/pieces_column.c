/* The host and a GPU take turns to update one column of a large matrix, through a view. */
#include <inttypes.h>

#include "harness/check.h"
#include "suites/limit.h"
#include "suites/pieces.h"
#include "suites/suites.h"

enum { UPDATES = 50 };
#define MOVED_TARGET 10

/* The host adds and the GPU scales, so that an update that is lost or out of turn shows. */
#define HOST_INCREMENT 1.0

static void update_on_host(scope *s, berth_matrix *column, const array *whole) {
    void *data = NULL;
    int64_t ld = 0;
    if (!expect(s, berth_matrix_acquire(column, BERTH_READ_WRITE, &data, &ld))) return;
    int64_t stride = whole->layout == BERTH_ROW_MAJOR ? ld : 1;
    for (int64_t i = 0; i < whole->rows; i++) ((double *)data)[i * stride] += HOST_INCREMENT;
    expect(s, berth_matrix_release(column));
}

static void update_by_plain_loops(const array *a, int64_t col) {
    for (int64_t i = 0; i < a->rows; i++) {
        double *element = array_at(a, i, col);
        for (int j = 0; j < UPDATES; j += 2) *element = (*element + HOST_INCREMENT) * SCALE_FACTOR;
    }
}

/* The GPU's copy, by the sum of the updated column and of a sample of the others. */
static void check_on_gpu(const engine *e, value whole, const array *expected, int64_t col) {
    scope *s = e->scope;
    array sums = array_poisoned(s, (shape){1, expected->cols}, BERTH_ROW_MAJOR);
    if (!scope_ok(s)) return;
    fetch(e, reduce(e, BERTH_SUM, BERTH_EACH_COL, whole), &sums);
    check_reduction(s, &sums, BERTH_SUM, BERTH_EACH_COL, expected);
    long double sum = reduce_line(expected, BERTH_SUM, BERTH_EACH_COL, (position){0, col});
    check_element(s, &sums, (position){0, col}, sum, sum);
}

/* Each update rounds once, in the same way everywhere, so the host's copy must be exact. */
static void check_on_host(scope *s, berth_matrix *whole, const array *found,
                          const array *expected) {
    void *data = NULL;
    if (!scope_ok(s) || !expect(s, berth_matrix_acquire(whole, BERTH_READ, &data, NULL))) return;
    for (int64_t i = 0; i < array_count(found) && scope_ok(s); i++) {
        if (found->data[i] == expected->data[i]) continue;
        position p = found->layout == BERTH_ROW_MAJOR
                         ? (position){i / found->cols, i % found->cols}
                         : (position){i % found->rows, i / found->rows};
        check_element(s, found, p, expected->data[i], 0);
    }
    expect(s, berth_matrix_release(whole));
}

/* Returns the bytes that the updates moved. */
static double take_turns(const engine *e, value whole, const array *values, int64_t col) {
    scope *s = e->scope;
    berth_matrix *column = NULL;
    expect(s, berth_matrix_view(whole.matrix, 0, col, whole.rows, 1, &column));
    expect(s, berth_matrix_prefetch(whole.matrix, e->flags));
    expect(s, berth_runtime_wait(e->runtime));
    traffic before = traffic_read(s, e->runtime);
    tally earlier = tally_read(s);
    for (int i = 0; i < UPDATES && scope_ok(s); i += 2) {
        update_on_host(s, column, values);
        expect(s, berth_binary_scalar(column, column, BERTH_MUL, SCALE_FACTOR, e->flags));
    }
    expect(s, berth_runtime_wait(e->runtime));
    double moved_bytes = traffic_read(s, e->runtime).moved_bytes - before.moved_bytes;
    tally_check(s, earlier, false);
    expect(s, berth_matrix_destroy(column));
    return moved_bytes;
}

static double moved_over_touched(scope *s, const array *values, const array *expected) {
    engine e = {s, s->run->runtime, BERTH_ON(0)};
    value whole = {.rows = values->rows, .cols = values->cols};
    expect(s, berth_matrix_wrap(e.runtime, BERTH_F64, values->layout, whole.rows, whole.cols,
                                values->data, array_ld(values), &whole.matrix));
    whole.matrix = scope_adopt(s, whole.matrix);
    if (!scope_ok(s)) return 0;
    int64_t col = whole.cols / 2;
    double moved_bytes = take_turns(&e, whole, values, col);
    update_by_plain_loops(expected, col);
    check_on_gpu(&e, whole, expected, col);
    check_on_host(s, whole.matrix, values, expected);
    return moved_bytes / ((double)whole.rows * sizeof(double) * UPDATES);
}

void update_column(bench *run, shape size, berth_layout layout) {
    row outcome = {.name = make_label("column %" PRId64 "x%" PRId64 " %s: moved", size.rows,
                                      size.cols, layout_name(layout)),
                   .on_gpu = true,
                   .baseline_name = {"bytes touched"},
                   .measure = MEASURE_RATIO,
                   .target = MOVED_TARGET};
    report_progress(outcome.name);
    scope s = scope_open(run);
    array values = array_random(&s, size, layout, 0.5, 0.49);
    array expected = array_poisoned(&s, size, layout);
    array_copy(&s, &expected, &values);
    if (scope_ok(&s)) outcome.figure = moved_over_touched(&s, &values, &expected);
    report_row(&s, outcome);
    scope_close(&s);
}
