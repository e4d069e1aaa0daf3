#include "base/clock.h"

#include <errno.h>
#include <time.h>

enum { NS_PER_SECOND = 1000000000, NS_PER_MS = 1000000 };

static struct timespec to_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND};
}

int64_t clock_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t deadline_after_ms(int64_t timeout_ms) {
    if (timeout_ms < 0 || timeout_ms > NO_DEADLINE / NS_PER_MS / 2) return NO_DEADLINE;
    return clock_ns() + timeout_ms * NS_PER_MS;
}

void sleep_ns(int64_t duration_ns) {
    struct timespec duration = to_timespec(duration_ns);
    nanosleep(&duration, NULL);
}

void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t deadline_ns) {
    if (deadline_ns == NO_DEADLINE) return pthread_cond_wait(condition, lock) == 0;
    struct timespec deadline = to_timespec(deadline_ns);
    return pthread_cond_timedwait(condition, lock, &deadline) != ETIMEDOUT;
}

void semaphore_wait_until(sem_t *semaphore, int64_t deadline_ns) {
    struct timespec deadline = to_timespec(deadline_ns);
    if (deadline_ns == NO_DEADLINE)
        sem_wait(semaphore);
    else
        sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline);
}
