/* The loops of the reductions. `kind` and `dtype` are constants wherever these are inlined, so each
 * pair gets a loop of its own. A variance takes two passes over a few elements that are still in
 * the cache or in registers, and merges the outcome, so memory is read once. */

enum {
    CHAINS = 4,        /* independent sums, to hide an addition's latency */
    CACHED_RUN = 512,  /* elements that stay in the first-level cache for a second pass */
    AHEAD_BYTES = 4096 /* the hardware's own prefetching stops at the end of a page */
};

ALWAYS_INLINE double neutral(tally_kind kind) {
    if (kind == TALLY_MIN) return INFINITY;
    return kind == TALLY_MAX ? -INFINITY : 0;
}

ALWAYS_INLINE vector combine(tally_kind kind, vector a, vector b) {
    if (kind == TALLY_MIN || kind == TALLY_MAX) return extreme(kind == TALLY_MIN, a, b);
    return kind == TALLY_PRODUCT ? a * b : a + b;
}

ALWAYS_INLINE vector take_in(tally_kind kind, vector so_far, vector x, vector weight) {
    if (kind == TALLY_SQUARES) return multiply_add(x, x, so_far);
    if (kind == TALLY_WEIGHTED) return multiply_add(x, weight, so_far);
    if (kind == TALLY_SHRUNK) return multiply_add(x, splat(MEAN_SHRINK), so_far);
    return combine(kind, so_far, x);
}

ALWAYS_INLINE double merge_lanes(tally_kind kind, vector v) {
#if defined(__AVX2__)
    v = combine(kind, v, (vector){v[2], v[3], v[0], v[1]});
#endif
    return combine(kind, v, splat(v[1]))[0];
}

#include "backend/cpu/loops_product.inc"

/* The tally of a run's elements less `origin`, for a kind that keeps a value alone. Each chain
 * reads its own part of the run, because a core draws more from memory in several streams than in
 * one. If `ahead` is not NULL it prefetches from there on, as much as the run holds divided by
 * `passes`. */
ALWAYS_INLINE double reduce_run(tally_kind kind, berth_dtype dtype, const void *run,
                                const void *weights, int64_t count, double origin,
                                const char *ahead, int64_t passes) {
    const int64_t step = (int64_t)CHAINS * WIDTH, part = count / step * WIDTH;
    vector chains[CHAINS], from = splat(origin);
    UNROLLED for (int c = 0; c < CHAINS; c++) chains[c] = splat(neutral(kind));
    for (int64_t i = 0; i < part; i += WIDTH) {
        if (ahead)
            prefetch(ahead + i * CHAINS * dtype_bytes(dtype) / passes,
                     step * dtype_bytes(dtype) / passes);
        UNROLLED for (int c = 0; c < CHAINS; c++) {
            chains[c] = take_in(kind, chains[c], load(run, dtype, c * part + i) - from,
                                load(weights, dtype, c * part + i));
        }
    }
    int64_t i = CHAINS * part;
    vector all =
        combine(kind, combine(kind, chains[0], chains[1]), combine(kind, chains[2], chains[3]));
    for (; i + WIDTH <= count; i += WIDTH)
        all = take_in(kind, all, load(run, dtype, i) - from, load(weights, dtype, i));
    all = splat(merge_lanes(kind, all));
    for (; i < count; i++)
        all = take_in(kind, all, splat(element_get(run, dtype, i)) - from,
                      splat(element_get(weights, dtype, i)));
    return all[0];
}

/* Measuring from an element makes the mean of equal elements exact. Each pass prefetches half of a
 * later run, so that memory is never idle. */
ALWAYS_INLINE tally moments_of_run(berth_dtype dtype, const void *run, int64_t count,
                                   const char *ahead) {
    double first = element_get(run, dtype, 0);
    double offset = reduce_run(TALLY_SUM, dtype, run, run, count, first, ahead, 2) / (double)count;
    double mean = first + offset, rest = offset - (mean - first);
    ahead += count * dtype_bytes(dtype) / 2;
    double squares = reduce_run(TALLY_SQUARES, dtype, run, run, count, mean, ahead, 2);
    /* The squares are about the rounded mean. What that adds is less than they are, unless
     * both overflow or underflow, and then there is nothing to correct. */
    double excess = rest * rest * (double)count;
    return (tally){mean, {excess < squares ? squares - excess : squares}, rest};
}

