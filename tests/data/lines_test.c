/* Ties, NaN, overflow and rounding in the operations that work along lines. */
#include <float.h>

#include "data/exact.h"

/* One line laid out in some way: as each of three rows, as each of three columns, or as all the
 * positions of a matrix with ten columns. So a length is a multiple of 10. */
typedef struct arrangement {
    const place *where;
    kind kind;
    berth_axis axis;
    int64_t length, rows, cols;
} arrangement;

/* Calls `check` for each axis and real kind, or for very long lines two opposite kinds. */
static void for_each_arrangement(const place *where, int64_t length, void (*check)(arrangement)) {
    for (int i = 0; i < REAL_KINDS; i += length < 100000 ? 1 : REAL_KINDS - 1) {
        check((arrangement){where, kind_at(i), BERTH_ALL, length, length / 10, 10});
        check((arrangement){where, kind_at(i), BERTH_EACH_ROW, length, 3, length});
        check((arrangement){where, kind_at(i), BERTH_EACH_COL, length, length, 3});
    }
}

/* Long lines are worth their time only on a real GPU, and no line can be split. */
static bool takes_long_lines(const place *where) {
    return backend_is("cuda") && where->flags == BERTH_FORCE_GPU && !where->limit_bytes;
}

static void for_each_length(const place *where, void (*check)(arrangement)) {
    for_each_arrangement(where, 10, check);
    for_each_arrangement(where, 1000, check);
    if (!takes_long_lines(where)) return;
    for_each_arrangement(where, 4100, check);
    for_each_arrangement(where, 70010, check);
}

static int64_t place_in_line(arrangement how, int64_t position) {
    if (how.axis == BERTH_ALL) return position;
    return how.axis == BERTH_EACH_ROW ? position % how.cols : position / how.cols;
}

/* For free(). */
static long double *laid_out(arrangement how, const long double *line) {
    long double *values = new_values(how.rows * how.cols);
    for (int64_t i = 0; i < how.rows * how.cols; i++) values[i] = line[place_in_line(how, i)];
    return values;
}

static berth_matrix *matrix_of(arrangement how, const long double *line) {
    long double *values = laid_out(how, line);
    berth_matrix *made = exact_matrix(how.where->runtime, how.kind, how.rows, how.cols, values);
    free(values);
    return made;
}

static void assert_lines_are(arrangement how, berth_matrix *matrix, const long double *line) {
    long double *values = laid_out(how, line);
    assert_exactly(matrix, values);
    free(values);
}

static void assert_extreme_is_at(arrangement how, berth_reduction reduction,
                                 const long double *line, int64_t expected) {
    berth_matrix *a = matrix_of(how, line);
    berth_matrix *found =
        exact_matrix(how.where->runtime, indices_like(how.kind), how.axis == BERTH_EACH_ROW ? 3 : 1,
                     how.axis == BERTH_EACH_COL ? 3 : 1, NULL);
    assert_ok(berth_arg_reduce(found, reduction, how.axis, a, how.where->flags));
    assert_exactly(found, ((long double[]){expected, expected, expected}));
    destroy_matrices(a, found);
}

/* In ten columns, the later tie and the later NaN lie earlier in column-major memory. */
static void check_ties_and_nan(arrangement how) {
    long double *line = new_values(how.length);
    int64_t early = how.length / 30 * 10 + 4, late = how.length - (how.length > 10 ? 9 : 2);
    for (berth_reduction reduction = BERTH_MIN; reduction <= BERTH_MAX; reduction++) {
        long double best = reduction == BERTH_MIN ? -INFINITY : INFINITY;
        for (int64_t i = 0; i < how.length; i++) line[i] = -best;
        assert_extreme_is_at(how, reduction, line, 0);
        line[early] = copysignl(0, -best);
        line[late] = copysignl(0, best);
        assert_extreme_is_at(how, reduction, line, early);
        line[1] = best;
        line[early] = NAN;
        line[late] = -NAN;
        assert_extreme_is_at(how, reduction, line, early);
    }
    free(line);
}

