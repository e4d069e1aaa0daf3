/* Reductions on the CPU, against plain loops and exact values. */
#include <string.h>

#include "backend/cpu/loops.h"
#include "cpu_fixture.h"

static long double reference(berth_reduction reduction, block a) {
    long double count = (long double)a.rows * a.cols, value = reduction == BERTH_PROD;
    long double mean = reduction == BERTH_VAR ? reference(BERTH_MEAN, a) : 0;
    if (reduction == BERTH_MIN || reduction == BERTH_MAX) value = get(a, 0, 0);
    for (int64_t j = 0; j < a.cols; j++) {
        for (int64_t i = 0; i < a.rows; i++) {
            long double x = get(a, i, j);
            if (reduction == BERTH_SUM || reduction == BERTH_MEAN) value += x;
            if (reduction == BERTH_SUM_SQ || reduction == BERTH_VAR)
                value += (x - mean) * (x - mean);
            if (reduction == BERTH_PROD) value *= x;
            if (reduction == BERTH_MIN && (x < value || isnan(x))) value = x;
            if (reduction == BERTH_MAX && (x > value || isnan(x))) value = x;
        }
    }
    if (reduction == BERTH_MEAN) return value / count;
    return reduction == BERTH_VAR ? value / (count - 1) : value;
}

/* The elements that make up one result. */
static block part_for(berth_axis axis, block a, int64_t row, int64_t col) {
    return block_part(a, row, col, axis == BERTH_EACH_ROW ? 1 : a.rows,
                      axis == BERTH_EACH_COL ? 1 : a.cols);
}

static kernel_call reduce_call(berth_reduction reduction, berth_axis axis, block a,
                               berth_dtype dtype) {
    block out = random_block(dtype, axis == BERTH_EACH_ROW ? a.rows : 1,
                             axis == BERTH_EACH_COL ? a.cols : 1, false, a.ld - a.rows);
    return (kernel_call){KERNEL_EXPRESSION, out, a, .reduction = reduction, .axis = axis};
}

/* These tests keep the one input in the call's `a`, which the kernel does not look at. */
static void run_reduction(cpu_lane *lane, kernel_call call) {
    call.formula = &(expression){.input_count = 1};
    call.inputs = &call.a;
    call.rows = call.a.rows;
    call.cols = call.a.cols;
    run(lane, call);
}

/* Gives the input to the kernel `step` rows or columns at a time. */
static void run_folded(kernel_call call, int64_t step) {
    block a = call.a, untouched = copy_of(call.out);
    bool by_rows = call.axis == BERTH_EACH_COL || (call.axis == BERTH_ALL && a.cols == 1);
    int64_t length = by_rows ? a.rows : a.cols, results = call.out.rows * call.out.cols;
    call.fold.state = random_block(BERTH_F64, results * FOLD_STATE_DOUBLES, 1, false, 0).data;
    call.fold.ld = results;
    for (int64_t first = 0; first < length; first += step) {
        int64_t count = min_i64(step, length - first);
        call.a = by_rows ? block_part(a, first, 0, count, a.cols)
                         : block_part(a, 0, first, a.rows, count);
        call.fold.more = first + count < length;
        assert_same_elements(call.out, untouched);
        run_reduction(&many_threads, call);
        call.fold.before += call.a.rows * call.a.cols / results;
    }
}

static void assert_reduced(const kernel_call *call) {
    for (int64_t j = 0; j < call->out.cols; j++) {
        for (int64_t i = 0; i < call->out.rows; i++) {
            long double wanted = reference(call->reduction, part_for(call->axis, call->a, i, j));
            long double tolerance = (1 + fabsl(wanted)) * (1e-12L + epsilon(call->out.dtype));
            assert_near(get(call->out, i, j), wanted, tolerance);
        }
    }
}

/* Checks every reduction on every axis. Elements of size near 1 keep their products in range. */
static void check_all(berth_dtype dtype, int64_t rows, int64_t cols, int64_t padding,
                      int64_t fold_step, double special) {
    for (berth_axis axis = BERTH_ALL; axis <= BERTH_EACH_COL; axis++) {
        block a = random_block(dtype, rows, cols, false, padding);
        for (int64_t j = 0; j < cols; j++)
            for (int64_t i = 0; i < rows; i++) set(a, i, j, -1 + get(a, i, j) / 256);
        if (special != 0) set(a, rows / 2, cols / 3, special);
        for (berth_reduction reduction = BERTH_SUM; reduction <= BERTH_PROD; reduction++) {
            kernel_call call = reduce_call(reduction, axis, a, dtypes[(rows + cols) & 1]);
            if (fold_step)
                run_folded(call, fold_step);
            else
                run_reduction(&many_threads, call);
            assert_reduced(&call);
        }
        release_blocks();
    }
}

static const int64_t sizes[] = {1, 2, 5, 8, 31, 54};

