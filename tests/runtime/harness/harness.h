/* Tools for tests of threads, leases and processes. */
#ifndef BERTH_TESTS_HARNESS_H
#define BERTH_TESTS_HARNESS_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/support.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* ThreadSanitizer makes each run ten times as long. A sweep of faults takes every so many calls,
 * and a test of seeded programs divides their number. */
#ifdef __SANITIZE_THREAD__
enum { SWEEP_STEP = 5, SEED_DIVISOR = 3 };
#else
enum { SWEEP_STEP = 1, SEED_DIVISOR = 1 };
#endif

/* objects.c */

/* Each destroys the config, as in `pool_from(make_config("LANES=1"))`. */
berth_pool *pool_from(berth_config *config);
berth_runtime *runtime_from(berth_config *config);

berth_device_info describe_context(berth_pool *pool, int context);
berth_lease *take_lease(berth_pool *pool, uint64_t bytes, berth_flags flags);
void *lease_memory(berth_lease *lease, uint64_t bytes);
void skip_unless_sim(void);

/* Column-major doubles on the host, all equal to `value`. */
berth_matrix *constant_matrix(berth_runtime *runtime, int64_t rows, int64_t cols, double value);
/* Acquires a matrix of doubles, on any thread. A success sets `*equal`. */
berth_status compare_with_constant(berth_matrix *matrix, double value, bool *equal);
bool holds_constant(berth_matrix *matrix, double value);
berth_decision decision_of(berth_matrix *matrix);
/* Waits for the runtime's work, then reads the counter. */
uint64_t settled_counter(berth_runtime *runtime, const char *name);

/* Destroys the matrices named, then their runtime. */
#define tear_down(runtime, ...) \
    (destroy_matrices(__VA_ARGS__), assert_ok(berth_runtime_destroy(runtime)))

/* log.c */

/* Sends the config's warnings to a record, which it empties first. Returns the config. */
berth_config *with_recorded_log(berth_config *config);
/* How many recorded warnings contain `text`. */
int warnings_with(const char *text);

/* threads.c */

/* A call made on another thread. */
typedef struct aside {
    pthread_t thread;
    berth_status (*call)(void *argument);
    void *argument;
    berth_status status;
    atomic_int system_id;
    atomic_bool returned;
} aside;

void aside_start(aside *self, berth_status (*call)(void *argument), void *argument);
/* Waits until the thread has gone to sleep inside the call (true) or has returned (false). */
bool aside_blocks(aside *self);
berth_status aside_finish(aside *self);
berth_status call_aside(berth_status (*call)(void *argument), void *argument);

/* Work that does not end until it is opened. */
typedef struct blocker {
    sem_t entered, opened;
} blocker;

/* A running CPU task that holds `matrix` and leaves it as it is. */
void block_matrix(blocker *self, berth_runtime *runtime, berth_matrix *matrix, berth_access access);
/* A queued kernel that holds up the stream of a simulated GPU. */
void block_stream(blocker *self, berth_lease *lease);
void blocker_open(blocker *self);

/* process.c */

/* Bytes that malloc has handed out and not got back. */
uint64_t heap_bytes(void);
/* A number from /proc/self/status, such as "Threads" or "VmRSS" (which is in KiB). */
int64_t process_figure(const char *name);
double clock_seconds(clockid_t clock);
bool under_thread_sanitizer(void);

/* Runs a program, and returns its exit status or 128 plus the signal that ended it. */
int run_program(const char *const arguments[], char *output, size_t capacity);

/* A new empty folder, for remove_folder. */
char *make_folder(void);
void remove_folder(char *path);

#endif
