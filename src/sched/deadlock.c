/* The search for a deadlock: from a waiter, through all that it waits for, back to itself. */
#include "sched/wait.h"

typedef struct search {
    scheduler *scheduler;
    uint64_t visit;
    claimant *unexplored;
} search;

static void reach(search *self, claimant *found) {
    if (found->visit == self->visit) return;
    found->visit = self->visit;
    found->next_visit = self->unexplored;
    self->unexplored = found;
}

static void reach_goal_of(search *self, waiter *found) {
    const goal *wanted = found->goal;
    if (found->visit == self->visit || found->woken) return;
    found->visit = self->visit;
    if (wanted->kind == AWAIT_HOLD) reach(self, &wanted->hold->claimant);
    if (wanted->kind == AWAIT_REPLY && wanted->reply->awaited)
        reach(self, &wanted->reply->awaited->claimant);
    if (wanted->kind == AWAIT_TASKS)
        for (pending_task *each = self->scheduler->pending;
             each && each->sequence <= wanted->sequence; each = each->next)
            reach(self, &each->claimant);
}

/* A waiting claim needs the claims ahead to be granted, and those that conflict to end. A task that
 * writes waits for everything before it, so the walk stops there. */
static void reach_blockers(search *self, const claim *blocked) {
    const claim_queue *queue = &blocked->data->claims;
    for (const claim *ahead = blocked; ahead != queue->waiting;) {
        ahead = ahead->prev;
        if (!ahead->writes && !blocked->writes) continue;
        reach(self, ahead->claimant);
        if (ahead->writes && ahead->claimant->is_task) return;
    }
    for (const claim *other = queue->granted; other; other = other->next)
        if (claims_conflict(blocked, other) || claims_conflict(queue->waiting, other))
            reach(self, other->claimant);
}

static waiter *waiter_of(const scheduler *self, uint64_t thread) {
    waiter *each = self->waiters;
    while (each && each->thread != thread) each = each->next;
    return each;
}

/* Whether a thread sleeps in a wait of the scheduler's, and so will return no lease meanwhile. */
static bool is_parked(void *owner, uint64_t thread) {
    const waiter *found = waiter_of(owner, thread);
    return found && !found->woken;
}

static bool holds_anyone_back(const scheduler *self, uint64_t thread) {
    for (const hold *each = self->holds; each; each = each->next)
        if (each->thread == thread && !each->is_export && each->claim.granted &&
            each->claim.data->claims.waiting)
            return true;
    return false;
}

/* A ready task is stuck if its place, or its worker's, is one where no lease can come free. */
static bool task_is_stuck(search *self, const pending_task *found, place_set starved) {
    const execution *run = &found->run;
    FOR_EACH_CLAIM(used, &run->task)
        if (!used->granted) reach_blockers(self, used);
    place_set places = place_bit(run->placement.decision.place) | run->worker_place;
    return !found->claimant.ungranted && starved & places;
}

/* A granted hold is stuck if it is the searcher's own, or if its thread waits for a lease that
 * cannot come free. If its thread waits for anything else, the search goes on from there. */
static bool hold_is_stuck(search *self, const hold *found, uint64_t me, place_set starved) {
    if (!found->claim.granted) {
        reach_blockers(self, &found->claim);
        return false;
    }
    if (found->is_export) return false;
    if (found->thread == me) return true;
    scheduler *owner = self->scheduler;
    waiter *holder = waiter_of(owner, found->thread);
    if (holder && !holder->has_deadline) reach_goal_of(self, holder);
    return starved && pool_starved_contexts(owner->store.pool, found->thread, is_parked, owner);
}

bool wait_is_deadlocked(scheduler *self, waiter *me, bool holds_lease) {
    place_set starved =
        holds_lease ? pool_starved_contexts(self->store.pool, 0, is_parked, self) : 0;
    if (!starved && !holds_anyone_back(self, me->thread)) return false;
    search walk = {self, ++self->last_visit, NULL};
    reach_goal_of(&walk, me);
    while (walk.unexplored) {
        claimant *found = walk.unexplored;
        walk.unexplored = found->next_visit;
        if (found->is_task ? task_is_stuck(&walk, (pending_task *)found, starved)
                           : hold_is_stuck(&walk, (hold *)found, me->thread, starved))
            return true;
    }
    return false;
}
