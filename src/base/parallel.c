#include "base/parallel.h"

#include <stdatomic.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/thread.h"

enum {
    MAX_TEAM = 256,
    WAKES_EACH = 4 /* those who are woken wake the rest, so that no one pays for all */
};

typedef struct loop {
    parallel_body body;
    void *shared;
    int64_t count;
    atomic_int_fast64_t next_index;
    int seats;          /* how many more threads may join; the loop is listed while this is not 0 */
    atomic_int helping; /* how many have joined and not left */
    struct loop *prev, *next;
} loop;

/* `lock` guards all of this and each listed loop's seats. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t called, helper_left;
    loop *open;
    pthread_t threads[MAX_TEAM];
    int size, engaged, users; /* engaged: seats that running loops have asked for */
    int sleeping, calls;      /* a sleeper that is called counts as looking from then on */
    atomic_int looking;       /* awake, and in no loop */
    _Alignas(64) atomic_int free_seats;
    atomic_bool ending;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .called = PTHREAD_COND_INITIALIZER,
          .helper_left = PTHREAD_COND_INITIALIZER};

static void run_indices(loop *work) {
    for (int64_t index; (index = atomic_fetch_add(&work->next_index, 1)) < work->count;)
        work->body(work->shared, index);
}

static void remove_seats(loop *work, int count) {
    team.free_seats -= count;
    work->seats -= count;
    if (!work->seats) DL_DELETE(team.open, work);
}

/* Wakes sleepers only for the seats that those awake cannot fill. */
static void unlock_and_call(void) {
    int calls = (int)min_i64(min_i64(team.free_seats - team.looking, team.sleeping), WAKES_EACH);
    if (calls > 0) {
        team.sleeping -= calls;
        team.looking += calls;
        team.calls += calls;
    }
    pthread_mutex_unlock(&team.lock);
    for (int i = 0; i < calls; i++) pthread_cond_signal(&team.called);
}

/* Returns with the lock, and a loop that has a seat; NULL once the team is ending. */
static loop *await_loop(void) {
    for (int64_t end_ns = clock_ns() + SPIN_NS;;) {
        while (!team.free_seats && !team.ending && spin_before(end_ns)) continue;
        spin_to_lock(&team.lock);
        if (!team.open && clock_ns() >= end_ns) {
            team.looking--;
            team.sleeping++;
            while (!team.calls && !team.ending) pthread_cond_wait(&team.called, &team.lock);
            team.calls--;
            end_ns = clock_ns() + SPIN_NS;
        }
        if (team.ending) return NULL;
        if (team.open) return team.open;
        pthread_mutex_unlock(&team.lock);
    }
}

static void *help(void *unused) {
    for (loop *work; (work = await_loop());) {
        work->helping++;
        team.looking--;
        remove_seats(work, 1);
        unlock_and_call();
        run_indices(work);
        team.looking++;
        if (--work->helping) continue; /* `work` may be gone from here on */
        spin_to_lock(&team.lock);
        pthread_cond_broadcast(&team.helper_left);
        pthread_mutex_unlock(&team.lock);
    }
    pthread_mutex_unlock(&team.lock);
    return unused;
}

static void open_loop(loop *work, int threads) {
    spin_to_lock(&team.lock);
    team.engaged += work->seats;
    /* An upload and a download each keep their own threads; more loops than that share. */
    int64_t wanted = min_i64(min_i64(team.engaged, 2 * (int64_t)threads), MAX_TEAM);
    while (!team.ending && team.size < wanted &&
           thread_start(&team.threads[team.size], "berth-team", help, NULL) == BERTH_OK) {
        team.size++;
        team.looking++;
    }
    DL_APPEND(team.open, work);
    team.free_seats += work->seats;
    unlock_and_call();
}

static void close_loop(loop *work, int seats) {
    spin_to_lock(&team.lock);
    if (work->seats) remove_seats(work, work->seats);
    team.engaged -= seats;
    pthread_mutex_unlock(&team.lock);
    for (int64_t end_ns = clock_ns() + SPIN_NS; work->helping && spin_before(end_ns);) continue;
    if (!work->helping) return;
    pthread_mutex_lock(&team.lock);
    while (work->helping) pthread_cond_wait(&team.helper_left, &team.lock);
    pthread_mutex_unlock(&team.lock);
}

static void forget_threads(void) {
    team.size = team.sleeping = team.calls = 0;
    team.looking = 0;
    team.ending = false;
}

void parallel_for(int threads, int64_t count, parallel_body body, void *shared) {
    int seats = (int)min_i64(threads, count) - 1;
    if (seats <= 0) {
        for (int64_t index = 0; index < count; index++) body(shared, index);
        return;
    }
    loop work = {.body = body, .shared = shared, .count = count, .seats = seats};
    open_loop(&work, threads);
    run_indices(&work);
    close_loop(&work, seats);
}

void parallel_add_user(void) {
    pthread_mutex_lock(&team.lock);
    team.users++;
    pthread_mutex_unlock(&team.lock);
}

void parallel_remove_user(void) {
    pthread_mutex_lock(&team.lock);
    if (--team.users == 0 && !team.ending) {
        team.ending = true;
        pthread_cond_broadcast(&team.called);
        pthread_mutex_unlock(&team.lock);
        for (int i = 0; i < team.size; i++) pthread_join(team.threads[i], NULL);
        pthread_mutex_lock(&team.lock);
        forget_threads();
    }
    pthread_mutex_unlock(&team.lock);
}

void parallel_reset_after_fork(void) {
    pthread_mutex_init(&team.lock, NULL);
    pthread_cond_init(&team.called, NULL);
    pthread_cond_init(&team.helper_left, NULL);
    team.open = NULL;
    team.free_seats = team.engaged = 0;
    forget_threads();
}
