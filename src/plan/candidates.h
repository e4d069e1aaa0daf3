/* When each place would finish one task, given the state of things as its turn comes. */
#pragma once

#include "plan/turn.h"

/* Copies overlap with kernels once they fill two such tiles. Each copy wakes a team of threads, and
 * tiles of 4 MiB made a 2048^2 product half again as slow. */
#define PIPELINED_TILE_BYTES (16 * MIB)

/* A caller runs work up to this length itself. It is a few times the cost of handing work to a
 * worker and back. */
#define BRIEF_TASK_SECONDS 150e-6

#define CPU_TASK_SECONDS 1.5e-6 /* berth's own, which on a GPU is part of the launch */

enum { MAX_CANDIDATES = MAX_CONTEXTS + 2 };

/* Lists a candidate for each of `places`, and one for the contexts together if they can share the
 * work. If the task is to be spread, that is the only one for GPUs. Returns the best; NULL if there
 * is no place. */
const candidate *weigh_places(const task_turn *now, place_set places, candidate *each, int *count);

/* The time to bring contents from where they are to a place. */
double move_seconds(const machine *hardware, const cost_model *model, uint64_t bytes,
                    place_set from, int to);
