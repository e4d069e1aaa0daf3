/* Waking a thread costs its waker 2 us, which is too much for each batch of a loop. So the watcher
 * naps and looks for as long as calls keep coming, and only then sleeps until it is woken. */
#include "sched/watcher.h"

#include "base/clock.h"
#include "base/gate.h"
#include "base/sizes.h"
#include "base/thread.h"
#include "sched/batch.h"

enum {
    PAUSE_NS = 30000,          /* ten calls from Python; the kernel adds its timers' slack */
    BUSY_PAUSE_NS = 1000000,   /* while launched work remains, a longer pause delays little */
    LONGEST_OPEN_NS = 5000000, /* however steadily calls come */
    RECHECK_NS = 200000,       /* whether that work has ended */
    LONGEST_NAP_NS = 1000000
};
#define PAUSE_SHARE 0.03 /* of the batch's own time */

static bool launched_work_remains(const scheduler *self, int64_t now_ns) {
    bool remains = self->placer.booked.count > 0;
    place_set alive = self->store.pool->alive;
    FOR_EACH_PLACE(index, alive) remains |= self->placer.booked.busy_until_ns[index] > now_ns;
    return remains;
}

/* At the least, since the batch is not placed yet. */
static double batch_seconds(const scheduler *self) {
    const machine *hardware = &self->placer.machine;
    double seconds = 0;
    for (const pending_task *each = self->batch.members; each; each = each->next_in_queue) {
        const estimate *work = &each->run.task.work;
        double on_cpu = formula_seconds(&hardware->cpu, work);
        seconds += hardware->contexts
                       ? smaller(on_cpu, formula_seconds(&hardware->gpus->chip, work))
                       : on_cpu;
    }
    return seconds;
}

static int64_t patience_ns(const scheduler *self, int64_t now_ns) {
    int64_t share_ns = (int64_t)smaller(1e9 * PAUSE_SHARE * batch_seconds(self), LONGEST_OPEN_NS);
    return max_i64(share_ns, launched_work_remains(self, now_ns) ? BUSY_PAUSE_NS : PAUSE_NS);
}

/* When no call has come since `quiet_ns`, or the batch is due to close at `latest_ns` anyway.
 * Returns when to look again, or 0 if it closed the batch. A process that is exiting abandons its
 * batch. */
static int64_t act_on_pause(scheduler *self, uint64_t calls, int64_t quiet_ns, int64_t latest_ns) {
    store_lock(&self->store);
    int64_t now_ns = clock_ns(), next_ns = NO_DEADLINE;
    if (self->batch.members && !gate_is_shut(GATE_CPU)) {
        if (self->watcher.calls != calls) quiet_ns = now_ns;
        int64_t due_ns = min_i64(quiet_ns + patience_ns(self, now_ns), latest_ns);
        next_ns = now_ns < due_ns ? min_i64(due_ns, now_ns + RECHECK_NS) : 0;
    }
    self->watcher.is_asleep = next_ns == NO_DEADLINE;
    if (!next_ns) batch_hand_over_unlocks(self);
    store_unlock(&self->store);
    return next_ns;
}

/* Each look may take a core from the BLAS for a moment. So its naps grow for as long as the program
 * closes its batches by itself. */
static void *watch(void *argument) {
    scheduler *self = argument;
    watcher *own = &self->watcher;
    uint64_t calls = 0, closed_count = 0;
    for (int64_t quiet_ns = 0, latest_ns = NO_DEADLINE, nap_ns = PAUSE_NS; !own->ending;) {
        int64_t next_ns, now_ns = clock_ns();
        if (!self->batch.size || self->batch.closed_count != closed_count) latest_ns = NO_DEADLINE;
        closed_count = self->batch.closed_count;
        if (self->batch.size) latest_ns = min_i64(latest_ns, now_ns + LONGEST_OPEN_NS);
        if (own->calls != calls && now_ns < latest_ns) {
            calls = own->calls;
            quiet_ns = now_ns;
            if (!self->batch.size) nap_ns = min_i64(2 * nap_ns, LONGEST_NAP_NS);
            next_ns = quiet_ns + (self->batch.size ? PAUSE_NS : nap_ns);
        } else if (!(next_ns = act_on_pause(self, calls, quiet_ns, latest_ns))) {
            nap_ns = PAUSE_NS;
            next_ns = clock_ns() + nap_ns;
        }
        semaphore_wait_until(&own->woken, next_ns);
    }
    return NULL;
}

void watcher_init(scheduler *self) {
    self->watcher = (watcher){0};
    sem_init(&self->watcher.woken, 0, 0);
}

bool watcher_notice(scheduler *self) {
    watcher *own = &self->watcher;
    atomic_store_explicit(&own->calls, self->last_sequence, memory_order_relaxed);
    if (!own->has_thread)
        own->has_thread = thread_start(&own->thread, "berth-batch", watch, self) == BERTH_OK;
    if (own->is_asleep) sem_post(&own->woken);
    own->is_asleep = false;
    return own->has_thread;
}

void watcher_close(scheduler *self) {
    watcher *own = &self->watcher;
    own->ending = true;
    sem_post(&own->woken);
    if (own->has_thread) pthread_join(own->thread, NULL);
    sem_destroy(&own->woken);
}