static void check_small_shapes(int64_t fold_step, double special) {
    for (int m = 0; m < COUNT_OF(sizes); m++)
        for (int n = 0; n < COUNT_OF(sizes); n++)
            for (int v = 0; v < 4; v++)
                check_all(dtypes[v / 2], sizes[m], sizes[n], v & 1, fold_step, special);
}

static void small_reductions_match_plain_loops_whole_and_folded(void **unused) {
    (void)unused;
    check_small_shapes(0, 0);
    check_small_shapes(1, 0);
    check_small_shapes(20, 0);
}

static void nan_and_infinity_reach_the_results_they_are_part_of(void **unused) {
    (void)unused;
    check_small_shapes(0, NAN);
    check_small_shapes(3, NAN);
    check_small_shapes(0, INFINITY);
    check_small_shapes(3, -INFINITY);
}

/* R, for one, tells a missing value from other NaNs by its payload. */
static void a_minimum_or_maximum_is_the_very_nan_that_it_met(void **unused) {
    (void)unused;
    enum { ROWS = 37, COLS = 41 };
    const uint64_t missing = UINT64_C(0x7ff80000000007a2);
    for (int64_t v = 0; v < 60; v++) {
        berth_axis axis = BERTH_ALL + v % 3;
        int64_t row = v * 7 % ROWS, col = v * 11 % COLS;
        block a = random_block(BERTH_F64, ROWS, COLS, false, 0);
        block out = random_block(BERTH_F64, axis == BERTH_EACH_ROW ? ROWS : 1,
                                 axis == BERTH_EACH_COL ? COLS : 1, false, 0);
        memcpy((double *)a.data + row + col * a.ld, &missing, sizeof missing);
        run_reduction(&one_thread,
                      (kernel_call){KERNEL_EXPRESSION, out, a,
                                    .reduction = v % 2 ? BERTH_MIN : BERTH_MAX, .axis = axis});
        assert_memory_equal((double *)out.data + row % out.rows + col % out.cols * out.ld, &missing,
                            sizeof missing);
        release_blocks();
    }
}

static const int64_t large_shapes[][2] = {{7, 40001}, {40001, 7}, {1100, 521}, {1, 140001}};

static void reductions_in_many_pieces_match_plain_loops(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(large_shapes); s++)
        check_all(dtypes[s / 2], large_shapes[s][0], large_shapes[s][1], s != 1, 0, 0);
    check_all(BERTH_F64, 3, 100000, 0, 50000, 0);
}

static void the_bits_depend_on_neither_threads_nor_alignment(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(large_shapes); s++) {
        block a = random_block(BERTH_F64, large_shapes[s][0], large_shapes[s][1], false, 0);
        block moved = copy_of(a);
        for (int v = 0; v < 6; v++) {
            berth_reduction reduction = v & 1 ? BERTH_VAR : BERTH_SUM;
            kernel_call first = reduce_call(reduction, BERTH_ALL + v / 2, a, BERTH_F64);
            kernel_call second = reduce_call(reduction, first.axis, moved, BERTH_F64);
            run_reduction(&one_thread, first);
            run_reduction(&many_threads, second);
            assert_same_elements(first.out, second.out);
        }
        release_blocks();
    }
}

static void the_variance_of_a_shifted_sample_is_exact_however_it_is_folded(void **unused) {
    (void)unused;
    const double sample[] = {1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16};
    for (int v = 0; v < 16; v++) {
        bool is_row = v & 1;
        block a = block_of(BERTH_F64, is_row ? 1 : 4, is_row ? 4 : 1, sample);
        berth_axis along = is_row ? BERTH_EACH_ROW : BERTH_EACH_COL;
        kernel_call call = reduce_call(BERTH_VAR, v & 2 ? BERTH_ALL : along, a, BERTH_F64);
        run_folded(call, 1 + v / 4);
        assert_near(get(call.out, 0, 0), 30, 0);
        release_blocks();
    }
}

static void a_variance_survives_an_outlier_and_is_zero_for_equal_elements(void **unused) {
    (void)unused;
    for (int v = 0; v < 4; v++) {
        block a = random_block(BERTH_F64, v & 1 ? 2 : 70001, v & 1 ? 70001 : 2, false, 0);
        berth_axis along = v & 1 ? BERTH_EACH_ROW : BERTH_EACH_COL;
        kernel_call call = reduce_call(BERTH_VAR, v & 2 ? BERTH_ALL : along, a, BERTH_F64);
        set(a, 0, 0, 1e12);
        run_reduction(&many_threads, call);
        long double wanted = reference(BERTH_VAR, part_for(call.axis, a, 0, 0));
        assert_near(get(call.out, 0, 0), wanted, 1e-13L * wanted);
        fill(a, 0.1);
        run_reduction(&many_threads, call);
        assert_near(get(call.out, 0, 0), 0, 0);
        release_blocks();
    }
}

