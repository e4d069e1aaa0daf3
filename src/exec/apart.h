/* Taking apart a fused task that cannot run whole, so that each of its results fares as it would
 * have from separate calls. Everything here needs the store's lock. */
#pragma once

#include "exec/execution.h"

/* Whether a task that has failed is a fused one, and has written none of its results. */
bool can_take_apart(const execution *failed);

/* Computes the results that do not follow from `unsound`, a bit for each claim whose old contents
 * cannot be had, and notes them in `spared`. */
void execute_sound_part_unlocks(executor *self, execution *failed, unsigned unsound);

/* For a task that has computed all its results, or those in `spared`, before `unsound` were found
 * to be so: leaves in `spared` those that do not follow from them. */
void spare_sound_results(execution *ran, unsigned unsound, bool has_all);

/* For a task that does not fit and cannot be split: runs its fold and its stores one after the
 * other, since each of those can be. */
berth_status execute_in_two_unlocks(executor *self, execution *failed);
