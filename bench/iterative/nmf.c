/* Non-negative matrix factorisation, X = WH, by multiplicative updates. It never waits. */
#include <math.h>

#include "harness/check.h"
#include "iterative/iterative.h"

enum { RANK = 10 };
enum { H, W };

/* Everything starts above zero and stays there, so no division needs a guard. */
static void make_data(scope *s, shape size, array *inputs, snapshot *start) {
    inputs[0] = array_random(s, size, BERTH_ROW_MAJOR, 1, 0.99);
    start->parts[H] = array_random(s, (shape){RANK, size.cols}, BERTH_ROW_MAJOR, 0.3, 0.25);
    start->parts[W] = array_random(s, (shape){size.rows, RANK}, BERTH_ROW_MAJOR, 0.3, 0.25);
}

static void step(const engine *e, const value *inputs, state *now) {
    value x = inputs[0], h = now->parts[H], w = now->parts[W];
    value above = product(e, transposed(keep(w)), x);
    value below = product(e, gram(e, keep(w)), keep(h));
    h = combine(e, h, BERTH_MUL, combine(e, above, BERTH_DIV, below));
    above = product(e, x, transposed(keep(h)));
    below = product(e, keep(w), gram(e, transposed(keep(h))));
    w = combine(e, w, BERTH_MUL, combine(e, above, BERTH_DIV, below));
    *now = (state){.parts = {[H] = h, [W] = w}};
}

/* A sample of the elements of H (W'X) / (W'WH). */
static void check_update(scope *s, const array *result, const array *x, const array *w,
                         const array *h) {
    for (int i = 0; i < sample_count(s, result, x->rows * RANK); i++) {
        position p = sample(result, i);
        long double above = 0, below = 0;
        for (int64_t row = 0; row < x->rows; row++) {
            long double weight = *array_at(w, row, p.row);
            above += weight * *array_at(x, row, p.col);
            below += weight * row_times_column(w, row, h, p.col);
        }
        long double expected = *array_at(h, p.row, p.col) * above / below;
        check_element(s, result, p, expected, fabsl(expected));
    }
}

/* The update of W is that of H for the transposed problem. */
static void check(scope *s, const array *inputs, const snapshot *before, const snapshot *after) {
    check_update(s, &after->parts[H], &inputs[0], &before->parts[W], &before->parts[H]);
    array x = array_transposed(&inputs[0]), h = array_transposed(&after->parts[H]);
    array old_w = array_transposed(&before->parts[W]), w = array_transposed(&after->parts[W]);
    check_update(s, &w, &x, &h, &old_w);
}

const iterative nmf_program = {{.name = "nmf"}, make_data, step, check};
