/* Device memory under a lease: the cache, the limit, and reuse in stream order. */
#include "runtime/harness/harness.h"

static berth_pool *pool_of(const char *limit) {
    return pool_from(make_config("MAX_GPUS=1 LANES=2 MEMORY_LIMIT=%s", limit));
}

static void finish(berth_pool *pool, berth_lease *lease) {
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void freed_memory_is_cached_reused_and_given_back_by_trim(void **state) {
    (void)state;
    berth_pool *pool = pool_of("64M");
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    void *first = lease_memory(lease, 4 * MIB), *kept = lease_memory(lease, 2 * MIB);
    assert_int_equal(describe_context(pool, 0).live_bytes, 6 * MIB);
    assert_ok(berth_lease_free(lease, first));
    assert_int_equal(describe_context(pool, 0).cached_bytes, 4 * MIB);
    assert_ptr_equal(lease_memory(lease, 4 * MIB), first);
    assert_ok(berth_lease_free(lease, first));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_trim(pool));
    assert_int_equal(describe_context(pool, 0).cached_bytes, 0);
    assert_int_equal(describe_context(pool, 0).live_bytes, 2 * MIB);
    lease = take_lease(pool, 0, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, kept));
    finish(pool, lease);
}

static void the_cache_makes_way_for_nearly_the_whole_budget(void **state) {
    (void)state;
    berth_pool *pool = pool_of("1024M");
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, lease_memory(lease, 256 * MIB)));
    lease_memory(lease, 1023 * MIB);
    berth_device_info info = describe_context(pool, 0);
    assert_in_range(info.live_bytes + info.cached_bytes, 1023 * MIB, 1024 * MIB);
    finish(pool, lease);
}

static void a_refusal_gives_requested_live_cached_and_limit(void **state) {
    (void)state;
    berth_pool *pool = pool_of("64M");
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    void *refused = NULL;
    lease_memory(lease, 40 * MIB);
    const char *parts[] = {"30", "40", "64", "live", "cached", "limit"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_error(berth_lease_alloc(lease, 30 * MIB, &refused), BERTH_ERR_NO_MEMORY, parts[i]);
    assert_error(berth_lease_alloc(lease, UINT64_MAX, &refused), BERTH_ERR_NO_MEMORY, "");
    lease_memory(lease, 24 * MIB);
    finish(pool, lease);
}

static void a_reservation_cannot_be_taken_by_another_lease(void **state) {
    (void)state;
    berth_pool *pool = pool_of("8M");
    berth_lease *owner = take_lease(pool, 6 * MIB, BERTH_AUTO);
    berth_lease *other = take_lease(pool, 0, BERTH_AUTO);
    void *refused = NULL;
    assert_error(berth_lease_alloc(other, 3 * MIB, &refused), BERTH_ERR_NO_MEMORY, "");
    lease_memory(other, 2 * MIB);
    lease_memory(owner, 6 * MIB);
    assert_ok(berth_lease_release(other));
    finish(pool, owner);
}

static void only_live_memory_of_the_context_can_be_freed(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("%s LANES=1", two_contexts_setting()));
    berth_lease *here = take_lease(pool, 0, BERTH_ON(0)), *there = take_lease(pool, 0, BERTH_ON(1));
    char *device = lease_memory(here, KIB);
    assert_error(berth_lease_free(there, device), BERTH_ERR_ARGUMENT, "");
    assert_error(berth_lease_free(here, device + 256), BERTH_ERR_ARGUMENT, "");
    assert_ok(berth_lease_free(here, device));
    assert_error(berth_lease_free(here, device), BERTH_ERR_ARGUMENT, "");
    assert_ok(berth_lease_release(there));
    finish(pool, here);
}

static void random_sizes_are_aligned_never_overlap_and_keep_the_limit(void **state) {
    (void)state;
    enum { LIVE = 16, LARGEST = 60000 }; /* together just under the limit */
    berth_pool *pool = pool_of("1M");
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    uintptr_t starts[LIVE] = {0}, ends[LIVE] = {0};
    void *blocks[LIVE] = {0};
    generator random = {1};
    for (int step = 0; step < 1000; step++) {
        int64_t at = random_below(&random, LIVE), bytes = 1 + random_below(&random, LARGEST);
        if (blocks[at]) assert_ok(berth_lease_free(lease, blocks[at]));
        blocks[at] = lease_memory(lease, bytes);
        starts[at] = (uintptr_t)blocks[at];
        ends[at] = starts[at] + bytes;
        assert_int_equal(starts[at] % 256, 0);
        for (int i = 0; i < LIVE; i++)
            assert_true(i == at || ends[i] <= starts[at] || ends[at] <= starts[i]);
        berth_device_info info = describe_context(pool, 0);
        assert_in_range(info.live_bytes + info.cached_bytes, bytes, MIB);
    }
    finish(pool, lease);
}

