/* Indices that repeat, that are out of range, and that are found. */
#include <stdio.h>

#include "data/exact.h"

enum { TARGETS = 9 };

/* A matrix of `count` rows, each `width` long, or its transpose if an index names a column. */
static berth_matrix *lines_matrix(const place *where, kind of, berth_axis axis, int64_t count,
                                  int64_t width, const long double *values) {
    berth_matrix *turned = NULL, *rows = exact_matrix(where->runtime, of, count, width, values);
    if (axis != BERTH_EACH_COL) return rows;
    assert_ok(berth_matrix_view_transposed(rows, &turned));
    destroy_matrices(rows);
    return turned;
}

/* Index i comes runs[i] times, together or shuffled. For free(). */
static long double *draw_runs(const int64_t runs[TARGETS], bool shuffles, int64_t *count) {
    generator random = {1};
    *count = 0;
    for (int i = 0; i < TARGETS; i++) *count += runs[i];
    long double *indices = new_values(*count);
    int64_t at = 0;
    for (int target = 0; target < TARGETS; target++) {
        for (int64_t n = 0; n < runs[target]; n++, at++) {
            int64_t other = shuffles ? random_below(&random, at + 1) : at;
            indices[at] = indices[other];
            indices[other] = target;
        }
    }
    return indices;
}

/* The terms are of many sizes, so that hardly any other order gives the same sum. */
static long double *draw_terms(generator *random, berth_dtype dtype, int64_t count) {
    long double *terms = new_values(count);
    for (int64_t i = 0; i < count; i++) {
        double size = (double)(1 << random_below(random, 20));
        terms[i] = dtype == BERTH_I64 ? (long double)(int64_t)random_bits(random)
                                      : round_to_dtype(dtype, random_between(random, -size, size));
    }
    return terms;
}

static long double combined(berth_combine combine, berth_dtype dtype, long double old,
                            long double term) {
    if (combine == BERTH_REPLACE) return term;
    if (dtype == BERTH_I64) return integer_operator(BERTH_ADD, (int64_t)old, (int64_t)term);
    return round_to_dtype(dtype, (double)old + (double)term);
}

static void check_repeats(const place *where, kind of, berth_axis axis, int64_t width,
                          const int64_t runs[TARGETS], bool shuffles) {
    generator random = {(uint64_t)width};
    int64_t count = 0;
    long double *targets = draw_runs(runs, shuffles, &count);
    long double *terms = draw_terms(&random, of.dtype, count * width);
    long double *expected = draw_terms(&random, of.dtype, TARGETS * width);
    berth_matrix *indices = exact_matrix(where->runtime, indices_like(of), count, 1, targets);
    berth_matrix *a = lines_matrix(where, of, axis, count, width, terms);
    berth_matrix *out = lines_matrix(where, of, axis, TARGETS, width, expected), *turned = NULL;
    assert_ok(berth_matrix_view_transposed(out, &turned));
    for (berth_combine combine = BERTH_ACCUMULATE; combine >= BERTH_REPLACE; combine--) {
        for (int64_t i = 0; i < count * width; i++) {
            long double *target = &expected[(int64_t)targets[i / width] * width + i % width];
            *target = combined(combine, of.dtype, *target, terms[i]);
        }
        assert_ok(berth_put(out, axis, indices, a, combine, where->flags));
        assert_exactly(axis == BERTH_EACH_COL ? turned : out, expected);
    }
    destroy_matrices(indices, a, out, turned);
    free(targets), free(terms), free(expected);
}

static void check_runs(const place *where, int64_t width, const int64_t runs[TARGETS]) {
    for (int i = 0; i < ALL_KINDS; i++) {
        for (berth_axis axis = width == 1 ? BERTH_ALL : BERTH_EACH_ROW; axis <= BERTH_EACH_COL;
             axis++)
            check_repeats(where, kind_at(i), axis, width, runs, (i / 2 + axis) % 2);
    }
}

