#include "data/claim.h"

#include <utlist.h>

enum { MOST_OVERTAKEN = 32 }; /* keeps a long queue cheap */

bool claims_conflict(const claim *a, const claim *b) {
    if (!a->writes && !b->writes) return false;
    return !a->on_host || !b->on_host || rects_overlap(a->part, b->part);
}

static claim *last_of(const claim *list) { return list ? list->prev : NULL; }

claim *claim_last(const matrix_data *data) {
    return last_of(data->claims.waiting ? data->claims.waiting : data->claims.granted);
}

claim *claim_before(const claim *self) {
    const claim_queue *queue = &self->data->claims;
    if (self == queue->granted) return NULL;
    return self == queue->waiting ? last_of(queue->granted) : self->prev;
}

static bool fits_with_granted(const claim *self) {
    if (!self->writes && !self->data->claims.granted_writers) return true;
    for (const claim *other = self->data->claims.granted; other; other = other->next)
        if (claims_conflict(self, other)) return false;
    return true;
}

bool claim_would_be_granted(const claim *self) {
    return !self->data->claims.waiting && fits_with_granted(self);
}

static void grant(claim *self) {
    claim_queue *queue = &self->data->claims;
    assert(self->on_host || (self->writes ? !queue->granted : !queue->granted_writers));
    self->granted = true;
    queue->granted_writers += self->writes;
    DL_APPEND(queue->granted, self);
}

/* No task overtakes a hold, nor a write of the whole, which may clear a mark. */
static bool may_overtake(const claim *self, const claim *ahead) {
    if (!self->writes && !ahead->writes) return true;
    return ahead->claimant->is_task && self->needs_old && ahead->needs_old &&
           !rects_overlap(self->written, ahead->part) && !rects_overlap(self->part, ahead->written);
}

static bool may_be_early(const claim *self) {
    if (!self->claimant->is_task || self->is_whole) return false;
    int count = 0;
    for (const claim *ahead = claim_before(self); ahead; ahead = claim_before(ahead))
        if (++count > MOST_OVERTAKEN || !may_overtake(self, ahead)) return false;
    return true;
}

static void set_early(claim *self, bool is_early) {
    int change = is_early - self->is_early;
    self->is_early = is_early;
    self->claimant->early += change;
    self->data->claims.early_writers += self->writes ? change : 0;
}

static void count(const claim *self, int change) {
    claim_queue *queue = &self->data->claims;
    assert_locked();
    assert(!self->data->closed);
    if (self->writes)
        queue->writers += change;
    else if (self->claimant->is_task)
        queue->reading_tasks += change;
    assert(queue->writers >= 0 && queue->reading_tasks >= 0);
}

static void enter(claim *self, claimant *owner) {
    self->claimant = owner;
    self->granted = self->is_early = false;
    self->data->references++;
    count(self, 1);
}

void claim_join_first(claim *self, claimant *owner) {
    enter(self, owner);
    grant(self);
}

void claim_join(claim *self, claimant *owner) {
    enter(self, owner);
    if (claim_would_be_granted(self)) {
        grant(self);
    } else {
        owner->ungranted++;
        DL_APPEND(self->data->claims.waiting, self);
        set_early(self, may_be_early(self));
    }
}

static void list_if_ready(ready_list *self, claimant *owner) {
    if (!owner->is_task || !claimant_is_ready(owner)) return;
    owner->next_ready = NULL;
    *(self->last ? &self->last->next_ready : &self->first) = owner;
    self->last = owner;
}

/* Hardly anything overtakes a claim on the whole that writes, so the search ends there. */
static void find_early_claims(const claim_queue *queue, ready_list *ready) {
    claim *each = queue->waiting;
    for (int i = 0; each && i < MOST_OVERTAKEN; each = each->next, i++) {
        if (each->is_whole && each->writes) return;
        if (each->is_early || !may_be_early(each)) continue;
        set_early(each, true);
        if (!each->claimant->awaits_turn) list_if_ready(ready, each->claimant);
    }
}

void claim_leave(claim *self, ready_list *ready) {
    claim_queue *queue = &self->data->claims;
    count(self, -1);
    if (self->granted) {
        queue->granted_writers -= self->writes;
        DL_DELETE(queue->granted, self);
    } else {
        set_early(self, false);
        DL_DELETE(queue->waiting, self);
    }
    while (queue->waiting && fits_with_granted(queue->waiting)) {
        claim *next = queue->waiting;
        claimant *owner = next->claimant;
        bool was_ready = claimant_is_ready(owner);
        set_early(next, false);
        DL_DELETE(queue->waiting, next);
        grant(next);
        owner->ungranted--;
        if (!was_ready) list_if_ready(ready, owner);
    }
    find_early_claims(queue, ready);
    assert(queue->granted || !queue->waiting); /* the first that waits is behind a granted claim */
    assert(queue->granted_writers >= 0 && queue->granted_writers <= queue->writers);
}
