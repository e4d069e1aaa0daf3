/* Single operations in both types and layouts and at many widths, against the copy rate. */
#ifndef BERTH_BENCH_WIDTHS_H
#define BERTH_BENCH_WIDTHS_H

#include "harness/single.h"

/* Reports a row for each cell, and prints them as a grid, with the worst and the mean. */
void time_widths(bench *run, const single_list *singles);

#endif
