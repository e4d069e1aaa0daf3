/* k-means on the rows of X, with a centre in each column of the state. It never waits. */
#include <math.h>

#include "harness/check.h"
#include "iterative/iterative.h"

enum { CENTRES = 10 };

static void make_data(scope *s, shape size, array *inputs, snapshot *start) {
    inputs[0] = array_random(s, size, BERTH_ROW_MAJOR, 0, 1);
    start->parts[0] = array_random(s, (shape){size.cols, CENTRES}, BERTH_ROW_MAJOR, 0, 0.1);
}

/* Distances leave out each row's own norm, which is the same for every centre. The old centre
 * counts as a member of its cluster, so that none is ever empty. */
static void step(const engine *e, const value *inputs, state *now) {
    value x = inputs[0], centres = now->parts[0];
    value norms = reduce(e, BERTH_SUM_SQ, BERTH_EACH_COL, keep(centres));
    value distances = add_scaled(e, norms, -2, product(e, x, keep(centres)));
    value least = reduce(e, BERTH_MIN, BERTH_EACH_ROW, keep(distances));
    value members = combine(e, distances, BERTH_LE, least);
    value counts = scalar_and(e, 1, BERTH_ADD, reduce(e, BERTH_SUM, BERTH_EACH_COL, keep(members)));
    value sums = combine(e, centres, BERTH_ADD, product(e, transposed(x), members));
    now->parts[0] = combine(e, sums, BERTH_DIV, counts);
}

typedef struct assignment {
    const array *x, *centres;
    int *nearest;
} assignment;

static void assign_rows(int part, int64_t begin, int64_t end, void *shared) {
    (void)part;
    const assignment *a = shared;
    for (int64_t row = begin; row < end; row++) {
        long double least = INFINITY;
        for (int centre = 0; centre < CENTRES; centre++) {
            long double distance = 0;
            for (int64_t col = 0; col < a->x->cols; col++) {
                long double gap =
                    (long double)*array_at(a->x, row, col) - *array_at(a->centres, col, centre);
                distance += gap * gap;
            }
            if (distance >= least) continue;
            least = distance;
            a->nearest[row] = centre;
        }
    }
}

static void check(scope *s, const array *inputs, const snapshot *before, const snapshot *after) {
    const array *x = &inputs[0], *result = &after->parts[0];
    assignment a = {x, &before->parts[0], scope_host_memory(s, x->rows, sizeof(int))};
    if (!a.nearest) return;
    run_in_threads(threads_for(array_count(x) * CENTRES), x->rows, assign_rows, &a);
    for (int i = 0; i < sample_count(s, result, x->rows); i++) {
        position p = sample(result, i);
        long double sum = *array_at(a.centres, p.row, p.col), count = 1;
        for (int64_t row = 0; row < x->rows; row++) {
            if (a.nearest[row] != p.col) continue;
            sum += *array_at(x, row, p.row);
            count++;
        }
        check_element(s, result, p, sum / count, 1);
    }
}

const iterative kmeans_program = {{.name = "kmeans"}, make_data, step, check};
