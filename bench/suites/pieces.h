/* The parts of the suite `pieces` that have files of their own. */
#ifndef BERTH_BENCH_PIECES_H
#define BERTH_BENCH_PIECES_H

#include "iterative/steps.h"

/* How many times its limit the sweep's largest X is. */
enum { SWEEP_REACH = 4 };

/* X'(Xw) on more and more of the leading rows of a row-major X, up to all of them. */
void sweep_across_limit(const scope *outer, const step_data *data, int64_t limit_bytes);

/* What is moved when the host and a GPU take turns to update one column. */
void update_column(bench *run, shape size, berth_layout layout);

static inline const char *layout_name(berth_layout layout) {
    return layout == BERTH_ROW_MAJOR ? "row" : "col";
}

#endif