static void a_put_with_repeats_is_as_if_one_by_one(void **state) {
    static const int64_t runs[TARGETS] = {1, 255, 0, 256, 257, 2, 600, 0, 1};
    static const int64_t long_runs[TARGETS] = {1, 255, 100000, 256, 0, 257, 600, 3000, 1};
    const place *where = *state;
    check_runs(where, 1, runs);
    check_runs(where, 3, runs);
    if (where->limit_bytes) check_repeats(where, kind_at(0), BERTH_EACH_ROW, 110, runs, true);
    if (where->flags == BERTH_FORCE_CPU)
        check_repeats(where, kind_at(2), BERTH_ALL, 1, long_runs, true);
    if (!backend_is("cuda") || where->flags == BERTH_FORCE_CPU || where->limit_bytes) return;
    check_runs(where, 33, runs);
    check_runs(where, 300, runs);
    check_runs(where, 1, long_runs);
    check_runs(where, 3, long_runs);
    check_runs(where, 17, long_runs);
}

enum { BOUND = 12, COUNT = 300 };

static berth_status take_or_put(const place *where, bool puts, berth_axis axis,
                                berth_matrix *indices, berth_matrix *whole, berth_matrix *chosen) {
    return puts ? berth_put(whole, axis, indices, chosen, BERTH_ACCUMULATE, where->flags)
                : berth_take(chosen, axis, indices, whole, where->flags);
}

static void check_bad_index(const place *where, kind of, bool puts, berth_axis axis, int64_t width,
                            int64_t bad) {
    long double listed[COUNT];
    for (int i = 0; i < COUNT; i++) listed[i] = i % BOUND;
    listed[(uint64_t)bad % COUNT] = bad;
    char text[32];
    (void)snprintf(text, sizeof text, " %lld", (long long)bad);
    berth_matrix *indices = exact_matrix(where->runtime, indices_like(of), COUNT, 1, listed);
    berth_matrix *whole = lines_matrix(where, of, axis, BOUND, width, NULL);
    berth_matrix *chosen = lines_matrix(where, of, axis, COUNT, width, NULL);
    berth_matrix *out = puts ? whole : chosen;
    berth_matrix *sum = exact_matrix(where->runtime, of, 1, 1, NULL);
    assert_ok(take_or_put(where, puts, axis, indices, whole, chosen));
    assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, out, where->flags));
    assert_error(berth_matrix_wait(out, -1), BERTH_ERR_ARGUMENT, text);
    assert_error(berth_matrix_wait(sum, -1), BERTH_ERR_ARGUMENT, text);
    assert_ok(berth_matrix_wait(puts ? chosen : whole, -1));
    assert_ok(berth_fill(out, 2, where->flags));
    assert_close(read_element(out, 0, 0), 2, 0);
    assert_int_equal(read_counter(where->runtime, "fallbacks"), 0);
    destroy_matrices(indices, whole, chosen, sum);
}

/* Two of them would be in range if they were cut to 32 bits. The widest matrix is split. */
static void an_index_out_of_range_marks_the_output_and_is_not_retried(void **state) {
    static const int64_t bad[] = {-1, BOUND, (INT64_C(1) << 32) + 1, INT64_MIN, INT64_MAX, -BOUND};
    for (int n = 0; n < 2 * (int)COUNT_OF(bad); n++) {
        kind of = kind_at(n % ALL_KINDS);
        bool puts = n >= (int)COUNT_OF(bad);
        int64_t index = bad[(n + puts) % COUNT_OF(bad)];
        check_bad_index(*state, of, puts, BERTH_ALL, 1, index);
        check_bad_index(*state, of, puts, BERTH_EACH_ROW, n % 6 == 0 ? 500 : 5, index);
        check_bad_index(*state, of, puts, BERTH_EACH_COL, n % 6 == 1 ? 500 : 5, index);
    }
}

/* The output is the middle of a buffer, so the indices just past each end name real memory. */
static void a_put_out_of_range_writes_nothing_around_its_output(void **state) {
    const place *where = *state;
    for (berth_axis axis = BERTH_ALL; axis <= BERTH_EACH_COL; axis++) {
        double memory[5][5] = {0};
        long double listed[] = {-1, axis == BERTH_ALL ? 9 : 3};
        berth_matrix *out = NULL,
                     *one = exact_matrix(where->runtime, kind_at(0), 1, 1, &(long double){1});
        berth_matrix *indices = exact_matrix(where->runtime, kind_at(4), 2, 1, listed);
        assert_ok(berth_matrix_wrap(where->runtime, BERTH_F64, BERTH_ROW_MAJOR, 3, 3, &memory[1][1],
                                    5, &out));
        assert_ok(berth_put(out, axis, indices, one, BERTH_REPLACE, where->flags));
        assert_error(berth_matrix_destroy(out), BERTH_ERR_ARGUMENT, "put");
        for (int i = 0; i < 5; i++)
            assert_true(!memory[0][i] && !memory[4][i] && !memory[i][0] && !memory[i][4]);
        destroy_matrices(indices, one);
    }
}

