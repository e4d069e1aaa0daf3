/* The mix that keeps a batch on a GPU, but for the tasks that the CPU does so much faster that it
 * pays to fetch their operands: a small solve, say, between large products. */
#pragma once

#include "plan/course.h"

/* Gives each task one side, starting from the course that has all on a GPU. False if that moves no
 * task, or every one. */
bool refine_choices(planning *self, const course *on_cpu, const course *on_gpu, place_set *choices);
