/* The scheduler decides when each task runs. This is the state that its files share, all of which
 * is guarded by the store's lock. */
#pragma once

#include <semaphore.h>

#include "exec/execution.h"

enum { MAX_WORKERS = 64 };

/* The first two stages count as one more claim that is not granted. */
typedef enum task_stage {
    STAGE_BATCHED,
    STAGE_KEPT,    /* by its caller, who has closed its batch and may yet run it */
    STAGE_WAITING, /* for its claims */
    STAGE_QUEUED,
    STAGE_RUNNING, /* or it has run early, and waits for its claims */
    STAGE_ENDED    /* or dropped: its claims have left */
} task_stage;

/* The scheduler's part of a task. A task is pending from its submission until it has run on the
 * CPU or been launched on a GPU. After a launch it is in flight, until it is seen to have ended. */
typedef struct pending_task {
    claimant claimant; /* first, so that a claim leads back here */
    uint64_t sequence;
    int64_t overdue_ns; /* 0 until something has waited for it as the oldest task */
    uint64_t thread;    /* its caller */
    task_stage stage;
    bool has_run;                     /* early */
    bool is_awaited;                  /* a waiting thread can make no progress until it starts */
    uint64_t awaited;                 /* the holds and functions that it waits for; see fusing.c */
    struct reply *reply;              /* NULL unless its caller waits for it */
    struct early_result *early;       /* how it ended, if it has run early */
    struct pending_task *prev, *next; /* among the pending, then those in flight, then the spares */
    struct pending_task *prev_in_queue, *next_in_queue; /* in a worker queue, or the batch */
    uint64_t versions[BERTH_MAX_OPERANDS]; /* of each claim's data, when it was launched */
    execution run;
} pending_task;

#define QUEUE_APPEND(list, added) DL_APPEND2(list, added, prev_in_queue, next_in_queue)
#define QUEUE_DELETE(list, taken) DL_DELETE2(list, taken, prev_in_queue, next_in_queue)

/* The calls that have not been placed yet. */
typedef struct open_batch {
    pending_task *members;         /* in call order */
    atomic_int size;               /* may be read without the lock */
    _Atomic uint64_t closed_count; /* likewise */
    int dropped;
} open_batch;

/* The thread that closes the batch when calls pause. */
typedef struct watcher {
    _Atomic uint64_t calls; /* it reads this and `ending` without the lock */
    atomic_bool ending;
    bool has_thread, is_asleep;
    sem_t woken;
    pthread_t thread;
} watcher;

/* A thread's own use of some data: an acquire, a lease's matrix, an export, or a mere wait. */
typedef struct hold {
    claimant claimant; /* first, likewise */
    claim claim;
    uint64_t thread;
    piece *piece;             /* that it has pinned, if it is not on the host */
    bool is_export;           /* it belongs to no thread, since any may end it */
    bool forgotten;           /* by a fork, which took it out of the queue */
    bool wrote;               /* the holder was given the memory to write */
    struct hold *prev, *next; /* among all holds */
    struct hold *sibling;     /* of the same handle or lease */
} hold;

/* The ready tasks of one place, and the threads that run them. Each place has its own, so that
 * waiting for one place never stalls another. */
typedef struct worker_queue {
    struct scheduler *scheduler;
    pending_task *first; /* in call order */
    atomic_int length;
    int worker_count;
    int looking;  /* workers that are awake, and about to look at the queue */
    int sleeping; /* less those that have been called */
    int calls;    /* wake-ups not yet answered */
    bool ending;
    pthread_cond_t called;
    pthread_t workers[MAX_WORKERS];
} worker_queue;

typedef struct scheduler {
    store store; /* first, so that any storage or task leads back here */
    const berth_config *config;
    data_set data;
    open_batch batch;
    watcher watcher;
    pending_task *pending;    /* in call order */
    atomic_int pending_count; /* of their calls; may be read without the lock */
    int foreign_count;        /* of those, how many call the engine's functions */
    uint64_t last_sequence;
    hold *holds;
    struct waiter *waiters;
    uint64_t last_visit;
    int64_t next_search_ns, next_release_ns; /* for tasks that are held back */
    worker_queue queues[HOST + 1];
    pending_task *in_flight[MAX_CONTEXTS][MAX_LANES]; /* in each lane's order */
    pending_task *spares; /* malloc and free would add a third to the time of a small task */
    int spare_count;

    struct fusing *fusing; /* NULL until it is first needed */
    executor executor;
    placer placer;
} scheduler;

static inline scheduler *scheduler_of(const matrix_data *data) {
    return (scheduler *)data->storage.store;
}

void scheduler_init(scheduler *self, berth_pool *pool, const blas_table *blas);

/* Waits for the tasks submitted so far to end. */
berth_status scheduler_wait_for_all(scheduler *self);

/* For a scheduler that has no tasks and no handles. */
void scheduler_close(scheduler *self);

/* In a forked child, with the lock held: fails what was unfinished, and forgets the other threads.
 */
void scheduler_reset_after_fork(scheduler *self);
