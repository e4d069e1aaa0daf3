#include "sched/backlog.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "base/thread.h"
#include "sched/wait.h"

/* Temporaries pile up once there are more than this many, and they take more than this memory. A
 * few large ones are what any expression needs, and many small ones do no harm. */
#define PILE_BYTES (32 * MIB)
enum { PILE_COUNT = 4, SUBMITTER_PILES = 2 };

/* The oldest task is overdue once it has taken this much longer than predicted. It may then be
 * waiting for the engine itself, in some way that berth cannot see. */
#define PATIENCE_SECONDS 1.0
#define PATIENCE_PREDICTIONS 10.0

enum {
    ROOM_CHECK_NS = 2000000,
    SEARCH_PERIOD_NS = 5000000, /* a search may visit every pending task, which takes 0.1 ms */
    RELEASE_PERIOD_NS = 1000000000
};

static bool temporaries_exceed(const scheduler *self, int piles) {
    return self->data.temporary_count > (int64_t)piles * PILE_COUNT &&
           self->data.temporary_bytes > (uint64_t)piles * PILE_BYTES;
}

static bool oldest_is_overdue(scheduler *self) {
    pending_task *oldest = self->pending;
    if (!oldest) return true;
    double seconds =
        PATIENCE_SECONDS + PATIENCE_PREDICTIONS * oldest->run.placement.decision.seconds;
    if (!oldest->overdue_ns) oldest->overdue_ns = clock_ns() + (int64_t)(1e9 * seconds);
    return clock_ns() >= oldest->overdue_ns;
}

/* Whether the temporaries that a task makes are larger than those of which it is the last user. */
static bool adds_temporaries(const task *queued) {
    uint64_t made_bytes = 0, freed_bytes = 0;
    FOR_EACH_CLAIM(used, queued) {
        const matrix_data *data = used->data;
        if (data->handles) continue;
        bool is_last_user = data->claims.writers + data->claims.reading_tasks == 1;
        if (is_last_user)
            freed_bytes += data->is_temporary ? storage_bytes(&data->storage) : 0;
        else if (used->writes && !data->is_temporary)
            made_bytes += storage_bytes(&data->storage);
    }
    return made_bytes > freed_bytes;
}

bool backlog_admits(const scheduler *self, const pending_task *ready) {
    return !temporaries_exceed(self, 1) || ready == self->pending ||
           !adds_temporaries(&ready->run.task);
}

pending_task *backlog_choose(scheduler *self, pending_task *first) {
    if (!first || !temporaries_exceed(self, 1)) return first;
    int64_t now_ns = clock_ns();
    if (now_ns >= self->next_search_ns) {
        self->next_search_ns = now_ns + SEARCH_PERIOD_NS;
        mark_awaited_tasks(self);
    }
    for (pending_task *each = first; each; each = each->next_in_queue)
        if (each->is_awaited || backlog_admits(self, each)) return each;

    /* A program may be polling for one of these, or expecting a callback. */
    if (now_ns < self->next_release_ns || !oldest_is_overdue(self)) return NULL;
    self->next_release_ns = now_ns + RELEASE_PERIOD_NS;
    return first;
}

void backlog_note_start(const task *started) {
    FOR_EACH_CLAIM(used, started)
        if (used->writes && !used->data->handles) data_set_temporary(used->data, true);
}

/* The count of pending tasks below which the submitter may go on, or 0 if it need not wait.
 *
 * A hold that queued work waits for may end only after the submitter has gone on, so it lifts both
 * limits, and an export may be in any thread's hands. A lease, or a hold that nothing waits for,
 * could still be in the way, so its thread waits only until the oldest task is overdue. */
static int count_to_await(scheduler *self) {
    int most = self->config->max_pending;
    bool is_full = self->pending_count >= most;
    if (thread_in_callback || (!is_full && !temporaries_exceed(self, SUBMITTER_PILES))) return 0;
    bool holds_anything = pool_lease_of(self->store.pool, thread_id());
    for (const hold *each = self->holds; each; each = each->next) {
        if (each->thread != thread_id() && !each->is_export) continue;
        if (each->claim.data->claims.waiting) return 0;
        holds_anything = true;
    }
    if ((holds_anything || !is_full) && oldest_is_overdue(self)) return 0;
    return is_full ? most - most / 4 : self->pending_count; /* so as not to be woken for each */
}

bool backlog_has_room(scheduler *self) { return !count_to_await(self); }

berth_status backlog_wait_for_room_unlocks(scheduler *self) {
    for (int count = count_to_await(self); count; count = count_to_await(self)) {
        goal wanted = {.kind = AWAIT_PENDING, .pending_count = count};
        TRY(wait_for_unlocks(self, &wanted, clock_ns() + ROOM_CHECK_NS));
    }
    return BERTH_OK;
}
