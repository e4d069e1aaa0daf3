/* The engine's own tasks. */
#ifndef BERTH_OPS_FOREIGN_H
#define BERTH_OPS_FOREIGN_H

#include "storage/store.h"

berth_status submit_foreign(store *owner, const berth_task *given, berth_flags flags);

#endif
