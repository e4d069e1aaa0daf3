#include "base/interrupt.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"

enum { CHECK_PERIOD_NS = 50000000 }; /* to a person at a keyboard, this is at once */

_Thread_local bool thread_ignores_interrupts;
static _Thread_local int64_t next_check_ns;

static bool is_checking(const berth_config *config) {
    return config->interrupt_check && !thread_ignores_interrupts && !thread_in_callback;
}

int64_t interrupt_deadline(const berth_config *config, int64_t deadline_ns) {
    return is_checking(config) ? min_i64(deadline_ns, next_check_ns) : deadline_ns;
}

berth_status interrupt_check_unlocks(const berth_config *config, pthread_mutex_t *held) {
    if (!is_checking(config) || clock_ns() < next_check_ns) return BERTH_OK;
    if (held) pthread_mutex_unlock(held);
    thread_in_callback = true;
    bool interrupted = config->interrupt_check(config->interrupt_user) != 0;
    thread_in_callback = false;
    next_check_ns = clock_ns() + CHECK_PERIOD_NS;
    if (held) pthread_mutex_lock(held);
    return interrupted ? fail(BERTH_ERR_INTERRUPTED, "the wait was interrupted") : BERTH_OK;
}
