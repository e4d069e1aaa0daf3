/* Which piece of each matrix a task uses on a context. Needs the store's lock. */
#pragma once

#include "exec/execution.h"
#include "exec/tiling.h"

/* Sets the area of a piece for each claim, which may not exist yet, and the request's `claims`. */
void choose_homes(const execution *run, int place, tiling_request *request, rect *homes);

/* The same for a hold, which needs one pointer. */
rect choose_held_home(const claim *held, int place);
