/* The watcher closes the batch when calls pause, so that work starts without being waited for. */
#pragma once

#include "sched/scheduler.h"

void watcher_init(scheduler *self);

/* Tells of a call that has joined the batch. False if no thread could be started to watch it. Needs
 * the store's lock. */
bool watcher_notice(scheduler *self);

void watcher_close(scheduler *self);
