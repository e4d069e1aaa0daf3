/* What moves between the host and a GPU, and when: chains, small reads, eviction, prefetch, and
 * the ends of a matrix's life. */
#include "runtime/harness/harness.h"

enum { SIDE = 128 };
static const uint64_t MATRIX_BYTES = sizeof(double) * SIDE * SIDE;

static berth_runtime *roomy_runtime(void) { return make_runtime("MAX_GPUS=1 LANES=2 FORCE=gpu"); }

/* Room for three and a half matrices. */
static berth_runtime *tight_runtime(void) {
    return make_runtime("MAX_GPUS=1 LANES=2 FORCE=gpu MEMORY_LIMIT=448K");
}

/* Its only copy is on the GPU. */
static berth_matrix *made_on_gpu(berth_runtime *runtime, double value) {
    berth_matrix *matrix = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    assert_ok(berth_fill(matrix, value, BERTH_FORCE_GPU));
    assert_ok(berth_matrix_wait(matrix, -1));
    return matrix;
}

static bool on_gpu(berth_matrix *matrix) { return describe_matrix(matrix).on_contexts != 0; }

static void assert_traffic(berth_runtime *runtime, uint64_t up_bytes, uint64_t down_bytes) {
    assert_int_equal(settled_counter(runtime, "bytes_to_device"), up_bytes);
    assert_int_equal(read_counter(runtime, "bytes_to_host"), down_bytes);
}

static void a_chain_of_ten_moves_no_byte_until_the_result_is_acquired(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 POLICY=budget");
    berth_matrix *a = made_on_gpu(runtime, 1), *b = made_on_gpu(runtime, 0);
    berth_matrix *sums = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, 1, NULL);
    for (int half = 0; half < 2; half++) {
        assert_ok(berth_matmul(b, 1, a, BERTH_NO_TRANS, a, BERTH_TRANS, 0, BERTH_AUTO));
        assert_ok(berth_transpose(b, b, BERTH_AUTO));
        assert_ok(berth_reduce(sums, BERTH_MEAN, BERTH_EACH_ROW, b, BERTH_AUTO));
        assert_ok(berth_binary(b, b, BERTH_DIV, sums, BERTH_AUTO));
        assert_ok(berth_add_scaled(a, a, 2, b, BERTH_AUTO));
    }
    assert_traffic(runtime, 0, 0);
    assert_true(holds_constant(a, 5));
    assert_traffic(runtime, 0, MATRIX_BYTES);
    tear_down(runtime, a, b, sums);
}

static void an_input_goes_up_once_and_again_only_after_it_is_written(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1), *sum = made_on_gpu(runtime, 0);
    for (int i = 0; i < 3; i++) {
        assert_ok(berth_binary(sum, sum, BERTH_ADD, a, BERTH_AUTO));
        assert_true(holds_constant(a, 1));
    }
    assert_traffic(runtime, MATRIX_BYTES, 0);
    fill_constant(a, 10);
    assert_ok(berth_binary(sum, sum, BERTH_ADD, a, BERTH_AUTO));
    assert_traffic(runtime, 2 * MATRIX_BYTES, 0);
    assert_true(holds_constant(sum, 13));
    tear_down(runtime, a, sum);
}

static void contents_that_will_be_overwritten_are_not_moved(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    assert_ok(berth_fill(a, 2, BERTH_AUTO));
    fill_constant(a, 3);
    assert_true(holds_constant(a, 3));
    assert_traffic(runtime, 0, 0);
    tear_down(runtime, a);
}

static void an_element_or_a_small_view_moves_only_itself(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    berth_matrix *a = made_on_gpu(runtime, 7), *corner = NULL;
    assert_close(read_element(a, 100, 17), 7, 0);
    assert_traffic(runtime, 0, sizeof(double));
    assert_ok(berth_matrix_view(a, 5, 9, 3, 4, &corner));
    assert_true(holds_constant(corner, 7));
    assert_traffic(runtime, 0, (1 + 3 * 4) * sizeof(double));
    assert_true(holds_constant(a, 7));
    tear_down(runtime, a, corner);
}

static void eviction_takes_a_clean_copy_before_an_older_dirty_one(void **state) {
    (void)state;
    berth_runtime *runtime = tight_runtime();
    berth_matrix *old = made_on_gpu(runtime, 1), *young = made_on_gpu(runtime, 2);
    berth_matrix *clean = made_on_gpu(runtime, 3);
    assert_true(holds_constant(clean, 3));
    berth_matrix *newcomer = made_on_gpu(runtime, 4);
    assert_true(on_gpu(old) && on_gpu(young) && !on_gpu(clean));
    assert_int_equal(read_counter(runtime, "evictions"), 1);
    assert_traffic(runtime, 0, MATRIX_BYTES);
    tear_down(runtime, old, young, clean, newcomer);
}

static void eviction_writes_back_the_least_recently_used(void **state) {
    (void)state;
    berth_runtime *runtime = tight_runtime();
    berth_matrix *a = made_on_gpu(runtime, 1), *b = made_on_gpu(runtime, 2);
    berth_matrix *c = made_on_gpu(runtime, 3);
    assert_ok(berth_binary(c, c, BERTH_ADD, a, BERTH_AUTO));
    assert_ok(berth_runtime_wait(runtime));
    berth_matrix *newcomer = made_on_gpu(runtime, 4);
    assert_true(on_gpu(a) && !on_gpu(b) && on_gpu(c));
    assert_true(holds_constant(b, 2));
    assert_traffic(runtime, 0, MATRIX_BYTES);
    assert_in_range(read_counter(runtime, "peak_device_bytes"), 3 * MATRIX_BYTES, 448 * KIB);
    tear_down(runtime, a, b, c, newcomer);
}

