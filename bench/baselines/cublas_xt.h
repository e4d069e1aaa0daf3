/* cuBLASXt as a baseline, with as much of the GPU's memory as it cares to take. */
#ifndef BERTH_BENCH_CUBLAS_XT_H
#define BERTH_BENCH_CUBLAS_XT_H

#include "harness/work.h"

/* The best time for a work's square product from the host. `note` says which settings won.
 * Settings that cuBLASXt refuses are left out, but a wrong result fails the work's scope. */
timing cublas_xt_best_time(const work *w, label *note);

#endif
