/* Pays for a GPU's first uses in the background, while the CPU does the real work. Tasks are run on
 * made-up data of their own shapes, so that the libraries load the very kernels they will need. */
#pragma once

#include "exec/execution.h"

/* Starts on what `cold` wants for its members, unless a rehearsal is running. Needs the store's
 * lock. */
void rehearsal_start(executor *self, const plan *cold, const batch_member *members, int count);

void rehearsal_join(executor *self);
