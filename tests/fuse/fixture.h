/* What the tests of fusion share: getting calls into one batch, and marking a matrix failed. */
#ifndef BERTH_TESTS_FUSE_FIXTURE_H
#define BERTH_TESTS_FUSE_FIXTURE_H

#include "runtime/harness/harness.h"

#define MARK_MESSAGE "spoilt on purpose"

/* A pause may close a batch at any moment, so calls are made again until none has:
 *
 *     gathering batch = {.runtime = runtime};
 *     do {
 *         begin_batch(&batch);
 *         ...
 *     } while (!end_batch(&batch));
 *
 * Meanwhile a function is kept running, since berth then allows a far longer pause. */
typedef struct gathering {
    berth_runtime *runtime;
    berth_matrix *held; /* NULL, or an input that the function holds, so that no call is tiny */
    int tries;
    uint64_t number, fused_before;
    berth_matrix *own;
    blocker function;
} gathering;

void begin_batch(gathering *self);

/* Leaves the calls so far out of it. */
void restart_batch(gathering *self);

/* Closes the batch, and tells whether it had all the calls since it began. */
bool end_batch(gathering *self);

/* Waits, and gives how much ops_fused has risen in the last try. */
uint64_t fused_in(const gathering *self);

/* The settings that keep all work on one GPU, or on the CPU if the back end has none. */
const char *one_place(void);

/* The same, with so much memory on that GPU. */
berth_runtime *runtime_with_memory(uint64_t bytes, const char *settings);

/* Device memory that the engine keeps with no lease. Borrowing closes the batch. */
void *borrow(berth_runtime *runtime, uint64_t bytes);
void give_back(berth_runtime *runtime, void *memory);

/* A blank column-major matrix of doubles. */
berth_matrix *blank_matrix(berth_runtime *runtime, int64_t rows, int64_t cols);

/* a op scalar, as a new matrix like `a`. The second also gives up the handle of `a`. */
berth_matrix *computed(berth_runtime *runtime, berth_matrix *a, berth_operator op, double scalar);
berth_matrix *consumed(berth_runtime *runtime, berth_matrix *a, berth_operator op, double scalar);

void mark_failed(berth_runtime *runtime, berth_matrix *matrix);

#endif
