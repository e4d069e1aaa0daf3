#include "data/claim.h"

#include <utlist.h>

bool claims_conflict(const claim *a, const claim *b) {
    if (!a->writes && !b->writes) return false;
    return !a->host_part || !b->host_part || rects_overlap(*a->host_part, *b->host_part);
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
    assert(self->host_part || (self->writes ? !queue->granted : !queue->granted_writers));
    self->granted = true;
    queue->granted_writers += self->writes;
    DL_APPEND(queue->granted, self);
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
    self->granted = false;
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
    }
}

void claim_leave(claim *self, ready_list *ready) {
    claim_queue *queue = &self->data->claims;
    count(self, -1);
    if (self->granted) {
        queue->granted_writers -= self->writes;
        DL_DELETE(queue->granted, self);
    } else {
        DL_DELETE(queue->waiting, self);
    }
    while (queue->waiting && fits_with_granted(queue->waiting)) {
        claim *next = queue->waiting;
        claimant *owner = next->claimant;
        DL_DELETE(queue->waiting, next);
        grant(next);
        if (--owner->ungranted || !owner->is_task) continue;
        owner->next_ready = NULL;
        *(ready->last ? &ready->last->next_ready : &ready->first) = owner;
        ready->last = owner;
    }
    assert(queue->granted || !queue->waiting); /* the first that waits is behind a granted claim */
    assert(queue->granted_writers >= 0 && queue->granted_writers <= queue->writers);
}
