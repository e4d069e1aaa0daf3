/* A GPU's kernels choose their method by the length and the number of lines. A sweep gives the
 * conformance test's trials the shapes around every such choice. */
#ifndef BERTH_TESTS_DATA_SWEEP_H
#define BERTH_TESTS_DATA_SWEEP_H

#include "support/support.h"

/* The state of each is an operation's name. The first is for one that has an axis, and tries each
 * shape along its rows, with A in both layouts, or turned and down its columns. */
void sweep_lines(void **state);
void sweep_positions(void **state);

#define sweep_test(sweep, name) \
    { #name "_is_right_in_a_" #sweep, sweep, NULL, NULL, #name }

#endif
