/* Leases: who gets one, when, and what returning it leaves behind. */
#include <sched.h>

#include "runtime/harness/harness.h"

enum { SHORT_WAIT_MS = 20 };

/* A lease that another thread takes and returns at once. */
typedef struct request {
    berth_pool *pool;
    uint64_t bytes;
    int64_t timeout_ms;
    berth_flags flags;
    int ticket; /* where it came among all requests that were granted */
} request;

static berth_status take_and_return(void *argument) {
    static atomic_int tickets;
    request *wanted = argument;
    berth_lease *lease = NULL;
    berth_status status =
        berth_lease_acquire(wanted->pool, wanted->bytes, wanted->timeout_ms, wanted->flags, &lease);
    if (status != BERTH_OK) return status;
    wanted->ticket = tickets++;
    return berth_lease_release(lease);
}

static berth_status try_aside(berth_pool *pool, uint64_t bytes, int64_t timeout_ms,
                              berth_flags flags) {
    return call_aside(take_and_return, &(request){pool, bytes, timeout_ms, flags, 0});
}

static berth_pool *pool_with_lanes(int lanes) {
    return pool_from(with_recorded_log(make_config("MAX_GPUS=1 MEMORY_LIMIT=8M LANES=%d", lanes)));
}

static void return_and_destroy(berth_pool *pool, berth_lease *lease) {
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void a_lease_times_out_when_all_lanes_are_taken(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(1);
    berth_lease *held = take_lease(pool, 0, BERTH_AUTO);
    assert_int_equal(try_aside(pool, 0, 0, BERTH_AUTO), BERTH_ERR_TIMEOUT);
    assert_int_equal(try_aside(pool, 0, SHORT_WAIT_MS, BERTH_AUTO), BERTH_ERR_TIMEOUT);
    assert_ok(berth_lease_release(held));
    assert_ok(try_aside(pool, 0, 0, BERTH_AUTO));
    assert_ok(berth_pool_destroy(pool));
}

static void a_lane_and_its_memory_are_granted_together_or_not_at_all(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(2);
    berth_lease *held = take_lease(pool, 6 * MIB, BERTH_AUTO), *refused = NULL;
    assert_int_equal(try_aside(pool, 2 * MIB + 1, SHORT_WAIT_MS, BERTH_AUTO), BERTH_ERR_TIMEOUT);
    assert_ok(try_aside(pool, 2 * MIB, 0, BERTH_AUTO));
    assert_ok(berth_lease_release(held));
    assert_error(berth_lease_acquire(pool, 8 * MIB + 1, -1, BERTH_AUTO, &refused),
                 BERTH_ERR_NO_MEMORY, "");
    assert_error(berth_lease_acquire(pool, UINT64_MAX, -1, BERTH_AUTO, &refused),
                 BERTH_ERR_NO_MEMORY, "");
    return_and_destroy(pool, take_lease(pool, 8 * MIB, BERTH_AUTO));
}

static void waiters_are_served_in_the_order_they_came(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(1);
    berth_lease *held = take_lease(pool, 0, BERTH_AUTO);
    request requests[5];
    aside waiters[COUNT_OF(requests)];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] = (request){.pool = pool, .timeout_ms = -1};
        aside_start(&waiters[i], take_and_return, &requests[i]);
        assert_true(aside_blocks(&waiters[i]));
    }
    assert_ok(berth_lease_release(held));
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_ok(aside_finish(&waiters[i]));
        assert_int_equal(requests[i].ticket, requests[0].ticket + i);
    }
    assert_ok(berth_pool_destroy(pool));
}

static void a_small_request_does_not_overtake_a_large_one(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(3);
    berth_lease *held = take_lease(pool, 4 * MIB, BERTH_AUTO);
    request large = {.pool = pool, .bytes = 8 * MIB, .timeout_ms = -1};
    aside waiter;
    aside_start(&waiter, take_and_return, &large);
    assert_true(aside_blocks(&waiter));
    assert_int_equal(try_aside(pool, MIB, SHORT_WAIT_MS, BERTH_AUTO), BERTH_ERR_TIMEOUT);
    assert_ok(berth_lease_release(held));
    assert_ok(aside_finish(&waiter));
    assert_ok(berth_pool_destroy(pool));
}

static void a_waiter_that_gives_up_lets_the_next_one_in(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(3);
    berth_lease *held = take_lease(pool, 4 * MIB, BERTH_AUTO);
    request large = {.pool = pool, .bytes = 8 * MIB, .timeout_ms = 200};
    aside waiter;
    aside_start(&waiter, take_and_return, &large);
    aside_blocks(&waiter);
    assert_ok(try_aside(pool, MIB, -1, BERTH_AUTO));
    assert_int_equal(aside_finish(&waiter), BERTH_ERR_TIMEOUT);
    return_and_destroy(pool, held);
}

