/* The search for a deadlock: from a waiter, through all that it waits for, back to itself. */
#include "sched/scheduler.h"
#include "sched/wait.h"

typedef struct search {
    scheduler *scheduler;
    uint64_t visit;
    party *unexplored;
} search;

static void reach(search *self, party *found) {
    if (found->visit == self->visit) return;
    found->visit = self->visit;
    found->next_visit = self->unexplored;
    self->unexplored = found;
}

static void reach_goal_of(search *self, waiter *found) {
    const goal *wanted = found->goal;
    if (found->visit == self->visit || found->woken) return;
    found->visit = self->visit;
    if (wanted->kind == AWAIT_HOLD) reach(self, &wanted->hold->party);
    if (wanted->kind == AWAIT_OUTCOME && wanted->outcome->task)
        reach(self, &wanted->outcome->task->party);
    if (wanted->kind == AWAIT_TASKS)
        for (task *each = self->scheduler->pending; each && each->sequence <= wanted->sequence;
             each = each->next)
            reach(self, &each->party);
}

/* A waiting claim needs the claims ahead to be granted, and those that conflict to end. A task that
 * writes waits for everything before it, so the walk stops there. */
static void reach_blockers(search *self, const claim *blocked) {
    const body *subject = blocked->body;
    for (const claim *ahead = blocked; ahead != subject->waiting;) {
        ahead = ahead->prev;
        if (!ahead->writes && !blocked->writes) continue;
        reach(self, ahead->party);
        if (ahead->writes && ahead->party->kind == PARTY_TASK) return;
    }
    for (const claim *other = subject->granted; other; other = other->next)
        if (claims_conflict(blocked, other) || claims_conflict(subject->waiting, other))
            reach(self, other->party);
}

static waiter *waiter_of(const scheduler *self, uint64_t thread) {
    waiter *each = self->waiters;
    while (each && each->thread != thread) each = each->next;
    return each;
}

static bool is_parked(void *owner, uint64_t thread) {
    const waiter *found = waiter_of(owner, thread);
    return found && !found->woken;
}

static bool holds_anyone_back(const scheduler *self, uint64_t thread) {
    for (const hold *each = self->holds; each; each = each->next)
        if (each->thread == thread && !each->is_export && each->claim.granted &&
            each->claim.body->waiting)
            return true;
    return false;
}

static bool task_is_stuck(search *self, const task *found, place_set starved) {
    for (int i = 0; i < found->claim_count; i++)
        if (!found->claims[i].granted) reach_blockers(self, &found->claims[i]);
    return !found->party.ungranted && starved & (place_bit(found->decision.place) | found->crew);
}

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
    return starved && pool_starved_contexts(owner->pool, found->thread, is_parked, owner);
}

bool wait_is_deadlocked(scheduler *self, waiter *me, bool holds_lease) {
    place_set starved = holds_lease ? pool_starved_contexts(self->pool, 0, is_parked, self) : 0;
    if (!starved && !holds_anyone_back(self, me->thread)) return false;
    search walk = {self, ++self->last_visit, NULL};
    reach_goal_of(&walk, me);
    while (walk.unexplored) {
        party *found = walk.unexplored;
        walk.unexplored = found->next_visit;
        if (found->kind == PARTY_TASK ? task_is_stuck(&walk, (task *)found, starved)
                                      : hold_is_stuck(&walk, (hold *)found, me->thread, starved))
            return true;
    }
    return false;
}
