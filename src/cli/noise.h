/* Finds the columns of a fit that seem to be mere rounding noise, such as a constant that has been
 * centred. berth_solve scales each column to length 1, and so takes them for data. */
#pragma once

#include <berth/ops.h>

#include "io/io.h"

typedef struct fit {
    const io_matrix *a, *b, *x;
    const berth_solve_report *report;
} fit;

/* Calls `tell` for each, with its largest magnitude. False if memory ran out. */
bool find_noise(const fit *found, void (*tell)(const io_matrix *a, int64_t col, double largest));
