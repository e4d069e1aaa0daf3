/* Random programs of operations, acquires and destroys, each run on a thread of its own beside a
 * model in plain loops. All values are small integers, so every result must match exactly. */
#ifndef BERTH_TESTS_WORKLOAD_H
#define BERTH_TESTS_WORKLOAD_H

#include <berth/berth.h>
#include <stdbool.h>

enum { WORKLOAD_MAX_THREADS = 64 };

typedef enum fault_level {
    NO_FAULTS,
    SURVIVABLE_FAULTS, /* only those that retries must absorb, so every operation must succeed */
    ANY_FAULTS         /* also lost GPUs and calls that never work again, so any result may fail */
} fault_level;

typedef struct workload {
    uint64_t seed;
    int threads;
    int steps;   /* for each thread */
    bool forced; /* whether every operation is forced to a GPU, or each draws its own flags */
    fault_level faults;
} workload;

typedef struct workload_outcome {
    uint64_t right, failed; /* results that were compared, and calls that gave a clear error */
    uint64_t wrong;         /* each is described on standard error */
} workload_outcome;

/* Runs the programs to their end, leaves no matrix behind, and adds to `outcome`. */
void workload_run(berth_runtime *runtime, const workload *work, workload_outcome *outcome);

/* A runtime to run them on, drawn from the seed: either policy, on one to four tiny GPUs of unequal
 * size, or on two small contexts of the real card if BERTH_BACKEND is cuda. */
berth_runtime *workload_runtime(const workload *work);

/* Reads `[SEED [LENGTH]]`, keeping the defaults for what is not given. Exits on bad usage. */
void workload_arguments(int count, char **arguments, const char *length_name, uint64_t *seed,
                        uint64_t *length);

#endif
