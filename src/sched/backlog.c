#include "sched/backlog.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "base/thread.h"
#include "sched/wait.h"

/* Temporaries pile up once there are more than this many, and they take more than this memory. A
 * few large ones are what any expression needs, and many small ones do no harm. */
#define PILE_BYTES (32 * MIB)
enum { PILE_COUNT = 4, SUBMITTER_PILES = 2 };

/* A task that has taken this much longer than predicted may be waiting for the engine itself. */
#define PATIENCE_SECONDS 1.0
#define PATIENCE_PREDICTIONS 10.0

enum { ROOM_CHECK_NS = 2000000 };

static bool temporaries_exceed(const scheduler *self, int piles) {
    return self->data.temporary_count > (int64_t)piles * PILE_COUNT &&
           self->data.temporary_bytes > (uint64_t)piles * PILE_BYTES;
}

/* Whether a task ahead of `younger`, or any task if that is NULL, is free to run and not overdue.
 */
static bool older_work_is_moving(scheduler *self, const pending_task *younger) {
    int64_t now_ns = clock_ns();
    for (pending_task *each = self->pending; each != younger; each = each->next) {
        if (each->claimant.ungranted) continue;
        double seconds =
            PATIENCE_SECONDS + PATIENCE_PREDICTIONS * each->run.placement.decision.seconds;
        if (!each->overdue_ns) each->overdue_ns = now_ns + (int64_t)(1e9 * seconds);
        if (now_ns < each->overdue_ns) return true;
    }
    return false;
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

bool backlog_holds_back(scheduler *self, const pending_task *queued) {
    return temporaries_exceed(self, 1) && adds_temporaries(&queued->run.task) &&
           older_work_is_moving(self, queued);
}

void backlog_note_start(const task *started) {
    FOR_EACH_CLAIM(used, started)
        if (used->writes && !used->data->handles) data_set_temporary(used->data, true);
}

/* A hold that queued work waits for may end only after the submitter has gone on, so it lifts the
 * limit. An export may be in any thread's hands. A lease, or a hold that nothing waits for, could
 * still be in the way by some route that berth cannot see, so its thread waits only while work
 * moves. */
static bool must_wait_for_fewer_tasks(scheduler *self) {
    if (self->pending_count < self->config->max_pending) return false;
    bool holds_anything = pool_lease_of(self->store.pool, thread_id());
    for (const hold *each = self->holds; each; each = each->next) {
        if (each->thread != thread_id() && !each->is_export) continue;
        if (each->claim.data->claims.waiting) return false;
        holds_anything = true;
    }
    return !holds_anything || older_work_is_moving(self, NULL);
}

static bool must_wait_for_fewer_temporaries(scheduler *self) {
    return temporaries_exceed(self, SUBMITTER_PILES) && older_work_is_moving(self, NULL);
}

berth_status backlog_wait_for_room_unlocks(scheduler *self) {
    for (;;) {
        goal wanted = {.kind = AWAIT_PENDING};
        if (must_wait_for_fewer_tasks(self)) /* several fewer, so that it is not woken for each */
            wanted.pending_count = self->config->max_pending - self->config->max_pending / 4;
        else if (must_wait_for_fewer_temporaries(self))
            wanted.pending_count = self->pending_count;
        if (!wanted.pending_count || thread_in_callback) return BERTH_OK;
        if (wait_for_unlocks(self, &wanted, clock_ns() + ROOM_CHECK_NS) == BERTH_ERR_INTERRUPTED)
            return BERTH_ERR_INTERRUPTED;
    }
}