static void a_mean_of_finite_elements_is_finite_wherever_its_sum_overflows(void **unused) {
    (void)unused;
    const int64_t shapes[][2] = {{3, 5}, {45, 37}, {6, 9001}, {9001, 6}};
    for (int v = 0; v < 6 * COUNT_OF(shapes); v++) {
        block a = random_block(BERTH_F64, shapes[v / 6][0], shapes[v / 6][1], false, 1);
        for (int64_t j = 0; j < a.cols; j++)
            for (int64_t i = 0; i < a.rows; i++)
                set(a, i, j, (2 + get(a, i, j)) * (i % 3 == 1 ? 1 : j % 4 == 1 ? 1e305 : 5e307));
        kernel_call call = reduce_call(BERTH_MEAN, BERTH_ALL + v % 3, a, BERTH_F64);
        run_folded(call, v & 1 ? 20 : INT32_MAX);
        assert_reduced(&call);
        release_blocks();
    }
}

static void float32_is_summed_in_double(void **unused) {
    (void)unused;
    for (berth_axis axis = BERTH_ALL; axis <= BERTH_EACH_COL; axis++) {
        block a = random_block(BERTH_F32, 101, 101, false, 0);
        fill(a, 1);
        set(a, 0, 0, 0x1p30);
        kernel_call call = reduce_call(BERTH_SUM, axis, a, BERTH_F64);
        run_reduction(&one_thread, call);
        assert_near(get(call.out, 0, 0), 0x1p30 + (axis == BERTH_ALL ? 101 * 101 - 1 : 100), 0);
        release_blocks();
    }
}

/* The kernel uses these loops only on processors that have no better ones. */
static void check_portable_loops(berth_reduction reduction, block a, double tolerance) {
    const tally_kind kinds[] = {TALLY_SUM,  TALLY_SQUARES, TALLY_MIN,    TALLY_MAX,
                                TALLY_MEAN, TALLY_MOMENTS, TALLY_PRODUCT};
    strip s;
    row_tallies job = {kinds[reduction - BERTH_SUM], strided_of(&a), a.rows, a.cols,
                       .tallies = s.numbers};
    (a.transposed ? portable_loops.tally_along : portable_loops.tally_abreast)(&job);
    portable_loops.conclude(job.kind, &s, a.rows, (double)(a.cols - (reduction == BERTH_VAR)));
    for (int64_t i = 0; i < a.rows; i++)
        assert_near(s.numbers[i], reference(reduction, block_part(a, i, 0, 1, a.cols)), tolerance);
    release_blocks();
}

static void the_portable_loops_match_plain_loops(void **unused) {
    (void)unused;
    for (berth_reduction reduction = BERTH_SUM; reduction <= BERTH_PROD; reduction++)
        for (int v = 0; v < 4; v++)
            check_portable_loops(reduction, random_block(dtypes[v & 1], 7, 43, v & 2, 1), 1e-13);
}

static void the_portable_loops_keep_digits_and_range(void **unused) {
    (void)unused;
    enum { ROWS = 3, COLS = 1027 };
    for (int v = 0; v < 6; v++) {
        berth_reduction reduction = BERTH_MEAN + v / 2;
        block a = random_block(BERTH_F64, ROWS, COLS, v & 1, 1);
        for (int i = 0; i < ROWS * COLS; i++) {
            int row = i % ROWS, col = i / ROWS;
            double x = (double)get(a, row, col);
            if (reduction == BERTH_MEAN) x = 1e308 + 1e307 * x;
            if (reduction == BERTH_VAR) x += 1e9;
            /* Only the middle row has factors so far out that they need their scales. */
            if (reduction == BERTH_PROD)
                x = ldexp(-1 + x / 256,
                          row == 1 && col < 24 ? (col < 12 ? -1020 : 1020) : col % 3 * 9 - 9);
            set(a, row, col, x);
        }
        check_portable_loops(reduction, a, reduction == BERTH_MEAN ? 1e295 : 1e-13);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_reductions_match_plain_loops_whole_and_folded),
        cmocka_unit_test(nan_and_infinity_reach_the_results_they_are_part_of),
        cmocka_unit_test(a_minimum_or_maximum_is_the_very_nan_that_it_met),
        cmocka_unit_test(reductions_in_many_pieces_match_plain_loops),
        cmocka_unit_test(the_bits_depend_on_neither_threads_nor_alignment),
        cmocka_unit_test(the_variance_of_a_shifted_sample_is_exact_however_it_is_folded),
        cmocka_unit_test(a_variance_survives_an_outlier_and_is_zero_for_equal_elements),
        cmocka_unit_test(a_mean_of_finite_elements_is_finite_wherever_its_sum_overflows),
        cmocka_unit_test(float32_is_summed_in_double),
        cmocka_unit_test(the_portable_loops_match_plain_loops),
        cmocka_unit_test(the_portable_loops_keep_digits_and_range),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