static void an_exclusive_lease_shares_its_context_with_no_other(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(2);
    berth_lease *held = take_lease(pool, 0, BERTH_EXCLUSIVE);
    assert_int_equal(try_aside(pool, 0, SHORT_WAIT_MS, BERTH_AUTO), BERTH_ERR_TIMEOUT);
    assert_ok(berth_lease_release(held));
    held = take_lease(pool, 0, BERTH_AUTO);
    assert_int_equal(try_aside(pool, 0, SHORT_WAIT_MS, BERTH_EXCLUSIVE), BERTH_ERR_TIMEOUT);
    assert_ok(try_aside(pool, 0, 0, BERTH_AUTO));
    return_and_destroy(pool, held);
}

static void a_second_lease_is_granted_or_refused_at_once(void **state) {
    (void)state;
    const int64_t an_hour_ms = 3600000;
    berth_pool *pool = pool_with_lanes(2);
    berth_lease *first = take_lease(pool, 0, BERTH_AUTO), *third = NULL;
    berth_lease *second = take_lease(pool, 0, BERTH_AUTO);
    assert_error(berth_lease_acquire(pool, 0, -1, BERTH_AUTO, &third), BERTH_ERR_DEADLOCK, "");
    assert_error(berth_lease_acquire(pool, 0, an_hour_ms, BERTH_AUTO, &third), BERTH_ERR_TIMEOUT,
                 "");
    assert_ok(berth_lease_release(first));
    return_and_destroy(pool, second);
}

static void a_returned_lease_is_refused_everywhere(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(1);
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    void *device = NULL;
    assert_error(berth_pool_destroy(pool), BERTH_ERR_BUSY, "lease");
    assert_ok(berth_lease_release(lease));
    assert_error(berth_lease_release(lease), BERTH_ERR_ARGUMENT, "lease");
    assert_error(berth_lease_alloc(lease, 8, &device), BERTH_ERR_ARGUMENT, "lease");
    assert_error(berth_lease_wait(lease), BERTH_ERR_ARGUMENT, "lease");
    assert_int_equal(berth_lease_context(lease), -1);
    assert_ok(berth_pool_destroy(pool));
}

static void a_lease_goes_to_the_context_it_names_or_to_a_free_one(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("%s LANES=1", two_contexts_setting()));
    berth_lease *named = take_lease(pool, 0, BERTH_ON(1)), *refused = NULL;
    assert_int_equal(berth_lease_context(named), 1);
    assert_int_equal(try_aside(pool, 0, 0, BERTH_ON(1)), BERTH_ERR_TIMEOUT);
    assert_int_not_equal(berth_lease_acquire(pool, 0, 0, BERTH_ON(2), &refused), BERTH_OK);
    berth_lease *any = take_lease(pool, 0, BERTH_AUTO);
    assert_int_equal(berth_lease_context(any), 0);
    assert_ok(berth_lease_release(any));
    return_and_destroy(pool, named);
}

static void a_lease_goes_to_a_context_that_is_large_enough(void **state) {
    (void)state;
    skip_unless_sim();
    berth_pool *pool = pool_from(make_config("SIM_DEVICES=1G,8G,1G"));
    berth_lease *lease = take_lease(pool, 2 * GIB, BERTH_AUTO);
    assert_int_equal(berth_lease_context(lease), 1);
    return_and_destroy(pool, lease);
}

static void write_seven(void *arguments) { **(int **)arguments = 7; }

typedef struct reading {
    berth_pool *pool;
    int *device, value;
} reading;

/* Takes both lanes, and reads on the one that it took last. */
static berth_status read_on_the_other_lane(void *argument) {
    reading *self = argument;
    berth_lease *first = NULL, *second = NULL;
    berth_status status = berth_lease_acquire(self->pool, 0, 0, BERTH_AUTO, &first);
    if (status != BERTH_OK) return status;
    status = berth_lease_acquire(self->pool, 0, 0, BERTH_AUTO, &second);
    if (status == BERTH_OK)
        status = berth_lease_download(second, &self->value, self->device, sizeof(int));
    berth_lease_release(second);
    berth_lease_release(first);
    return status;
}

