/* One short life of a runtime on two simulated GPUs: start-up, a little of everything, shutdown.
 * It allocates nothing itself, so every allocation made meanwhile is berth's. */
#ifndef BERTH_TESTS_MIXED_PROGRAM_H
#define BERTH_TESTS_MIXED_PROGRAM_H

typedef struct verdict {
    int clear_errors;
    char wrong[512]; /* the first wrong result or unclear error; empty if there was none */
} verdict;

/* `faults` is a value of SIM_FAULTS. */
verdict run_mixed_program(const char *faults);

#endif
