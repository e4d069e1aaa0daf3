#include "base/spin.h"

#include <sched.h>

#include "base/clock.h"

enum { PAUSES_A_MOMENT = 16 };

/* Leaves the core's resources to its other hardware thread. */
static void pause_briefly(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

bool spin_before(int64_t end_ns) {
    for (int i = 0; i < PAUSES_A_MOMENT; i++) pause_briefly();
    sched_yield();
    return clock_ns() < end_ns;
}

void spin_to_lock(pthread_mutex_t *lock) {
    if (pthread_mutex_trylock(lock) == 0) return;
    for (int64_t end_ns = clock_ns() + SPIN_NS; spin_before(end_ns);)
        if (pthread_mutex_trylock(lock) == 0) return;
    pthread_mutex_lock(lock);
}
