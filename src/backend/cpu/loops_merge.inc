/* The loops over tallies: merging them, and turning them into results. */

ALWAYS_INLINE void merge_at(tally_kind kind, int64_t i, tally_array out, tally_array a,
                            int64_t a_count, tally_array b, int64_t b_count) {
    tally_store(kind, out.numbers + i, out.step,
                tally_merge(kind, tally_load(kind, a.numbers + i, a.step), a_count,
                            tally_load(kind, b.numbers + i, b.step), b_count));
}

ALWAYS_INLINE void merge_kind(tally_kind kind, int64_t count, tally_array out, tally_array a,
                              int64_t a_count, tally_array b, int64_t b_count) {
    if (a_count == 0) {
        for (int k = 0; k < tally_doubles(kind); k++)
            memmove(out.numbers + k * out.step, b.numbers + k * b.step,
                    (size_t)count * sizeof(double));
        return;
    }
#pragma omp simd
    for (int64_t i = 0; i < count; i++) merge_at(kind, i, out, a, a_count, b, b_count);
}

static void merge(tally_kind kind, int64_t count, tally_array out, tally_array a, int64_t a_count,
                  tally_array b, int64_t b_count) {
    /* clang-format off */
    switch (kind) {
    case TALLY_MIN:     merge_kind(TALLY_MIN, count, out, a, a_count, b, b_count); break;
    case TALLY_MAX:     merge_kind(TALLY_MAX, count, out, a, a_count, b, b_count); break;
    case TALLY_MEAN:    merge_kind(TALLY_MEAN, count, out, a, a_count, b, b_count); break;
    case TALLY_PRODUCT: merge_kind(TALLY_PRODUCT, count, out, a, a_count, b, b_count); break;
    case TALLY_MOMENTS: merge_kind(TALLY_MOMENTS, count, out, a, a_count, b, b_count); break;
    default:            merge_kind(TALLY_SUM, count, out, a, a_count, b, b_count); break;
    }
    /* clang-format on */
}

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
