#include "sched/order.h"

#include <utlist.h>

#include "sched/scheduler.h"

static const hold *as_host_hold(const claim *self) {
    const hold *owner =
        self->party && self->party->kind == PARTY_HOLD ? (const hold *)self->party : NULL;
    return owner && owner->on_host ? owner : NULL;
}

bool claims_conflict(const claim *a, const claim *b) {
    if (!a->writes && !b->writes) return false;
    const hold *first = as_host_hold(a), *second = as_host_hold(b);
    return !first || !second || rects_overlap(first->part, second->part);
}

static bool fits_with_granted(const claim *self) {
    if (!self->writes && !self->body->granted_writers) return true;
    for (const claim *other = self->body->granted; other; other = other->next)
        if (claims_conflict(self, other)) return false;
    return true;
}

bool claim_would_be_granted(const claim *self) {
    return !self->body->waiting && fits_with_granted(self);
}

static void grant(claim *self) {
    self->granted = true;
    self->body->granted_writers += self->writes;
    DL_APPEND(self->body->granted, self);
}

static void count(const claim *self, int change) {
    if (self->writes)
        self->body->claimed_writes += change;
    else if (self->party->kind == PARTY_TASK)
        self->body->claimed_reads += change;
}

void claim_barge(claim *self, party *owner) {
    self->party = owner;
    self->body->users++;
    count(self, 1);
    grant(self);
}

void claim_join(claim *self, party *owner) {
    self->party = owner;
    if (claim_would_be_granted(self)) {
        claim_barge(self, owner);
        return;
    }
    self->granted = false;
    self->body->users++;
    count(self, 1);
    owner->ungranted++;
    DL_APPEND(self->body->waiting, self);
}

void claim_leave(claim *self) {
    body *subject = self->body;
    count(self, -1);
    if (self->granted) {
        subject->granted_writers -= self->writes;
        DL_DELETE(subject->granted, self);
    } else {
        DL_DELETE(subject->waiting, self);
    }
    while (subject->waiting && fits_with_granted(subject->waiting)) {
        claim *next = subject->waiting;
        DL_DELETE(subject->waiting, next);
        grant(next);
        if (--next->party->ungranted == 0 && next->party->kind == PARTY_TASK)
            scheduler_dispatch(subject->scheduler, (task *)next->party);
    }
}