static void returning_never_waits_and_later_leases_run_after_the_work(void **state) {
    (void)state;
    skip_unless_sim();
    berth_pool *pool = pool_with_lanes(2);
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    reading later = {.pool = pool, .device = lease_memory(lease, sizeof(int))};
    static blocker stream;
    block_stream(&stream, lease);
    assert_ok(berth_lease_simulate(lease, write_seven, &later.device, sizeof(int *)));
    assert_ok(berth_lease_release(lease));
    aside reader;
    aside_start(&reader, read_on_the_other_lane, &later);
    aside_blocks(&reader);
    blocker_open(&stream);
    assert_ok(aside_finish(&reader));
    assert_int_equal(later.value, 7);
    assert_ok(berth_pool_destroy(pool));
}

static berth_status take_and_die(void *pool) {
    berth_lease *lease = NULL;
    return berth_lease_acquire(pool, 8 * MIB, -1, BERTH_EXCLUSIVE, &lease);
}

static void the_lease_of_a_dead_thread_is_reclaimed_and_logged(void **state) {
    (void)state;
    berth_pool *pool = pool_with_lanes(1);
    assert_ok(call_aside(take_and_die, pool));
    assert_ok(try_aside(pool, 8 * MIB, -1, BERTH_AUTO));
    assert_int_equal(warnings_with("lease"), 1);
    assert_ok(berth_pool_destroy(pool));
}

static void short_lived_threads_leave_nothing_behind(void **state) {
    (void)state;
    /* The CUDA runtime takes long to meet each new thread. */
    const int thread_count = backend_is("sim") ? 10000 : 1000;
    berth_pool *pool = pool_with_lanes(2);
    for (int i = 0; i < 100; i++) assert_ok(try_aside(pool, MIB, -1, BERTH_AUTO));
    uint64_t heap_before = heap_bytes();
    for (int i = 0; i < thread_count; i++) assert_ok(try_aside(pool, MIB, -1, BERTH_AUTO));
    assert_in_range(heap_bytes(), 0, heap_before + 64 * KIB);
    assert_int_equal(warnings_with(""), 0);
    return_and_destroy(pool, take_lease(pool, 8 * MIB, BERTH_EXCLUSIVE));
}

typedef struct crowd {
    berth_pool *pool;
    atomic_int seats_taken; /* an exclusive lease takes them all */
} crowd;

enum { CROWD_LANES = 3 };

static berth_status jostle(void *argument) {
    crowd *self = argument;
    berth_status status = BERTH_OK;
    for (int round = 0; round < 500 && status == BERTH_OK; round++) {
        bool exclusive = round % 7 == 0;
        int seats = exclusive ? CROWD_LANES : 1;
        berth_lease *lease = NULL;
        status = berth_lease_acquire(self->pool, (uint64_t)(round % 5) * MIB, -1,
                                     exclusive ? BERTH_EXCLUSIVE : BERTH_AUTO, &lease);
        if (status != BERTH_OK) break;
        bool overfull = atomic_fetch_add(&self->seats_taken, seats) + seats > CROWD_LANES;
        if (round % 16 == 0) sched_yield();
        self->seats_taken -= seats;
        status = berth_lease_release(lease);
        if (overfull) status = BERTH_ERR_BUSY;
    }
    return status;
}

static void a_crowd_never_holds_more_leases_than_there_are_lanes(void **state) {
    (void)state;
    crowd shared = {.pool = pool_with_lanes(CROWD_LANES)};
    aside threads[12];
    for (size_t i = 0; i < COUNT_OF(threads); i++) aside_start(&threads[i], jostle, &shared);
    for (size_t i = 0; i < COUNT_OF(threads); i++) assert_ok(aside_finish(&threads[i]));
    assert_ok(berth_pool_destroy(shared.pool));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lease_times_out_when_all_lanes_are_taken),
        cmocka_unit_test(a_lane_and_its_memory_are_granted_together_or_not_at_all),
        cmocka_unit_test(waiters_are_served_in_the_order_they_came),
        cmocka_unit_test(a_small_request_does_not_overtake_a_large_one),
        cmocka_unit_test(a_waiter_that_gives_up_lets_the_next_one_in),
        cmocka_unit_test(an_exclusive_lease_shares_its_context_with_no_other),
        cmocka_unit_test(a_second_lease_is_granted_or_refused_at_once),
        cmocka_unit_test(a_returned_lease_is_refused_everywhere),
        cmocka_unit_test(a_lease_goes_to_the_context_it_names_or_to_a_free_one),
        cmocka_unit_test(a_lease_goes_to_a_context_that_is_large_enough),
        cmocka_unit_test(returning_never_waits_and_later_leases_run_after_the_work),
        cmocka_unit_test(the_lease_of_a_dead_thread_is_reclaimed_and_logged),
        cmocka_unit_test(short_lived_threads_leave_nothing_behind),
        cmocka_unit_test(a_crowd_never_holds_more_leases_than_there_are_lanes),
    };
    return run_on_backend(tests);
}
