#include "sched/wait.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "base/thread.h"

/* Nobody is told when a task starts to wait for a lease. That may close a circle through a waiter
 * who holds one, so such a waiter searches for a deadlock again this often. */
enum { LEASE_CHECK_NS = 5000000 };

static bool is_reached(const scheduler *self, const goal *wanted) {
    switch (wanted->kind) {
    case AWAIT_HOLD:
        return wanted->hold->claim.granted;
    case AWAIT_REPLY:
        return !wanted->reply->awaited;
    case AWAIT_TASKS:
        return !self->pending || self->pending->sequence > wanted->sequence;
    case AWAIT_PENDING:
        return self->pending_count < wanted->pending_count;
    }
    return true;
}

void wake_waiters(scheduler *self) {
    for (waiter *each = self->waiters; each; each = each->next) {
        if (each->woken || !is_reached(self, each->goal)) continue;
        each->woken = true;
        pthread_cond_signal(&each->wake);
    }
}

static berth_status sleep_until_reached_unlocks(scheduler *self, waiter *me, int64_t deadline_ns) {
    bool holds_lease = pool_lease_of(self->store.pool, me->thread);
    for (bool first = true; !is_reached(self, me->goal); first = false) {
        me->woken = false;
        if ((first || holds_lease) && wait_is_deadlocked(self, me, holds_lease))
            return fail(BERTH_ERR_DEADLOCK,
                        "the wait could never end: it depends on a matrix or a lease that this "
                        "thread holds; release that first");
        int64_t now_ns = clock_ns();
        if (now_ns >= deadline_ns && me->goal->kind == AWAIT_PENDING) return BERTH_OK;
        if (now_ns >= deadline_ns)
            return fail(BERTH_ERR_TIMEOUT, "the matrix was not ready in time");
        if (first && me->goal->kind != AWAIT_PENDING) { /* a full queue is in no hurry for more */
            store_unlock(&self->store);
            while (!me->woken && spin_before(min_i64(now_ns + SPIN_NS, deadline_ns))) continue;
            store_lock(&self->store);
        } else {
            int64_t wake_ns =
                min_i64(deadline_ns, holds_lease ? now_ns + LEASE_CHECK_NS : NO_DEADLINE);
            condition_wait_until(&me->wake, &self->store.lock,
                                 interrupt_deadline(self->config, wake_ns));
            if (me->woken || !self->config->interrupt_check) continue;
            TRY(WITHOUT_LOCK(&self->store, interrupt_check(self->config)));
        }
    }
    return BERTH_OK;
}

berth_status wait_for_unlocks(scheduler *self, const goal *wanted, int64_t deadline_ns) {
    assert_locked();
    if (is_reached(self, wanted)) return BERTH_OK;
    if (thread_in_callback)
        return fail(BERTH_ERR_DEADLOCK, "a function called by berth may not wait for other work");
    waiter me = {.goal = wanted, .thread = thread_id(), .has_deadline = deadline_ns != NO_DEADLINE};
    condition_init(&me.wake);
    DL_APPEND(self->waiters, &me);
    berth_status status = sleep_until_reached_unlocks(self, &me, deadline_ns);
    DL_DELETE(self->waiters, &me);
    pthread_cond_destroy(&me.wake);
    return status;
}
