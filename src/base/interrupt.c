#include "base/interrupt.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"

enum { CHECK_PERIOD_NS = 50000000 }; /* to a person at a keyboard, this is at once */

_Thread_local int thread_ignores_interrupts;
_Thread_local bool thread_in_interrupt_check;
static _Thread_local int64_t next_check_ns;

static bool is_checking(const berth_config *config) {
    return config->interrupt_check && !thread_ignores_interrupts && !thread_in_interrupt_check &&
           !thread_in_callback;
}

int64_t interrupt_deadline(const berth_config *config, int64_t deadline_ns) {
    return is_checking(config) ? min_i64(deadline_ns, next_check_ns) : deadline_ns;
}

berth_status interrupt_check(const berth_config *config) {
    if (!is_checking(config) || clock_ns() < next_check_ns) return BERTH_OK;
    thread_in_interrupt_check = true;
    bool interrupted = config->interrupt_check(config->interrupt_user) != 0;
    thread_in_interrupt_check = false;
    next_check_ns = clock_ns() + CHECK_PERIOD_NS;
    return interrupted ? fail(BERTH_ERR_INTERRUPTED, "the wait was interrupted") : BERTH_OK;
}
