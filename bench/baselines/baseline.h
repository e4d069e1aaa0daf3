/* A work's job, done by a vendor's library on the same inputs. Where that library is missing, the
 * contender has no `call`, and its row has no baseline. */
#ifndef BERTH_BENCH_BASELINE_H
#define BERTH_BENCH_BASELINE_H

#include "harness/work.h"

/* Resident, unless the name says otherwise. */
contender cublas_product(const work *w); /* gemm, or gemv if B is one column; also for `gram` */
contender cublas_syrk(const work *w);
contender cublas_with_copies(const work *w);
contender cusolver_qr(const work *w);

/* A batch starts from zeros, and each call adds to the last: A B, or SCALE_FACTOR A. */
contender cublas_accumulate(const work *w);

contender openblas_product(const work *w);
contender openblas_dgels(const work *w);

/* Checks the latest result of any of those, or only fetches it; NULL if there is none. */
void baseline_check(const contender *c);
const array *baseline_result(const contender *c);

/* The device's copy rate, as the time to move one byte. Reads and writes both count. */
timing time_device_byte(bench *run, int64_t elements);

/* One of OpenBLAS's own routines, whatever is preloaded; or NULL. */
void *openblas_routine(const char *name);

/* The file that OpenBLAS was loaded from, or NULL. */
const char *openblas_path(void);

#endif
