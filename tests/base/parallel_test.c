/* The one parallel loop, and the team of threads behind it. */
#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/spin.h"
#include "base/thread.h"
#include "support/support.h"

enum { MAX_INDICES = 1000 };

typedef struct tally {
    atomic_int calls[MAX_INDICES];
    uint64_t thread[MAX_INDICES];
} tally;

static void count_call(void *shared, int64_t index) {
    tally *seen = shared;
    seen->calls[index]++;
    seen->thread[index] = thread_id();
}

static bool each_index_runs_once(int threads, int64_t count) {
    tally seen = {0};
    parallel_for(threads, count, count_call, &seen);
    for (int i = 0; i < MAX_INDICES; i++)
        if (seen.calls[i] != (i < count)) return false;
    return true;
}

static int distinct_threads(const tally *seen) {
    int distinct = 0;
    for (int i = 0; i < MAX_INDICES; i++) {
        int first = 0;
        while (seen->thread[first] != seen->thread[i]) first++;
        distinct += first == i;
    }
    return distinct;
}

static void every_index_runs_exactly_once(void **state) {
    (void)state;
    const int threads[] = {0, 1, 2, 7, 300};
    const int64_t counts[] = {0, 1, 2, 13, MAX_INDICES};
    for (size_t t = 0; t < COUNT_OF(threads); t++)
        for (size_t c = 0; c < COUNT_OF(counts); c++)
            assert_true(each_index_runs_once(threads[t], counts[c]));
}

static void a_loop_uses_no_more_threads_than_it_was_given(void **state) {
    (void)state;
    assert_true(each_index_runs_once(16, MAX_INDICES)); /* so that more are standing by */
    for (int threads = 1; threads <= 4; threads++) {
        tally seen = {0};
        parallel_for(threads, MAX_INDICES, count_call, &seen);
        assert_in_range(distinct_threads(&seen), 1, threads);
        if (threads == 1) assert_int_equal(seen.thread[0], thread_id());
    }
}

static void meet(void *barrier, int64_t index) {
    (void)index;
    pthread_barrier_wait(barrier);
}

static void an_idle_team_runs_indices_side_by_side(void **state) {
    (void)state;
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, 4), 0);
    parallel_for(4, 4, meet, &barrier);
    assert_int_equal(pthread_barrier_destroy(&barrier), 0);
}

/* The caller wakes only a few, and some helpers are just falling asleep. */
static void a_team_that_has_gone_to_sleep_wakes_whole(void **state) {
    (void)state;
    enum { THREADS = 16 };
    pthread_barrier_t barrier;
    assert_int_equal(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (int64_t pause_ns = 0; pause_ns <= 8 * (int64_t)SPIN_NS; pause_ns += SPIN_NS / 4) {
        sleep_ns(pause_ns);
        parallel_for(THREADS, THREADS, meet, &barrier);
    }
    assert_int_equal(pthread_barrier_destroy(&barrier), 0);
}

static void run_inner_loop(void *wrong, int64_t index) {
    if (!each_index_runs_once(4, index)) atomic_fetch_add((atomic_int *)wrong, 1);
}

static void a_loop_may_run_inside_another(void **state) {
    (void)state;
    atomic_int wrong = 0;
    parallel_for(4, 200, run_inner_loop, &wrong);
    assert_int_equal(wrong, 0);
}

static void *come_and_go(void *wrong) {
    for (int round = 0; round < 50; round++) {
        parallel_add_user();
        run_inner_loop(wrong, 100);
        parallel_remove_user();
    }
    return NULL;
}

static void loops_stay_right_while_users_come_and_go(void **state) {
    (void)state;
    parallel_remove_user(); /* so that the team ends, again and again */
    atomic_int wrong = 0;
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, come_and_go, &wrong), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
    parallel_add_user();
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_index_runs_exactly_once),
        cmocka_unit_test(a_loop_uses_no_more_threads_than_it_was_given),
        cmocka_unit_test(an_idle_team_runs_indices_side_by_side),
        cmocka_unit_test(a_team_that_has_gone_to_sleep_wakes_whole),
        cmocka_unit_test(a_loop_may_run_inside_another),
        cmocka_unit_test(loops_stay_right_while_users_come_and_go),
    };
    parallel_add_user();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    parallel_remove_user();
    return failed;
}