ALWAYS_INLINE tally tally_run(tally_kind kind, berth_dtype dtype, const void *run,
                              const void *weights, int64_t count) {
    const char *ahead = (const char *)run + AHEAD_BYTES;
    if (kind == TALLY_MOMENTS) return moments_of_run(dtype, run, count, ahead);
    /* The hardware follows the streams by itself once each has a page of its own. */
    if (count * dtype_bytes(dtype) >= (int64_t)CHAINS * AHEAD_BYTES) ahead = NULL;
    if (kind == TALLY_PRODUCT) return multiply_run(dtype, run, count, ahead);
    tally all = {.value = reduce_run(kind, dtype, run, weights, count, 0, ahead, 1)};
    if (kind == TALLY_MEAN && !isfinite(all.value))
        all.shrunk = reduce_run(TALLY_SHRUNK, dtype, run, run, count, 0, NULL, 1);
    return all;
}

ALWAYS_INLINE void along(tally_kind kind, berth_dtype dtype, const row_tallies *job) {
    const int64_t longest = kind == TALLY_MOMENTS ? CACHED_RUN : elements_in(RUN_BYTES, dtype);
    for (int64_t row = 0; row < job->rows; row++) {
        tally all = job->before ? tally_load(kind, job->tallies + row, STRIP_ROWS) : (tally){0};
        for (int64_t col = 0; col < job->cols; col += longest) {
            int64_t count = min_i64(longest, job->cols - col);
            const void *run = element_at(job->a.data, dtype, row * job->a.row_step + col);
            const void *weights =
                kind == TALLY_WEIGHTED ? element_at(job->weights, dtype, col) : run;
            all = tally_merge(kind, all, job->before + col,
                              tally_run(kind, dtype, run, weights, count), count);
        }
        tally_store(kind, job->tallies + row, STRIP_ROWS, all);
    }
}

/* Takes `count` vectors into the moments of WIDTH rows, which have taken in `before` elements. The
 * merge is that of merge_moments. */
ALWAYS_INLINE void take_in_moments(double *tallies, int64_t before, const vector *x, int count) {
    double *means = tallies, *spreads = means + STRIP_ROWS, *rests = spreads + STRIP_ROWS;
    vector offsets[GROUP_COLS], mean = x[0], rest = {0};
    UNROLLED for (int j = 1; j < count; j++) {
        offsets[j] = x[j] - mean;
        rest += offsets[j];
    }
    /* A lone element that is not finite must still give NaN. */
    rest = count > 1 ? rest / (double)count : mean * 0;
    vector spread = rest * rest;
    UNROLLED for (int j = 1; j < count; j++) {
        spread = multiply_add(offsets[j] - rest, offsets[j] - rest, spread);
    }
    if (before > 0) {
        vector old_mean = load(means, BERTH_F64, 0), old_rest = load(rests, BERTH_F64, 0);
        vector gap = (mean - old_mean) + (rest - old_rest);
        vector shift = gap * (double)count / (double)(before + count), move = old_rest + shift;
        mean = old_mean + move;
        rest = move - (mean - old_mean);
        spread = multiply_add(gap * shift, splat((double)before), spread);
        spread += load(spreads, BERTH_F64, 0);
    }
    store(means, mean);
    store(spreads, spread);
    store(rests, rest);
}

ALWAYS_INLINE bool all_finite(vector x) {
#if defined(__AVX2__)
    return !_mm256_movemask_pd(_mm256_cmp_pd(x * 0, x, _CMP_UNORD_Q));
#else
    return isfinite(x[0]) && isfinite(x[1]);
#endif
}

/* Keeps the shrunk sums of `lanes` rows, whose sums were `old` before these `count` columns. */
__attribute__((noinline)) static void take_in_shrunk(double *shrunk, strided a, int64_t lanes,
                                                     int count, vector old) {
    vector group = {0};
    for (int j = 0; j < count; j++) {
        strided top = strided_from(a, 0, j);
        group =
            take_in(TALLY_SHRUNK, group, gather(top.data, top.dtype, top.row_step, lanes), group);
    }
    for (int i = 0; i < WIDTH; i++)
        shrunk[i] = shrunk_sum((tally){old[i], {shrunk[i]}, 0}) + group[i];
}

/* Takes `count` columns from `col` on into the tallies of `lanes` rows from `row` on. `count` is a
 * constant, so that the vectors stay in registers. */
