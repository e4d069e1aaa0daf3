/* Programs that other libraries' fusion has got wrong, and the memory that fusion saves. */
#include <math.h>

#include "fuse/compiler.h"

enum { SIDE = 100 }; /* too large for the short cut */

static berth_runtime *runtime;

static int open_runtime(void **state) {
    (void)state;
    runtime = make_runtime("%s", one_place());
    return 0;
}

static int close_runtime(void **state) {
    (void)state;
    return berth_runtime_destroy(runtime);
}

static berth_matrix *combined(berth_matrix *a, berth_operator op, berth_matrix *b) {
    berth_matrix_info like = describe_matrix(a);
    berth_matrix *out = make_matrix(runtime, like.dtype, like.layout, like.rows, like.cols, NULL);
    assert_ok(berth_binary(out, a, op, b, BERTH_AUTO));
    return out;
}

static berth_matrix *cancelled(berth_matrix *x) {
    berth_matrix *plus = computed(runtime, x, BERTH_MUL, 12345.678);
    berth_matrix *minus = computed(runtime, x, BERTH_MUL, -12345.678);
    berth_matrix *sum = combined(plus, BERTH_ADD, minus);
    destroy_matrices(plus, minus);
    return sum;
}

static berth_matrix *masked(berth_matrix *x) {
    berth_matrix *mask = computed(runtime, x, BERTH_GT, 0), *out = combined(mask, BERTH_MUL, x);
    destroy_matrices(mask);
    return out;
}

/* Checks an expression of x as one pass. On a real GPU it does so again once that is compiled. */
static void assert_expression_gives(berth_matrix *(*expression)(berth_matrix *), berth_matrix *x,
                                    double value) {
    double *expected = allocate_zeroed((int64_t)SIDE * SIDE, sizeof *expected);
    for (int i = 0; i < SIDE * SIDE; i++) expected[i] = value;
    for (int round = 0; round < 1 + backend_is("cuda"); round++) {
        for (int i = 0; i < round * 10000; i++) {
            berth_matrix *out = expression(x);
            decision_of(out);
            destroy_matrices(out);
        }
        if (round) settled_compilations(runtime);
        gathering batch = {.runtime = runtime};
        for (bool was_one = false; !was_one;) {
            begin_batch(&batch);
            berth_matrix *out = expression(x);
            was_one = end_batch(&batch);
            assert_matrix(out, expected, 0);
            destroy_matrices(out);
        }
        assert_true(fused_in(&batch) > 0);
    }
    free(expected);
}

static void large_products_that_cancel_give_exactly_zero(void **state) {
    (void)state;
    for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++) {
        berth_matrix *x = make_matrix(runtime, dtype, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
        fill_random(x, &(generator){1}, 1e10, 1e20);
        assert_expression_gives(cancelled, x, 0);
        destroy_matrices(x);
    }
}

static void a_comparisons_zero_times_nan_is_nan(void **state) {
    (void)state;
    berth_matrix *x = constant_matrix(runtime, SIDE, SIDE, NAN);
    assert_expression_gives(masked, x, NAN);
    destroy_matrices(x);
}

/* Way 0 adds a view of a, way 1 a transposed copy, and way 2 a view of a multiple. */
static void add_own_transpose(berth_matrix *a, int way) {
    berth_matrix *source = way == 2 ? computed(runtime, a, BERTH_MUL, 1) : NULL, *turned;
    if (way == 1)
        assert_ok(berth_transpose(turned = blank_matrix(runtime, SIDE, SIDE), a, BERTH_AUTO));
    else
        assert_ok(berth_matrix_view_transposed(source ? source : a, &turned));
    berth_matrix *same = computed(runtime, turned, BERTH_ADD, 0);
    assert_ok(berth_binary(a, a, BERTH_ADD, same, BERTH_AUTO));
    destroy_matrices(source, turned, same);
}

