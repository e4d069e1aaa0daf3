/* Matrix expressions as an engine evaluates them. Each result is a new matrix, which is
 * destroyed as soon as the call that consumes it is submitted. Passing a value consumes it, so
 * every use but the last goes through `keep`. */
#ifndef BERTH_BENCH_ENGINE_H
#define BERTH_BENCH_ENGINE_H

#include "harness/array.h"

typedef struct engine {
    scope *scope;
    berth_runtime *runtime;
    berth_flags flags;
} engine;

typedef struct value {
    berth_matrix *matrix;
    int64_t rows, cols;
    bool owned;
    bool transposed; /* for `product` and `gram` only */
    bool col_major;  /* an input, or an element-wise result of one; any other is row-major */
} value;

static inline value keep(value a) {
    a.owned = false;
    return a;
}

static inline value transposed(value a) {
    return (value){a.matrix, a.cols, a.rows, a.owned, !a.transposed, a.col_major};
}

/* The scope owns it, so it is never consumed. */
value wrap_input(const engine *e, const array *a);

void consume(value a);

/* A' for any use, as a view. */
value transposed_view(const engine *e, value a);

/* None of these waits. Element by element, a row or a column is broadcast. */
value product(const engine *e, value a, value b);
value gram(const engine *e, value a); /* A'A */
value reduce(const engine *e, berth_reduction reduction, berth_axis axis, value a);
value apply(const engine *e, berth_function function, value a);
value combine(const engine *e, value a, berth_operator op, value b);
value scalar_and(const engine *e, double s, berth_operator op, value a);
value and_scalar(const engine *e, value a, berth_operator op, double s);
value add_scaled(const engine *e, value a, double s, value b);

/* These wait. `fetch` is for row-major values. */
value solve(const engine *e, value a, value b); /* fails unless A has full rank */
double read_scalar(const engine *e, value a);
void fetch(const engine *e, value a, const array *copy); /* to the host, and to `copy` if given */

#endif
