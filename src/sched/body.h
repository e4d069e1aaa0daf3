/* What a matrix and its views share: storage, the queue of those who want it, and its history.
 * Everything here is guarded by the store's lock. */
#ifndef BERTH_SCHED_BODY_H
#define BERTH_SCHED_BODY_H

#include "plan/plan.h"
#include "storage/storage.h"

typedef struct scheduler scheduler;
typedef struct task task;
typedef struct claim claim;

typedef struct callback {
    void (*function)(void *user);
    void *user;
} callback;

typedef struct body {
    storage storage;
    scheduler *scheduler;
    int handles;
    int users;         /* handles and claims; at 0 the contents go */
    int ghosts;        /* launched tasks that still name it; at 0 of both the struct goes */
    bool is_temporary; /* it has no handle, but has memory */

    claim *granted, *waiting; /* each in call order */
    int granted_writers, claimed_writes, claimed_reads;

    uint64_t version;
    berth_status failure;
    char *failure_message;
    decision decision; /* of the last operation that wrote it */
    task *producer;    /* that operation, while it is in flight and could be run again */
    bool recovering;

    /* For the planner. */
    place_set incoming; /* where placed tasks are about to bring it */
    place_set planned;  /* where it will be after all submitted work; none while it is blank */
    bool read_on_host;  /* since it was last written; taken as the habit of its user */
    double rent_seconds[2];
    uint64_t streamed_bytes; /* sent to GPUs in small views */
    int64_t ready_ns;        /* when its last write is predicted to end */

    bool discarded;
    void (*done)(void *user);
    void *done_user;
    callback give_back; /* returns an imported buffer to its owner */
    struct body *prev, *next;
} body;

/* A rows x cols matrix on a body, whose element (0, 0) is the storage's (row, col). */
typedef struct window {
    body *body;
    int64_t row, col, rows, cols;
    bool transposed;
} window;

struct berth_matrix {
    window window;
    bool read_only;
    bool made_by_wrap;
    struct hold *holds; /* its acquires */
};

static inline rect window_rect(window w) {
    return w.transposed ? (rect){w.row, w.col, w.cols, w.rows}
                        : (rect){w.row, w.col, w.rows, w.cols};
}

static inline window window_transposed(window w) {
    return (window){w.body, w.row, w.col, w.cols, w.rows, !w.transposed};
}

static inline window window_part(window w, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    return (window){w.body,
                    w.row + (w.transposed ? col : row),
                    w.col + (w.transposed ? row : col),
                    rows,
                    cols,
                    w.transposed};
}

static inline berth_dtype window_dtype(window w) { return w.body->storage.dtype; }
static inline bool window_is_empty(window w) { return !w.rows || !w.cols; }

static inline uint64_t window_bytes(window w) {
    return (uint64_t)(w.rows * w.cols * dtype_bytes(window_dtype(w)));
}

static inline bool window_is_whole(window w) {
    return window_bytes(w) == storage_bytes(&w.body->storage);
}

static inline bool windows_equal(window a, window b) {
    return a.body == b.body && a.row == b.row && a.col == b.col && a.rows == b.rows &&
           a.cols == b.cols && a.transposed == b.transposed;
}

/* The window on the copy in a place. */
static inline block window_block(window w, int place) {
    block part = block_part(storage_block(&w.body->storage, place), w.row, w.col, w.rows, w.cols);
    part.transposed = w.transposed;
    return part;
}

/* What berth_matrix_create and the two wraps are given. */
typedef struct matrix_recipe {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    bool wraps;
    void *data;
    int64_t ld;
} matrix_recipe;

/* Takes the lock. */
berth_status matrix_new(scheduler *owner, const matrix_recipe *recipe, berth_matrix **out);

/* Tells the planner of a use in a place. A write ends the worth of any move, so rent starts anew.
 */
static inline void body_plan_use(body *self, int place, bool writes) {
    if (writes) self->rent_seconds[TOWARDS_GPU] = self->rent_seconds[TOWARDS_HOST] = 0;
    if (writes || self->planned) self->planned = place_bit(place) | (writes ? 0 : self->planned);
}

/* Gives up one use. After the last it waits, frees the contents and calls `done`. */
void body_drop(body *self);
void body_drop_ghost(body *self);

/* Counts the body among the scheduler's temporaries, or no longer. */
void body_set_temporary(body *self, bool is_temporary);

/* Notes that the body has been written, by a task or a holder. */
void body_note_write(body *self);

/* The same for an operation, which ended with `status` and the thread's message. */
void body_note_result(body *self, const decision *made, berth_status status);

/* Marks it with `status` and the thread's message, unless it has a mark. */
void body_mark_failed(body *self, berth_status status);
void body_clear_failure(body *self);

/* For one whose claim is granted: fails with the mark, or if the contents are lost and cannot be
 * computed again. Waits. */
berth_status body_check(body *self);

/* The same, then brings `part` to the host. Waits. */
berth_status body_read_on_host(body *self, rect part);

/* Makes the host copy the only one, bringing the contents first if asked. Waits. */
berth_status body_write_on_host(body *self, bool keep_contents);

#endif
