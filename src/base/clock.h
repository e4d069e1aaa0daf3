/* The monotonic clock, deadlines on it, and waiting until one. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

int64_t clock_ns(void);
static inline double seconds_since(int64_t start_ns) {
    return 1e-9 * (double)(clock_ns() - start_ns);
}

/* NO_DEADLINE for a timeout below 0. */
int64_t deadline_after_ms(int64_t timeout_ms);

void sleep_ns(int64_t duration_ns);

/* A condition variable that times its waits by this clock. */
void condition_init(pthread_cond_t *condition);

/* Returns false once the deadline has passed. */
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns);

/* Takes the semaphore, or gives up at the deadline or on a signal. */
void semaphore_wait_until(sem_t *semaphore, int64_t deadline_ns);
