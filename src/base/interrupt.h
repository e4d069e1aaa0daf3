/* The engine's way to end a wait early: its check, which a waiting thread calls now and then. */
#ifndef BERTH_BASE_INTERRUPT_H
#define BERTH_BASE_INTERRUPT_H

#include <pthread.h>

#include "base/config.h"

/* Set while the thread's waits must run to their end, as when it frees something. */
extern _Thread_local bool thread_ignores_interrupts;

/* The deadline, or the time of the calling thread's next check if that comes first. */
int64_t interrupt_deadline(const berth_config *config, int64_t deadline_ns);

/* Calls the check if it is due, and lets go of `held` meanwhile, unless that is NULL. */
berth_status interrupt_check_unlocks(const berth_config *config, pthread_mutex_t *held);

#endif
