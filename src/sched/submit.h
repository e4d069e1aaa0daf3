/* The way in, and all that the operations see of the scheduler. */
#pragma once

#include "task/task.h"

/* Checks the flags, then adds a copy of the task to the batch. Unless `report` is NULL, it waits
 * until the task is launched or has failed, and fills that in. */
berth_status submit_task(task *given, berth_solve_report *report);

/* The short cut, for one tiny kernel whose operands are on the host and free. It makes no task,
 * which would take as long again as the kernel. `views` are the output, as the kernel takes it, and
 * the inputs that are matrices; `blocks` says where in `call` each goes. False if the work has to
 * be submitted after all. */
bool run_if_tiny(kernel_call *call, block *const *blocks, const window *views, int count,
                 double flops, berth_flags flags);
