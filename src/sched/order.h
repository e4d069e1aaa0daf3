/* Call order. Whoever wants a body joins its queue with a claim. Claims are granted in turn, to any
 * number of readers or one writer. All of a task's claims join at once, so tasks form no cycle.
 * Everything here needs the store's lock. */
#ifndef BERTH_SCHED_ORDER_H
#define BERTH_SCHED_ORDER_H

#include "sched/body.h"

/* Who makes claims. It is the first member of a task or a hold. */
typedef struct party {
    enum { PARTY_HOLD, PARTY_TASK } kind;
    int ungranted;
    uint64_t visit; /* for the search for deadlocks */
    struct party *next_visit;
} party;

struct claim {
    body *body;
    party *party;
    bool writes, granted;
    /* For tasks. */
    bool reads;          /* an operand is read */
    bool needs_old;      /* or only part is written */
    int operand_count;   /* how many operands are on this body */
    uint64_t version;    /* the body's, when the task ended */
    double rent_seconds; /* what placing the task charged the body */
    claim *prev, *next;
};

/* A thread's own use of a body. */
typedef struct hold {
    party party;
    claim claim;
    uint64_t thread;
    bool is_export;       /* once granted it belongs to no thread, since any may end it */
    bool forgotten;       /* by a fork, which took it out of the queue */
    bool changes_nothing; /* it only keeps others out */
    bool on_host;
    rect part;                /* holds on the host get along if their parts do not overlap */
    struct hold *prev, *next; /* among all holds */
    struct hold *sibling;     /* of the same handle or lease */
} hold;

/* Joins the body's queue for the calling thread, and waits for its turn. `self` has its body,
 * whether it writes, and its part. On failure it has left again. */
berth_status hold_begin(hold *self, int64_t deadline_ns);
void hold_end(hold *self);

/* Whether a claim that joined now would be granted at once. */
bool claim_would_be_granted(const claim *self);

/* Joins the queue, and counts as a use of the body. */
void claim_join(claim *self, party *owner);

/* Joins ahead of everyone who waits. The caller has seen that no granted claim conflicts. */
void claim_barge(claim *self, party *owner);

/* Leaves the queue, and dispatches the tasks that were waiting only for this. The caller then drops
 * its use of the body. */
void claim_leave(claim *self);

bool claims_conflict(const claim *a, const claim *b);

#endif
