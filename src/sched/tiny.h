/* The short way for one tiny kernel whose operands are on the host and free: no task is made. */
#ifndef BERTH_SCHED_TINY_H
#define BERTH_SCHED_TINY_H

#include "sched/body.h"

/* `views` are the output, which is not transposed, and the inputs that are matrices; `blocks` says
 * where in `call` each goes. False if the work has to go the usual way; nothing has changed then.
 */
bool run_if_tiny(kernel_call *call, block *const *blocks, const window *views, int count,
                 double flops, berth_flags flags);

#endif