static void a_plus_its_transpose_written_over_a_is_the_answer_out_of_place(void **state) {
    (void)state;
    static double values[SIDE][SIDE], expected[SIDE][SIDE];
    for (int row = 0; row < SIDE; row++) {
        for (int col = 0; col < SIDE; col++) {
            values[row][col] = row * SIDE + col;
            expected[row][col] = (row + col) * (SIDE + 1);
        }
    }
    for (int variety = 0; variety < 6; variety++) {
        berth_layout layout = variety % 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
        gathering batch = {.runtime = runtime};
        for (bool was_one = false; !was_one;) {
            berth_matrix *a = make_matrix(runtime, BERTH_F64, layout, SIDE, SIDE, values[0]);
            begin_batch(&batch);
            add_own_transpose(a, variety / 2);
            was_one = end_batch(&batch);
            assert_matrix(a, expected[0], 0);
            destroy_matrices(a);
        }
    }
}

static void fused_readers_see_an_input_as_it_was_at_their_calls(void **state) {
    (void)state;
    for (int acquires = 0; acquires < 2; acquires++) {
        gathering batch = {.runtime = runtime};
        for (bool was_one = false; !was_one;) {
            berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
            begin_batch(&batch);
            berth_matrix *old = consumed(runtime, computed(runtime, a, BERTH_ADD, 1), BERTH_MUL, 2);
            if (acquires)
                fill_constant(a, 10);
            else
                assert_ok(berth_fill(a, 10, BERTH_AUTO));
            berth_matrix *sum = combined(old, BERTH_ADD, a);
            destroy_matrices(old);
            was_one = end_batch(&batch) || acquires;
            assert_true(holds_constant(sum, 14) && holds_constant(a, 10));
            destroy_matrices(a, sum);
        }
    }
}

/* Gives NULL if a call fails. */
static void *add_one_again_and_again(void *argument) {
    berth_matrix **last = argument;
    berth_status status = BERTH_OK;
    for (int i = 0; i < 100000 && status == BERTH_OK; i++) {
        berth_matrix *next = NULL;
        status = berth_matrix_create(runtime, BERTH_F32, BERTH_COL_MAJOR, 2048, 1, &next);
        if (status == BERTH_OK) status = berth_binary_scalar(next, *last, BERTH_ADD, 1, BERTH_AUTO);
        berth_matrix_destroy(*last);
        *last = next;
    }
    return status == BERTH_OK ? argument : NULL;
}

/* Its matrices would take 800 MB in all, and its tasks 200 MB. */
static void a_hundred_thousand_chained_calls_take_bounded_memory_and_stack(void **state) {
    (void)state;
    berth_matrix *last = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, 2048, 1, NULL);
    assert_ok(berth_fill(last, 0, BERTH_AUTO));
    assert_ok(berth_runtime_wait(runtime));
    uint64_t heap_before = heap_bytes();
    pthread_attr_t small_stack;
    pthread_t thread;
    void *ended = NULL;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, under_thread_sanitizer() ? 2 * MIB : 512 * KIB);
    assert_int_equal(pthread_create(&thread, &small_stack, add_one_again_and_again, (void *)&last),
                     0);
    assert_int_equal(pthread_join(thread, &ended), 0);
    pthread_attr_destroy(&small_stack);
    assert_non_null(ended);
    assert_true(heap_bytes() < heap_before + 80 * MIB);
    assert_close(read_element(last, 2047, 0), 100000, 0);
    assert_true(settled_counter(runtime, "ops_fused") > 0);
    assert_true(read_counter(runtime, "peak_device_bytes") < 80 * MIB);
    destroy_matrices(last);
}

enum { ROWS = 20000, COLS = 100 };

static berth_matrix *reduced(berth_matrix *a, berth_reduction reduction, berth_axis axis) {
    berth_matrix *out = blank_matrix(runtime, axis == BERTH_EACH_ROW ? ROWS : 1, 1);
    assert_ok(berth_reduce(out, reduction, axis, a, BERTH_AUTO));
    return out;
}

static berth_matrix *chain_into_a_sum(berth_matrix *x) {
    berth_matrix *t = consumed(runtime, computed(runtime, x, BERTH_MUL, 3), BERTH_SUB, 1);
    berth_matrix *u = consumed(runtime, combined(t, BERTH_MUL, x), BERTH_DIV, 2 * COLS);
    berth_matrix *sum = reduced(u, BERTH_SUM, BERTH_ALL);
    destroy_matrices(t, u);
    return sum;
}