static void an_extreme_is_the_first_nan_or_else_the_first_tie(void **state) {
    for_each_length(*state, check_ties_and_nan);
}

static void check_stable_sort(arrangement how) {
    static const struct {
        long double value;
        int rank;
    } pattern[] = {{NAN, 5},       {0.0, 2},       {1, 3},   {-0.0, 2}, {-NAN, 5}, {INFINITY, 4},
                   {-0x1p-140, 1}, {-INFINITY, 0}, {0.0, 2}, {1, 3},    {-0.0, 2}};
    long double *line = new_values(how.length), *sorted = new_values(how.length);
    long double *places = new_values(how.length);
    int64_t count = 0;
    for (int rank = 0; rank <= 5; rank++) {
        for (int64_t i = 0; i < how.length; i++) {
            if (pattern[i % COUNT_OF(pattern)].rank != rank) continue;
            line[i] = sorted[count] = pattern[i % COUNT_OF(pattern)].value;
            places[count++] = i;
        }
    }
    berth_matrix *a = matrix_of(how, line);
    berth_matrix *indices =
        exact_matrix(how.where->runtime, indices_like(how.kind), how.rows, how.cols, NULL);
    assert_ok(berth_sort(NULL, indices, how.axis, a, how.where->flags));
    assert_ok(berth_sort(a, NULL, how.axis, a, how.where->flags));
    assert_lines_are(how, indices, places);
    assert_lines_are(how, a, sorted);
    destroy_matrices(a, indices);
    free(line), free(sorted), free(places);
}

static void a_sort_is_stable_even_for_the_two_zeros_and_puts_nan_last(void **state) {
    for_each_length(*state, check_stable_sort);
    if (takes_long_lines(*state)) for_each_arrangement(*state, (1 << 20) + 4, check_stable_sort);
}

/* For free(). */
static long double *scanned(arrangement how, berth_reduction reduction, berth_matrix *a) {
    berth_matrix *out = exact_matrix(how.where->runtime, how.kind, how.rows, how.cols, NULL);
    assert_ok(berth_scan(out, reduction, how.axis, a, how.where->flags));
    long double *values = read_exactly(out);
    destroy_matrices(out);
    return values;
}

/* Most terms are zeros, or near the rounding of the sum, where another order of adding shows. */
static void check_running_sum(arrangement how) {
    generator random = {(uint64_t)how.length};
    long double *line = new_values(how.length), total = 0;
    for (int64_t i = 0; i < how.length; i++) {
        double scale = (double[]){0, 0, 1, 1e-11, 1e-16}[random_below(&random, 5)];
        total += line[i] = round_to_dtype(how.kind.dtype, scale * random_between(&random, 0, 1));
    }
    berth_matrix *a = matrix_of(how, line);
    long double *sums = scanned(how, BERTH_SUM, a), *again = scanned(how, BERTH_SUM, a);
    int64_t count = how.rows * how.cols, stride = how.axis == BERTH_EACH_COL ? how.cols : 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = place_in_line(how, i);
        long double rise = at == 0 ? 0 : sums[i] - sums[i - stride];
        if (rise < 0 || (line[at] == 0 && rise != 0) || sums[i] != again[i])
            fail_msg("at %lld of %lld, a term of %Lg adds %Lg, and a second run differs by %Lg",
                     (long long)at, (long long)how.length, line[at], rise, again[i] - sums[i]);
    }
    assert_close(sums[count - 1], total, total * (dtype_epsilon(how.kind.dtype) + 1e-11));
    destroy_matrices(a);
    free(line), free(sums), free(again);
}

