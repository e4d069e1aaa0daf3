/* Data operations that are larger than their GPU. */
#include "data/exact.h"

enum { ROWS = 1500, COLS = 200, COUNT = ROWS * COLS };

static const kind doubles = {BERTH_F64, BERTH_ROW_MAJOR};

/* COUNT - 1 down to 0, or else up. */
static long double *counting(bool descends) {
    long double *values = new_values(COUNT);
    for (int i = 0; i < COUNT; i++) values[i] = descends ? COUNT - 1 - i : i;
    return values;
}

static void a_sort_of_all_positions_goes_to_the_cpu_unless_it_is_forced(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 MEMORY_LIMIT=%d POLICY=budget", LIMIT_BYTES);
    long double *down = counting(true), *up = counting(false);
    berth_matrix *a = exact_matrix(runtime, doubles, ROWS, COLS, down);
    berth_matrix *out = exact_matrix(runtime, doubles, ROWS, COLS, NULL);
    berth_status status = berth_sort(out, NULL, BERTH_ALL, a, BERTH_FORCE_GPU);
    assert_error(status == BERTH_OK ? berth_matrix_wait(out, -1) : status, BERTH_ERR_NO_MEMORY,
                 "split");
    assert_ok(berth_sort(out, NULL, BERTH_ALL, a, BERTH_AUTO));
    assert_exactly(out, up);
    assert_int_equal(read_counter(runtime, "ops_gpu"), 0);
    destroy_matrices(a, out);
    assert_ok(berth_runtime_destroy(runtime));
    free(down), free(up);
}

/* Each step works on what the last has left in bands, and each is split once. */
static void a_chain_of_calls_along_rows_is_split_over_two_contexts(void **state) {
    (void)state;
    berth_runtime *runtime =
        make_runtime("%s MEMORY_LIMIT=%d FORCE=gpu", two_contexts_setting(), LIMIT_BYTES);
    long double *down = counting(true), backwards[COLS], *expected = new_values(COUNT);
    for (int col = 0; col < COLS; col++) backwards[col] = COLS - 1 - col;
    for (int i = 0; i < COUNT; i++) expected[i] = (i % COLS ? expected[i - 1] : 0) + down[i];
    berth_matrix *a = exact_matrix(runtime, doubles, ROWS, COLS, down);
    berth_matrix *out = exact_matrix(runtime, doubles, ROWS, COLS, NULL);
    berth_matrix *order = exact_matrix(runtime, indices_like(doubles), 1, COLS, backwards);
    berth_matrix *last = exact_matrix(runtime, indices_like(doubles), ROWS, 1, NULL);
    assert_ok(berth_sort(a, NULL, BERTH_EACH_ROW, a, BERTH_AUTO));
    assert_ok(berth_take(out, BERTH_EACH_COL, order, a, BERTH_AUTO));
    assert_ok(berth_scan(out, BERTH_SUM, BERTH_EACH_ROW, out, BERTH_AUTO));
    assert_ok(berth_arg_reduce(last, BERTH_MAX, BERTH_EACH_ROW, a, BERTH_AUTO));
    assert_exactly(out, expected);
    for (int row = 0; row < ROWS; row++) expected[row] = COLS - 1;
    assert_exactly(last, expected);
    assert_int_equal(read_counter(runtime, "ops_split"), 4);
    assert_int_equal(read_counter(runtime, "ops_cpu") + read_counter(runtime, "fallbacks"), 0);
    assert_in_range(read_counter(runtime, "peak_device_bytes"), 1, LIMIT_BYTES);
    destroy_matrices(a, out, order, last);
    assert_ok(berth_runtime_destroy(runtime));
    free(down), free(expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sort_of_all_positions_goes_to_the_cpu_unless_it_is_forced),
        cmocka_unit_test(a_chain_of_calls_along_rows_is_split_over_two_contexts),
    };
    return run_on_backend(tests);
}
