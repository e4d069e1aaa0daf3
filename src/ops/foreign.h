/* The engine's own tasks. */
#pragma once

#include "storage/store.h"

berth_status submit_foreign(store *owner, const berth_task *given, berth_flags flags);