typedef struct contest {
    berth_pool *pool;
    pthread_barrier_t both;
    atomic_int winners;
} contest;

static berth_status grab_the_last_bytes(void *argument) {
    contest *self = argument;
    berth_lease *lease = NULL;
    void *device = NULL;
    berth_status status = berth_lease_acquire(self->pool, 0, -1, BERTH_AUTO, &lease);
    pthread_barrier_wait(&self->both);
    bool won = status == BERTH_OK && berth_lease_alloc(lease, 5 * MIB, &device) == BERTH_OK;
    self->winners += won;
    pthread_barrier_wait(&self->both);
    if (won) status = berth_lease_free(lease, device);
    return status == BERTH_OK ? berth_lease_release(lease) : status;
}

static void two_threads_never_both_get_the_last_bytes(void **state) {
    (void)state;
    contest shared = {.pool = pool_of("8M")};
    assert_int_equal(pthread_barrier_init(&shared.both, NULL, 2), 0);
    for (int round = 1; round <= 100; round++) {
        aside rival;
        aside_start(&rival, grab_the_last_bytes, &shared);
        assert_ok(grab_the_last_bytes(&shared));
        assert_ok(aside_finish(&rival));
        assert_int_equal(shared.winners, round);
        if (round % 2) assert_ok(berth_pool_trim(shared.pool));
    }
    assert_ok(berth_pool_destroy(shared.pool));
}

static void write_one(void *arguments) { **(int **)arguments = 1; }
static void write_two(void *arguments) { **(int **)arguments = 2; }
static berth_status wait_for_lease(void *lease) { return berth_lease_wait(lease); }

static void memory_freed_on_a_busy_lane_is_reused_only_after_its_work(void **state) {
    (void)state;
    skip_unless_sim();
    berth_pool *pool = pool_of("1M");
    berth_lease *slow = take_lease(pool, 0, BERTH_AUTO), *quick = take_lease(pool, 0, BERTH_AUTO);
    int *device = lease_memory(slow, MIB), value = 0;
    static blocker stream;
    block_stream(&stream, slow);
    assert_ok(berth_lease_simulate(slow, write_one, &device, sizeof device));
    assert_ok(berth_lease_free(slow, device));
    device = lease_memory(quick, MIB);
    assert_ok(berth_lease_simulate(quick, write_two, &device, sizeof device));
    aside waiter;
    aside_start(&waiter, wait_for_lease, quick);
    aside_blocks(&waiter);
    blocker_open(&stream);
    assert_ok(aside_finish(&waiter));
    assert_ok(berth_lease_wait(slow));
    assert_ok(berth_lease_download(quick, &value, device, sizeof value));
    assert_int_equal(value, 2);
    assert_ok(berth_lease_release(quick));
    finish(pool, slow);
}

static void when_the_driver_refuses_the_cache_is_trimmed_and_it_is_asked_again(void **state) {
    (void)state;
    skip_unless_sim();
    berth_pool *pool = pool_from(make_config("SIM_DEVICES=1G SIM_FAULTS=alloc:2"));
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, lease_memory(lease, MIB)));
    lease_memory(lease, 8 * MIB);
    assert_int_equal(describe_context(pool, 0).cached_bytes, 0);
    finish(pool, lease);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freed_memory_is_cached_reused_and_given_back_by_trim),
        cmocka_unit_test(the_cache_makes_way_for_nearly_the_whole_budget),
        cmocka_unit_test(a_refusal_gives_requested_live_cached_and_limit),
        cmocka_unit_test(a_reservation_cannot_be_taken_by_another_lease),
        cmocka_unit_test(only_live_memory_of_the_context_can_be_freed),
        cmocka_unit_test(random_sizes_are_aligned_never_overlap_and_keep_the_limit),
        cmocka_unit_test(two_threads_never_both_get_the_last_bytes),
        cmocka_unit_test(memory_freed_on_a_busy_lane_is_reused_only_after_its_work),
        cmocka_unit_test(when_the_driver_refuses_the_cache_is_trimmed_and_it_is_asked_again),
    };
    return run_on_backend(tests);
}