static void a_lease_evicts_matrices_to_get_its_memory(void **state) {
    (void)state;
    berth_runtime *runtime = tight_runtime();
    berth_matrix *a = made_on_gpu(runtime, 1), *b = made_on_gpu(runtime, 2);
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 448 * KIB, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, lease_memory(lease, 448 * KIB)));
    assert_ok(berth_lease_release(lease));
    assert_true(!on_gpu(a) && !on_gpu(b) && holds_constant(a, 1) && holds_constant(b, 2));
    tear_down(runtime, a, b);
}

static void prefetch_moves_a_matrix_either_way_if_it_fits(void **state) {
    (void)state;
    berth_runtime *runtime = tight_runtime();
    berth_matrix *up = constant_matrix(runtime, SIDE, SIDE, 1), *down = made_on_gpu(runtime, 2);
    berth_matrix *large = constant_matrix(runtime, 512, 512, 3);
    assert_ok(berth_matrix_prefetch(up, BERTH_AUTO));
    assert_ok(berth_matrix_prefetch(down, BERTH_FORCE_CPU));
    assert_ok(berth_matrix_prefetch(large, BERTH_FORCE_GPU));
    assert_traffic(runtime, MATRIX_BYTES, MATRIX_BYTES);
    assert_true(on_gpu(up) && describe_matrix(up).on_host && describe_matrix(down).on_host);
    assert_true(!on_gpu(large) && holds_constant(large, 3) && holds_constant(down, 2));
    tear_down(runtime, up, down, large);
}

static berth_matrix *wrap_and_fill(berth_runtime *runtime, double *buffer, double value) {
    berth_matrix *matrix = NULL;
    assert_ok(berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 2, buffer, 3, &matrix));
    assert_ok(berth_fill(matrix, value, BERTH_AUTO));
    return matrix;
}

static void destroying_a_wrap_or_its_last_view_leaves_the_buffer_current(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    double buffer[] = {0, 0, -1, 0, 0};
    berth_matrix *wrap = wrap_and_fill(runtime, buffer, 4), *view = NULL;
    assert_ok(berth_matrix_view(wrap, 0, 1, 2, 1, &view));
    destroy_matrices(wrap);
    assert_memory_equal(buffer, ((double[]){4, 4, -1, 4, 4}), sizeof buffer);
    assert_ok(berth_fill(view, 5, BERTH_AUTO));
    destroy_matrices(view);
    assert_memory_equal(buffer, ((double[]){4, 4, -1, 5, 5}), sizeof buffer);
    assert_ok(berth_runtime_destroy(runtime));
}

static void count_call(void *calls) { ++*(atomic_int *)calls; }

static void discard_neither_waits_nor_writes_back_and_tells_when_it_is_over(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    double buffer[5] = {0};
    atomic_int calls = 0;
    berth_matrix *wrap = wrap_and_fill(runtime, buffer, 4);
    berth_matrix *copy = constant_matrix(runtime, 2, 2, 0);
    static blocker work;
    block_matrix(&work, runtime, copy, BERTH_READ);
    assert_ok(berth_unary(copy, BERTH_COPY, wrap, BERTH_AUTO));
    assert_ok(berth_matrix_discard(wrap, count_call, &calls));
    assert_int_equal(calls, 0);
    blocker_open(&work);
    assert_true(holds_constant(copy, 4));
    tear_down(runtime, copy);
    assert_int_equal(calls, 1);
    assert_close(buffer[0], 0, 0);
}

static void destroying_an_input_neither_waits_nor_stops_its_work(void **state) {
    (void)state;
    berth_runtime *runtime = roomy_runtime();
    berth_matrix *a = made_on_gpu(runtime, 2), *b = constant_matrix(runtime, SIDE, SIDE, 3);
    static blocker work;
    block_matrix(&work, runtime, b, BERTH_READ);
    assert_ok(berth_binary(b, a, BERTH_MUL, b, BERTH_AUTO));
    destroy_matrices(a);
    blocker_open(&work);
    assert_true(holds_constant(b, 6));
    destroy_matrices(b);
    assert_ok(berth_runtime_wait(runtime));
    assert_int_equal(describe_context(berth_runtime_pool(runtime), 0).live_bytes, 0);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_ten_moves_no_byte_until_the_result_is_acquired),
        cmocka_unit_test(an_input_goes_up_once_and_again_only_after_it_is_written),
        cmocka_unit_test(contents_that_will_be_overwritten_are_not_moved),
        cmocka_unit_test(an_element_or_a_small_view_moves_only_itself),
        cmocka_unit_test(eviction_takes_a_clean_copy_before_an_older_dirty_one),
        cmocka_unit_test(eviction_writes_back_the_least_recently_used),
        cmocka_unit_test(a_lease_evicts_matrices_to_get_its_memory),
        cmocka_unit_test(prefetch_moves_a_matrix_either_way_if_it_fits),
        cmocka_unit_test(destroying_a_wrap_or_its_last_view_leaves_the_buffer_current),
        cmocka_unit_test(discard_neither_waits_nor_writes_back_and_tells_when_it_is_over),
        cmocka_unit_test(destroying_an_input_neither_waits_nor_stops_its_work),
    };
    return run_on_backend(tests);
}