static berth_matrix *sum_of_a_softmax(berth_matrix *x) {
    berth_matrix *largest = reduced(x, BERTH_MAX, BERTH_EACH_ROW);
    berth_matrix *shifted = combined(x, BERTH_SUB, largest), *e = blank_matrix(runtime, ROWS, COLS);
    assert_ok(berth_unary(e, BERTH_EXP, shifted, BERTH_AUTO));
    berth_matrix *totals = reduced(e, BERTH_SUM, BERTH_EACH_ROW);
    berth_matrix *shares = combined(e, BERTH_DIV, totals);
    berth_matrix *sum = reduced(shares, BERTH_SUM, BERTH_ALL);
    destroy_matrices(largest, shifted, e, totals, shares);
    return sum;
}

/* A peak cannot be reset, so each try has a runtime of its own. */
static void assert_only_x_is_stored(berth_matrix *(*expression)(berth_matrix *)) {
    if (backend_is("none")) skip();
    gathering batch = {.runtime = NULL};
    uint64_t x_bytes = sizeof(double) * ROWS * COLS, peak_bytes = 0;
    for (bool was_one = false; !was_one;) {
        assert_ok(berth_runtime_destroy(runtime));
        batch.runtime = runtime = make_runtime("%s", one_place());
        berth_matrix *x = constant_matrix(runtime, ROWS, COLS, 1);
        assert_ok(berth_matrix_prefetch(x, BERTH_AUTO));
        begin_batch(&batch);
        berth_matrix *sum = expression(x);
        was_one = end_batch(&batch);
        assert_close(read_element(sum, 0, 0), ROWS, 1e-6);
        peak_bytes = read_counter(runtime, "peak_device_bytes");
        destroy_matrices(x, sum);
    }
    assert_in_range(peak_bytes, x_bytes, x_bytes + x_bytes / 10);
}

static void a_chain_into_a_reduction_takes_little_more_device_memory_than_x(void **state) {
    (void)state;
    assert_only_x_is_stored(chain_into_a_sum);
}

static void a_softmax_stores_no_matrix(void **state) {
    (void)state;
    assert_only_x_is_stored(sum_of_a_softmax);
}

/* A pause may still cut one, so it is tried until none has. */
static void a_full_batch_closes_between_two_chains(void **state) {
    (void)state;
    enum { CHAINS = 90, CALLS = 3, MOST_TRIES = 500 };
    berth_matrix *x = constant_matrix(runtime, SIDE, SIDE, 1), *sums[CHAINS];
    uint64_t fused = 0;
    for (int tries = 0; tries < MOST_TRIES && fused != (uint64_t)CHAINS * (CALLS - 1); tries++) {
        uint64_t before = settled_counter(runtime, "ops_fused");
        for (int i = 0; i < CHAINS; i++) {
            berth_matrix *t = consumed(runtime, computed(runtime, x, BERTH_MUL, i), BERTH_ADD, 1);
            sums[i] = reduced(t, BERTH_SUM, BERTH_ALL);
            destroy_matrices(t);
        }
        fused = settled_counter(runtime, "ops_fused") - before;
        assert_close(read_element(sums[CHAINS - 1], 0, 0), CHAINS * SIDE * SIDE, 0);
        destroy_matrix_list(sums, CHAINS);
    }
    assert_int_equal(fused, CHAINS * (CALLS - 1));
    destroy_matrices(x);
}

#define runtime_test(name) cmocka_unit_test_setup_teardown(name, open_runtime, close_runtime)

int main(void) {
    const struct CMUnitTest tests[] = {
        runtime_test(large_products_that_cancel_give_exactly_zero),
        runtime_test(a_comparisons_zero_times_nan_is_nan),
        runtime_test(a_plus_its_transpose_written_over_a_is_the_answer_out_of_place),
        runtime_test(fused_readers_see_an_input_as_it_was_at_their_calls),
        runtime_test(a_hundred_thousand_chained_calls_take_bounded_memory_and_stack),
        runtime_test(a_chain_into_a_reduction_takes_little_more_device_memory_than_x),
        runtime_test(a_softmax_stores_no_matrix),
        runtime_test(a_full_batch_closes_between_two_chains),
    };
    return run_on_backend(tests);
}
