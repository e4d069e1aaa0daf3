/* Call order. Whoever wants some data joins its queue with a claim. Claims are granted in turn, to
 * any number of readers or one writer. All of a task's claims join at once, so tasks never wait for
 * each other in a circle.
 *
 * A task's claim that waits only for other tasks, and for none that uses the same part, is early.
 * The task may then run, but may tell how it ended only once the claim is granted, since failure
 * marks are for the data as a whole. Everything here needs the store's lock. */
#pragma once

#include "data/data.h"

/* Who makes claims: a task, or a thread's hold. */
typedef struct claimant {
    bool is_task;
    int ungranted;    /* how many of its claims still wait */
    int early;        /* and how many of those are early */
    bool awaits_turn; /* it has gone as far as it can early, and is ready again once none waits */
    struct claimant *next_ready;
    uint64_t visit; /* these two serve the search for deadlocks */
    struct claimant *next_visit;
} claimant;

static inline bool claimant_is_ready(const claimant *self) {
    return self->ungranted == (self->awaits_turn ? 0 : self->early);
}

/* The tasks that have just become ready, in that order. */
typedef struct ready_list {
    claimant *first, *last;
} ready_list;

typedef struct claim {
    matrix_data *data;
    bool writes, granted, is_early;
    bool reads;        /* one of a task's operands on this data is read */
    bool needs_old;    /* or only a part is written, so the old contents must be there */
    bool is_whole;     /* one of its task's operands is all of the data */
    bool in_bands;     /* its task is to write it so, over its `places` */
    int operand_count; /* how many of a task's operands are on this data */
    bool on_host;     /* it is a hold's, and two of those get along if their parts do not overlap */
    place_set places; /* where its task is to leave the data; none until that is planned */
    claimant *claimant;
    struct claim *prev, *next;
    rect part, written; /* around all that it uses, and all that a task writes */
} claim;

/* What a piece of its data with this area takes of a budget. */
static inline uint64_t claim_footprint(const claim *self, rect area) {
    return buffer_footprint(storage_bytes_of(&self->data->storage, area));
}

bool claims_conflict(const claim *a, const claim *b);

/* A queue from its end: the last claim, and the one before any other. NULL if there is none. */
claim *claim_last(const matrix_data *data);
claim *claim_before(const claim *self);

/* Whether a claim that joined now would be granted at once. */
bool claim_would_be_granted(const claim *self);

/* Joins the queue, and takes a reference to the data. */
void claim_join(claim *self, claimant *owner);

/* The same, ahead of all that wait. The caller has seen that no granted claim conflicts. */
void claim_join_first(claim *self, claimant *owner);

/* Leaves the queue, and adds to `ready` the tasks that waited only for this. The caller dispatches
 * those, and then releases its reference. */
void claim_leave(claim *self, ready_list *ready);
