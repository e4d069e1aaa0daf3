/* The loops of the reductions. `kind` and `dtype` are constants wherever these are inlined, so each
 * pair gets a loop of its own. A variance takes two passes over a few elements that are still in
 * the cache or in registers, and merges the outcome, so memory is read once. */

enum {
    CHAINS = 4,         /* independent sums, to hide an addition's latency */
    CACHED_RUN = 512,   /* elements that stay in the first-level cache for a second pass */
    LONG_RUN = 16384,   /* elements; summing run by run also bounds the rounding error */
    AHEAD_BYTES = 4096, /* the hardware's own prefetching stops at the end of a page */
    GROUP_COLS = 8      /* columns read abreast: few enough for registers and the prefetcher */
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
    return (tally){.value = reduce_run(kind, dtype, run, weights, count, 0, ahead, 1)};
}

ALWAYS_INLINE void along(tally_kind kind, berth_dtype dtype, const row_tallies *job) {
    const int64_t longest = kind == TALLY_MOMENTS ? CACHED_RUN : LONG_RUN;
    for (int64_t row = 0; row < job->rows; row++) {
        tally all = {0};
        for (int64_t col = 0; col < job->cols; col += longest) {
            int64_t count = min_i64(longest, job->cols - col);
            const void *run = element_at(job->a.data, dtype, row * job->a.row_step + col);
            const void *weights =
                kind == TALLY_WEIGHTED ? element_at(job->weights, dtype, col) : run;
            all = tally_merge(kind, all, col, tally_run(kind, dtype, run, weights, count), count);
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

/* Takes `count` columns from `col` on into the tallies of `lanes` rows from `row` on. `count` is a
 * constant, so that the patch stays in registers. */
ALWAYS_INLINE void take_in_patch(tally_kind kind, berth_dtype dtype, const row_tallies *job,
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
    if (kind == TALLY_MOMENTS)
        take_in_moments(tallies, col, x, count);
    else if (kind == TALLY_PRODUCT)
        multiply_patch(tallies, col == 0, x, count);
    else
        store(tallies, col > 0 ? combine(kind, load(tallies, BERTH_F64, 0), group) : group);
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
            take_in_patch(kind, dtype, job, row, WIDTH, true, col, count);
    }
    for (; row < job->rows; row += WIDTH) {
        if (job->a.row_step > 1) {
            UNROLLED for (int i = 0; i < WIDTH; i++) prefetch(ahead + (row + i) * row_bytes, 1);
        }
        take_in_patch(kind, dtype, job, row, min_i64(WIDTH, job->rows - row), false, col, count);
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

/* The shrunk sums follow from the plain ones, so the elements are read again only if one of those
 * is not finite. */
ALWAYS_INLINE void tally_means(bool is_along, const row_tallies *job) {
    tally_of_kind(is_along, TALLY_SUM, job);
    row_tallies shrunk = *job;
    shrunk.tallies += STRIP_ROWS;
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < shrunk.rows; i++) {
        shrunk.tallies[i] = shrunk.tallies[i - STRIP_ROWS] * MEAN_SHRINK;
        total += shrunk.tallies[i];
    }
    if (!isfinite(total)) tally_of_kind(is_along, TALLY_SHRUNK, &shrunk);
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
    case TALLY_MEAN:     tally_means(is_along, job); break;
    case TALLY_PRODUCT:  tally_of_kind(is_along, TALLY_PRODUCT, job); break;
    case TALLY_MOMENTS:  tally_of_kind(is_along, TALLY_MOMENTS, job); break;
    }
    /* clang-format on */
}

static void tally_along(const row_tallies *job) { tally_rows(true, job); }
static void tally_abreast(const row_tallies *job) { tally_rows(false, job); }

/* `extra` is the tally's second number: an exponent, a spread or a shrunk sum. */
ALWAYS_INLINE double result_of(tally_kind kind, double value, double extra, double divisor) {
    if (kind == TALLY_PRODUCT) return product_result(value, extra);
    if (kind == TALLY_MOMENTS) return extra / divisor;
    bool in_range = fabs(value) < INFINITY;
    return (in_range ? value : extra) / (in_range ? divisor : divisor * MEAN_SHRINK);
}

ALWAYS_INLINE void conclude_kind(tally_kind kind, double *tallies, int64_t count, double divisor) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        tallies[i] = result_of(kind, tallies[i], tallies[i + STRIP_ROWS], divisor);
}

static void conclude(tally_kind kind, strip *tallies, int64_t count, double divisor) {
    if (kind == TALLY_MEAN) conclude_kind(TALLY_MEAN, tallies->numbers, count, divisor);
    if (kind == TALLY_PRODUCT && any_exponent(tallies->numbers, count))
        conclude_kind(TALLY_PRODUCT, tallies->numbers, count, divisor);
    if (kind == TALLY_MOMENTS) conclude_kind(TALLY_MOMENTS, tallies->numbers, count, divisor);
}