static void a_running_sum_never_falls_and_has_the_same_bits_each_time(void **state) {
    enum { MILLION = 1000000 };
    const place *where = *state;
    for_each_length(where, check_running_sum);
    if (where->limit_bytes) {
        check_running_sum((arrangement){where, kind_at(0), BERTH_EACH_ROW, 300, 500, 300});
    } else if (where->flags == BERTH_FORCE_CPU) {
        check_running_sum((arrangement){where, kind_at(0), BERTH_EACH_COL, MILLION, MILLION, 1});
    } else if (takes_long_lines(where)) {
        for_each_arrangement(where, MILLION, check_running_sum);
    }
}

/* The factors are spread out among ones. A long double has the range for all their products. */
static void check_running_product(arrangement how, long double (*factor)(int), int count) {
    if (how.length < count) return;
    berth_dtype dtype = how.kind.dtype;
    long double *line = new_values(how.length), *products = new_values(how.length);
    int64_t gap = how.length / count;
    for (int64_t i = 0; i < how.length; i++) {
        line[i] = i % gap || i / gap >= count ? 1 : converted_to(dtype, factor((int)(i / gap)));
        products[i] = (i ? products[i - 1] : 1) * line[i];
    }
    berth_matrix *a = matrix_of(how, line);
    long double *found = scanned(how, BERTH_PROD, a);
    long double share = dtype_epsilon(dtype) + count * DBL_EPSILON;
    long double least = dtype == BERTH_F64 ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    for (int64_t i = 0; i < how.rows * how.cols; i++) {
        long double expected = converted_to(dtype, products[place_in_line(how, i)]);
        assert_close(found[i], expected, share * fabsl(expected) + least);
    }
    destroy_matrices(a);
    free(line), free(products), free(found);
}

static long double from_zero_up(int i) { return i; }
static long double down_to_zero(int i) { return 499 - i; }
static long double up_and_back(int i) { return i < 450 ? -10 : 0.1L; }
static long double down_and_back(int i) { return i < 5 ? 1e-37L * 3 : 1e37L; }
static long double far_down_and_back(int i) { return i < 450 ? 0.1L : 10; }

static void check_running_products(arrangement how) {
    check_running_product(how, from_zero_up, 500);
    check_running_product(how, down_to_zero, 500);
    check_running_product(how, up_and_back, 900);
    check_running_product(how, down_and_back, 10);
    check_running_product(how, far_down_and_back, 900);
}

static void a_running_product_comes_back_from_overflow_and_stays_at_zero(void **state) {
    for_each_length(*state, check_running_products);
}

static void integers_keep_their_last_digits_and_wrap_round(void **state) {
    const place *where = *state;
    const long double big = 0x1p62L, values[] = {big + 1, big, -1, big + 2};
    const kind integers = {BERTH_I64, BERTH_COL_MAJOR};
    berth_matrix *a = exact_matrix(where->runtime, integers, 2, 2, values);
    berth_matrix *out = exact_matrix(where->runtime, integers, 4, 1, NULL);
    assert_ok(berth_sort(out, NULL, BERTH_ALL, a, where->flags));
    assert_exactly(out, ((long double[]){-1, big, big + 1, big + 2}));
    assert_ok(berth_scan(out, BERTH_MAX, BERTH_ALL, a, where->flags));
    assert_exactly(out, ((long double[]){big + 1, big + 1, big + 1, big + 2}));
    assert_ok(berth_scan(out, BERTH_SUM, BERTH_ALL, a, where->flags));
    assert_exactly(out, ((long double[]){big + 1, 1 - 2 * big, -2 * big, 2 - big}));
    destroy_matrices(a, out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_extreme_is_the_first_nan_or_else_the_first_tie),
        cmocka_unit_test(a_sort_is_stable_even_for_the_two_zeros_and_puts_nan_last),
        cmocka_unit_test(a_running_sum_never_falls_and_has_the_same_bits_each_time),
        cmocka_unit_test(a_running_product_comes_back_from_overflow_and_stays_at_zero),
        cmocka_unit_test(integers_keep_their_last_digits_and_wrap_round),
    };
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
