/* The engine's own tasks. */
#ifndef BERTH_OPS_FOREIGN_H
#define BERTH_OPS_FOREIGN_H

#include "sched/scheduler.h"

berth_status submit_foreign(scheduler *owner, const berth_task *given, berth_flags flags);

#endif