ALWAYS_INLINE void take_in_lanes(tally_kind kind, berth_dtype dtype, const row_tallies *job,
                                 int64_t row, int64_t lanes, bool adjacent, int64_t col,
                                 int count) {
    vector x[GROUP_COLS], group = splat(neutral(kind));
    const void *top = element_at(job->a.data, dtype, row * job->a.row_step + col * job->a.col_step);
    UNROLLED for (int j = 0; j < count; j++, top = element_at(top, dtype, job->a.col_step)) {
        x[j] = adjacent ? load(top, dtype, 0) : gather(top, dtype, job->a.row_step, lanes);
        double weight = kind == TALLY_WEIGHTED ? element_get(job->weights, dtype, col + j) : 1;
        group = take_in(kind, group, x[j], splat(weight));
    }
    double *tallies = job->tallies + row;
    int64_t before = job->before + col;
    if (kind == TALLY_MOMENTS) {
        take_in_moments(tallies, before, x, count);
    } else if (kind == TALLY_PRODUCT) {
        multiply_lanes(tallies, before == 0, x, count);
    } else {
        vector old = before > 0 ? load(tallies, BERTH_F64, 0) : splat(neutral(kind));
        vector all = combine(kind, old, group);
        store(tallies, all);
        if (kind == TALLY_MEAN && __builtin_expect(!all_finite(all), 0))
            take_in_shrunk(job->tallies + STRIP_ROWS + row, strided_from(job->a, row, col), lanes,
                           count, old);
    }
}

ALWAYS_INLINE void take_in_group(tally_kind kind, berth_dtype dtype, const row_tallies *job,
                                 int64_t col, int count) {
    const char *ahead = (char *)element_at(job->a.data, dtype, col * job->a.col_step) + AHEAD_BYTES;
    int64_t row = 0, row_bytes = job->a.row_step * dtype_bytes(dtype);
    if (job->a.row_step == 1) {
        /* Short columns make one stream. Long ones make one each, and need no help. */
        int64_t group_bytes = count * job->a.col_step * dtype_bytes(dtype);
        if (group_bytes <= AHEAD_BYTES) prefetch(ahead, group_bytes);
        for (; row + WIDTH <= job->rows; row += WIDTH)
            take_in_lanes(kind, dtype, job, row, WIDTH, true, col, count);
    }
    for (; row < job->rows; row += WIDTH) {
        if (job->a.row_step > 1) {
            UNROLLED for (int i = 0; i < WIDTH; i++) prefetch(ahead + (row + i) * row_bytes, 1);
        }
        take_in_lanes(kind, dtype, job, row, min_i64(WIDTH, job->rows - row), false, col, count);
    }
}

ALWAYS_INLINE void abreast(tally_kind kind, berth_dtype dtype, const row_tallies *job) {
    int64_t col = 0;
    for (; col + GROUP_COLS <= job->cols; col += GROUP_COLS)
        take_in_group(kind, dtype, job, col, GROUP_COLS);
    for (; col + 2 <= job->cols; col += 2) take_in_group(kind, dtype, job, col, 2);
    if (col < job->cols) take_in_group(kind, dtype, job, col, 1);
}

ALWAYS_INLINE void tally_of_kind(bool is_along, tally_kind kind, const row_tallies *shared) {
    const row_tallies job = *shared; /* a copy that no store can alias stays in registers */
    if (is_along && job.a.dtype == BERTH_F64) along(kind, BERTH_F64, &job);
    if (is_along && job.a.dtype == BERTH_F32) along(kind, BERTH_F32, &job);
    if (!is_along && job.a.dtype == BERTH_F64) abreast(kind, BERTH_F64, &job);
    if (!is_along && job.a.dtype == BERTH_F32) abreast(kind, BERTH_F32, &job);
}

ALWAYS_INLINE void tally_rows(bool is_along, const row_tallies *job) {
    /* clang-format off */
    switch (job->kind) {
    case TALLY_SUM:      tally_of_kind(is_along, TALLY_SUM, job); break;
    case TALLY_SQUARES:  tally_of_kind(is_along, TALLY_SQUARES, job); break;
    case TALLY_WEIGHTED: tally_of_kind(is_along, TALLY_WEIGHTED, job); break;
    case TALLY_MIN:      tally_of_kind(is_along, TALLY_MIN, job); break;
    case TALLY_MAX:      tally_of_kind(is_along, TALLY_MAX, job); break;
    case TALLY_SHRUNK:   /* is a part of the next */
    case TALLY_MEAN:     tally_of_kind(is_along, TALLY_MEAN, job); break;
    case TALLY_PRODUCT:  tally_of_kind(is_along, TALLY_PRODUCT, job); break;
    case TALLY_MOMENTS:  tally_of_kind(is_along, TALLY_MOMENTS, job); break;
    }
    /* clang-format on */
}

static void tally_along(const row_tallies *job) { tally_rows(true, job); }
static void tally_abreast(const row_tallies *job) { tally_rows(false, job); }
