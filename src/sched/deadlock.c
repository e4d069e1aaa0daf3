/* Searches from a waiter through all that it waits for. If they lead back to it, that is a
 * deadlock. */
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

static search begin_search(scheduler *self, waiter *from) {
    search walk = {self, ++self->last_visit, NULL};
    reach_goal_of(&walk, from);
    return walk;
}

/* Gives a task or a hold that has been reached, after reaching all that it waits for. */
static claimant *explore_next(search *self) {
    claimant *found = self->unexplored;
    if (!found) return NULL;
    self->unexplored = found->next_visit;
    const claim *claims =
        found->is_task ? ((pending_task *)found)->run.task.claims : &((hold *)found)->claim;
    int count = found->is_task ? ((pending_task *)found)->run.task.claim_count : 1;
    for (int i = 0; i < count; i++)
        if (!claims[i].granted) reach_blockers(self, &claims[i]);
    return found;
}

/* The oldest queued task that a waiter depends on. NULL if it also depends on a running task or a
 * granted hold, since then it would have to go on waiting anyway. */
static pending_task *next_needed_by(scheduler *self, waiter *from) {
    search walk = begin_search(self, from);
    pending_task *oldest = NULL;
    for (claimant *found = explore_next(&walk); found; found = explore_next(&walk)) {
        if (found->ungranted) continue;
        pending_task *ready = found->is_task ? (pending_task *)found : NULL;
        if (!ready || ready->stage != STAGE_QUEUED) return NULL;
        if (!oldest || ready->sequence < oldest->sequence) oldest = ready;
    }
    return oldest;
}

void mark_awaited_tasks(scheduler *self) {
    for (waiter *each = self->waiters; each; each = each->next) {
        pending_task *needed = next_needed_by(self, each);
        if (needed) needed->is_awaited = true;
    }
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
static bool task_is_stuck(const pending_task *found, place_set starved) {
    const execution *run = &found->run;
    place_set places = place_bit(run->placement.decision.place) | run->worker_place;
    return !found->claimant.ungranted && starved & places;
}

/* A granted hold is stuck if it is the searcher's own, or if its thread waits for a lease that
 * cannot come free. If its thread waits for anything else, the search goes on from there. */
static bool hold_is_stuck(search *self, const hold *found, uint64_t me, place_set starved) {
    if (!found->claim.granted || found->is_export) return false;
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
    search walk = begin_search(self, me);
    for (claimant *found = explore_next(&walk); found; found = explore_next(&walk)) {
        if (found->is_task ? task_is_stuck((pending_task *)found, starved)
                           : hold_is_stuck(&walk, (hold *)found, me->thread, starved))
            return true;
    }
    return false;
}
