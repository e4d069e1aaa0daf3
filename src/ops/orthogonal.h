/* The tasks of a thin QR, for calls that go by panels. */
#pragma once

#include "ops/parts.h"

/* Whether a tall A has panels that fit, and are tall themselves. */
bool qr_panels_fit(const parts *all, window a);

/* Makes what `finish` gives of the short stack that A's panels leave, and multiplies that back out
 * into `q`, unless that has no data. `finish` gets the stack and the window for its Q. */
typedef void (*stack_finisher)(parts *all, window q, window stacked, const void *user);
void reduce_by_panels(parts *all, window q, window a, stack_finisher finish, const void *user);
