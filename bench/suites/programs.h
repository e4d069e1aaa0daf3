/* Whole programs, written as an engine would write them. */
#ifndef BERTH_BENCH_PROGRAMS_H
#define BERTH_BENCH_PROGRAMS_H

#include "harness/work.h"

/* Ridge regression on an m x n matrix, by conjugate gradients. */
extern const operation ridge_program;

/* Standardises the columns of an m x n matrix, then takes their covariance. */
extern const operation covariance_program;

/* Several threads, each with many tiny products, a sum and an n x n product. */
extern const operation mixed_program;

#endif
