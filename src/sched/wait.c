#include "sched/wait.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/scheduler.h"

/* A task starts to wait for a lease unannounced, so a holder looks again this often. */
enum { LEASE_CHECK_NS = 5000000 };

static bool is_reached(const scheduler *self, const goal *wanted) {
    switch (wanted->kind) {
    case AWAIT_HOLD:
        return wanted->hold->claim.granted;
    case AWAIT_OUTCOME:
        return !wanted->outcome->task;
    case AWAIT_TASKS:
        return !self->pending || self->pending->sequence > wanted->sequence;
    case AWAIT_PENDING:
        return self->pending_count < wanted->pending_count;
    }
    return true;
}

void scheduler_wake(scheduler *self) {
    for (waiter *each = self->waiters; each; each = each->next) {
        if (each->woken || !is_reached(self, each->goal)) continue;
        each->woken = true;
        pthread_cond_signal(&each->wake);
    }
}

static berth_status sleep_until_reached(scheduler *self, waiter *me, int64_t deadline_ns) {
    bool holds_lease = pool_lease_of(self->pool, me->thread);
    for (bool first = true; !is_reached(self, me->goal); first = false) {
        me->woken = false;
        if ((first || holds_lease) && wait_is_deadlocked(self, me, holds_lease))
            return fail(BERTH_ERR_DEADLOCK,
                        "the wait could never end: it depends on a matrix or a lease that this "
                        "thread holds; release that first");
        int64_t now_ns = clock_ns();
        if (now_ns >= deadline_ns)
            return fail(BERTH_ERR_TIMEOUT, "the matrix was not ready in time");
        if (first && me->goal->kind != AWAIT_PENDING) { /* a full queue is in no hurry for more */
            scheduler_unlock(self);
            while (!me->woken && spin_before(min_i64(now_ns + SPIN_NS, deadline_ns))) continue;
            scheduler_lock(self);
        } else {
            int64_t wake_ns =
                min_i64(deadline_ns, holds_lease ? now_ns + LEASE_CHECK_NS : NO_DEADLINE);
            condition_wait_until(&me->wake, &self->store.lock,
                                 interrupt_deadline(self->config, wake_ns));
            if (me->woken || !self->config->interrupt_check) continue;
            scheduler_unlock(self);
            berth_status status = interrupt_check(self->config);
            scheduler_lock(self);
            TRY(status);
        }
    }
    return BERTH_OK;
}

berth_status scheduler_wait(scheduler *self, const goal *wanted, int64_t deadline_ns) {
    if (is_reached(self, wanted)) return BERTH_OK;
    if (thread_in_callback)
        return fail(BERTH_ERR_DEADLOCK, "a function called by berth may not wait for other work");
    waiter me = {.goal = wanted, .thread = thread_id(), .has_deadline = deadline_ns != NO_DEADLINE};
    condition_init(&me.wake);
    DL_APPEND(self->waiters, &me);
    berth_status status = sleep_until_reached(self, &me, deadline_ns);
    DL_DELETE(self->waiters, &me);
    pthread_cond_destroy(&me.wake);
    return status;
}