static void any_index_is_out_of_range_of_an_empty_matrix(void **state) {
    const place *where = *state;
    berth_matrix *none = exact_matrix(where->runtime, kind_at(0), 0, 3, NULL);
    berth_matrix *zero = exact_matrix(where->runtime, kind_at(4), 1, 1, NULL);
    berth_matrix *out = exact_matrix(where->runtime, kind_at(0), 1, 3, NULL);
    berth_status status = berth_take(out, BERTH_EACH_ROW, zero, none, where->flags);
    assert_error(status == BERTH_OK ? berth_matrix_wait(out, -1) : status, BERTH_ERR_ARGUMENT,
                 "take");
    destroy_matrices(none, zero, out);
}

/* Keeps the rows whose first element is not 0. In every other round there are none. */
static void found_positions_are_a_column_that_take_and_put_accept(void **state) {
    static const long double values[] = {0, 1, NAN, 2, -0.0, 3, 0x1p-140, 4};
    static const long double kept[] = {NAN, 2, 0x1p-140, 4};
    const place *where = *state;
    for (int i = 0; i < 2 * REAL_KINDS; i++) {
        kind of = kind_at(i / 2);
        int64_t count = i % 2 ? 0 : 2;
        berth_matrix *a = exact_matrix(where->runtime, of, 4, 2, values), *first = NULL,
                     *found = NULL;
        berth_matrix *rows = exact_matrix(where->runtime, of, count, 2, NULL);
        assert_ok(berth_matrix_view(a, 0, 0, count ? 4 : 1, 1, &first));
        assert_ok(berth_find(first, where->flags, &found));
        berth_matrix_info info = describe_matrix(found);
        assert_true(info.dtype == BERTH_I64 && info.rows == count && info.cols == 1);
        assert_ok(berth_take(rows, BERTH_EACH_ROW, found, a, where->flags));
        assert_ok(berth_put(a, BERTH_EACH_ROW, found, rows, BERTH_REPLACE, where->flags));
        assert_exactly(rows, kept);
        assert_exactly(a, values);
        destroy_matrices(a, first, found, rows);
    }
}

static void find_counts_a_result_that_is_fused_into_it(void **state) {
    const place *where = *state;
    berth_matrix *a, *found;
    berth_matrix_info info = {.size = sizeof info};
    assert_ok(berth_matrix_create(where->runtime, BERTH_F64, BERTH_COL_MAJOR, 300, 30, &a));
    assert_ok(berth_sequence(a, -7, 1, where->flags));
    assert_ok(berth_find(a, where->flags, &found));
    assert_ok(berth_matrix_describe(found, &info));
    assert_int_equal(info.rows, 300 * 30 - 1);
    destroy_matrices(a, found);
}

static void find_makes_nothing_if_it_is_explained_or_its_input_is_marked(void **state) {
    const place *where = *state;
    berth_matrix *a = exact_matrix(where->runtime, kind_at(0), 1, 1, &(long double){1}), *found = a;
    berth_matrix *far = exact_matrix(where->runtime, kind_at(4), 1, 1, &(long double){77});
    assert_ok(berth_find(a, where->flags | BERTH_EXPLAIN, &found));
    assert_null(found);
    assert_ok(berth_take(a, BERTH_ALL, far, a, where->flags));
    found = a;
    assert_error(berth_find(a, where->flags, &found), BERTH_ERR_ARGUMENT, "77");
    assert_null(found);
    destroy_matrices(a, far);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_put_with_repeats_is_as_if_one_by_one),
        cmocka_unit_test(an_index_out_of_range_marks_the_output_and_is_not_retried),
        cmocka_unit_test(a_put_out_of_range_writes_nothing_around_its_output),
        cmocka_unit_test(any_index_is_out_of_range_of_an_empty_matrix),
        cmocka_unit_test(found_positions_are_a_column_that_take_and_put_accept),
        cmocka_unit_test(find_counts_a_result_that_is_fused_into_it),
        cmocka_unit_test(find_makes_nothing_if_it_is_explained_or_its_input_is_marked),
    };
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
