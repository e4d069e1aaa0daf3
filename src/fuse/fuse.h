/* Fusion: a batch in, fewer tasks out. It is a pure function of what it is given.
 *
 * A group is a root call and the calls that feed it, which all run as one pass. A result that
 * nothing else needs is never stored, and may be a member of several groups. */
#pragma once

#include "plan/batch.h"
#include "task/pass.h"

enum { MAX_MATRICES = MAX_BATCH * BERTH_MAX_OPERANDS, NO_CALL = -1, MAX_USERS = 4 };

typedef struct fuse_call {
    const task *task;
    int matrices[BERTH_MAX_OPERANDS]; /* a number for each claim's data */
    /* Calls are fused only if both of these are equal, and never if they have no places. */
    place_set places;
    uint64_t kinship;
    uint64_t room_bytes; /* the most that a pass may use if it cannot be split */
} fuse_call;

typedef struct fuse_batch {
    bool keeps_bits; /* products are not fused, and no fused task may be split */
    bool may_spread; /* a product chain that does not fit can be cut into bands */
    int call_count, matrix_count;
    fuse_call calls[MAX_BATCH];
    bool lives_on[MAX_MATRICES]; /* something may read it after the batch */
} fuse_batch;

/* A window as a call finds it. */
typedef struct sighting {
    window window;
    int matrix;
    int source; /* the call that last wrote the matrix, or NO_CALL */
} sighting;

typedef enum role { ROLE_OTHER, ROLE_MAP, ROLE_REDUCTION, ROLE_MATRIX_VECTOR } role;

/* What is known of a call from those before it. */
typedef struct call_facts {
    role role;
    pass alone; /* the call by itself; a matrix-vector product as the end of a chain */
    sighting output, inputs[BERTH_MAX_OPERANDS];
    sighting matrix;                 /* of a matrix-vector product, whose one input is the vector */
    int sources[BERTH_MAX_OPERANDS]; /* of each claim */
    int origin;                      /* the last matrix-vector product that it follows from */
    double passes; /* what computing it costs, in times over memory, with all that it can absorb */
    bool lives_on;
    bool ends_no_chain;
} call_facts;

/* And from those after it. A position orders the groups; see group.c. */
typedef struct call_uses {
    int user_count, users[MAX_USERS]; /* the groups that might compute it themselves */
    int first_load;                   /* the position of the first that has to find it in memory */
    int chain;                        /* the group that would have it as its first product */
} call_uses;

typedef struct member {
    int call;
    bool is_flipped; /* its rows are the group's columns */
    bool is_stored, is_counted;
} member;

typedef struct group {
    int position;
    int64_t rows, cols;
    int product; /* the call that a chain begins with; NO_CALL in any other group */
    int member_count, step_count, input_count, store_count, generator_count;
    int other_operand_count;
    uint64_t other_bytes;          /* of those */
    member members[MAX_STEPS + 1]; /* from the root backwards */
    sighting inputs[MAX_EXPRESSION_BLOCKS];
    window stores[MAX_EXPRESSION_BLOCKS];
} group;

/* Room to work in. It is large, and small batches touch little of it. */
typedef struct fusion {
    fuse_batch batch;
    call_facts facts[MAX_BATCH];
    call_uses uses[MAX_BATCH];
    int last_writer[MAX_MATRICES], next_store[MAX_MATRICES];
    int group_count;
    group groups[MAX_BATCH];
    const group *order[MAX_BATCH]; /* in which the groups are to run */
} fusion;

/* Whether a task is of a kind that can be fused at all. */
bool task_may_fuse(const task *given);

/* Forms the groups of `self->batch`. False if each call is left by itself. */
bool fuse(fusion *self);

/* The task for a group of more than one member. */
void fused_task(const fusion *self, const group *formed, task *out);
