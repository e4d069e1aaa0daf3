/* What the example programs share: starting up, stopping on an error, and seeded numbers. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <berth/berth.h>

/* The exit status by which a test runner knows that a program could not run here. */
enum { EXIT_SKIPPED = 77 };

/* Ends the program with berth's message unless `status` is BERTH_OK. */
void check(berth_status status);

/* Ends the program unless `actual` is within `tolerance` of `expected`. */
void check_close(const char *what, double actual, double expected, double tolerance);

/* Ends the program with EXIT_SKIPPED, and the reason, unless the runtime has a GPU. */
void require_gpu(berth_runtime *runtime);

/* A runtime set up from the environment. If BERTH_BACKEND names cuda, a GPU is required. */
berth_runtime *start_runtime(void);

/* Writes "the CPU", "GPU 0" or "simulated GPUs 0, 1" to standard output. */
void print_place(berth_runtime *runtime, const berth_decision *decision);

/* 1 if the runtime's GPUs are simulated. */
int is_simulated(berth_runtime *runtime);

/* The next number of the sequence in `state`, strictly between 0 and 1. */
double random_uniform(uint64_t *state);

/* `count` such numbers, for the caller to free. */
double *random_array(size_t count, uint64_t *state);

#endif
