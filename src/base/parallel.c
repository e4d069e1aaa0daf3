#include "base/parallel.h"

#include <stdatomic.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/thread.h"

enum {
    MAX_TEAM = 256,
    SPIN_NS = 50000 /* about what it costs to wake a sleeping thread */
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
    pthread_cond_t loop_opened, helper_left;
    loop *open;
    atomic_int open_count;
    pthread_t threads[MAX_TEAM];
    int size, engaged, users; /* engaged: seats that running loops have asked for */
    bool ending;
} team = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .loop_opened = PTHREAD_COND_INITIALIZER,
          .helper_left = PTHREAD_COND_INITIALIZER};

static void run_indices(loop *work) {
    for (int64_t index; (index = atomic_fetch_add(&work->next_index, 1)) < work->count;)
        work->body(work->shared, index);
}

static void spin_while(const atomic_int *value, bool nonzero) {
    for (int64_t end_ns = clock_ns() + SPIN_NS; (*value != 0) == nonzero && clock_ns() < end_ns;)
        spin_pause();
}

static void unlist(loop *work) {
    work->seats = 0;
    DL_DELETE(team.open, work);
    team.open_count--;
}

static void *help(void *unused) {
    pthread_mutex_lock(&team.lock);
    while (!team.ending) {
        loop *work = team.open;
        if (!work) {
            pthread_cond_wait(&team.loop_opened, &team.lock);
            continue;
        }
        work->helping++;
        if (--work->seats == 0) unlist(work);
        pthread_mutex_unlock(&team.lock);
        run_indices(work);
        if (atomic_fetch_sub(&work->helping, 1) == 1) { /* `work` may be gone from here on */
            pthread_mutex_lock(&team.lock);
            pthread_cond_broadcast(&team.helper_left);
            pthread_mutex_unlock(&team.lock);
        }
        spin_while(&team.open_count, false);
        pthread_mutex_lock(&team.lock);
    }
    pthread_mutex_unlock(&team.lock);
    return unused;
}

static void open_loop(loop *work, int threads) {
    pthread_mutex_lock(&team.lock);
    team.engaged += work->seats;
    /* An upload and a download each keep their own threads; more loops than that share. */
    int64_t wanted = min_i64(min_i64(team.engaged, 2 * (int64_t)threads), MAX_TEAM);
    while (!team.ending && team.size < wanted &&
           thread_start(&team.threads[team.size], "berth-team", help, NULL) == BERTH_OK)
        team.size++;
    DL_APPEND(team.open, work);
    team.open_count++;
    int seats = work->seats;
    bool wake_all = seats >= team.size;
    pthread_mutex_unlock(&team.lock);
    if (wake_all) pthread_cond_broadcast(&team.loop_opened);
    for (int i = 0; i < seats && !wake_all; i++) pthread_cond_signal(&team.loop_opened);
}

static void close_loop(loop *work, int seats) {
    pthread_mutex_lock(&team.lock);
    if (work->seats) unlist(work);
    team.engaged -= seats;
    pthread_mutex_unlock(&team.lock);
    spin_while(&work->helping, true);
    if (!work->helping) return;
    pthread_mutex_lock(&team.lock);
    while (work->helping) pthread_cond_wait(&team.helper_left, &team.lock);
    pthread_mutex_unlock(&team.lock);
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
        pthread_cond_broadcast(&team.loop_opened);
        pthread_mutex_unlock(&team.lock);
        for (int i = 0; i < team.size; i++) pthread_join(team.threads[i], NULL);
        pthread_mutex_lock(&team.lock);
        team.size = 0;
        team.ending = false;
    }
    pthread_mutex_unlock(&team.lock);
}

void parallel_reset_after_fork(void) {
    pthread_mutex_init(&team.lock, NULL);
    pthread_cond_init(&team.loop_opened, NULL);
    pthread_cond_init(&team.helper_left, NULL);
    team.open = NULL;
    team.open_count = team.size = team.engaged = 0;
    team.ending = false;
}
