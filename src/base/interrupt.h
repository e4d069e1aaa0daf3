/* The engine's way to end a wait early: its check, which a waiting thread calls now and then. */
#pragma once

#include "base/config.h"

/* Above 0 while the thread's waits must run to their end, as when it frees something. */
extern _Thread_local int thread_ignores_interrupts;

/* Set while the thread is in the check, and so in the middle of some other wait. */
extern _Thread_local bool thread_in_interrupt_check;

/* The deadline, or the time of the calling thread's next check if that comes first. */
int64_t interrupt_deadline(const berth_config *config, int64_t deadline_ns);

/* Calls the check if it is due. The caller holds no lock. */
berth_status interrupt_check(const berth_config *config);
