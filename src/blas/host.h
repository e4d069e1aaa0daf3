/* The BLAS and LAPACK that the program would have called without this library. */
#ifndef BERTH_BLAS_HOST_H
#define BERTH_BLAS_HOST_H

#include <stdatomic.h>

/* To be cast to the routine's own type. */
typedef void (*host_function)(void);

typedef struct host_routine {
    const char *name;
    _Atomic(host_function) address; /* NULL until it is first needed */
} host_routine;

/* Aborts if no library has the routine, since BLAS has no way to say so. */
host_function host_find(host_routine *routine);

static inline host_function host_address(host_routine *routine) {
    host_function known = atomic_load_explicit(&routine->address, memory_order_acquire);
    return known ? known : host_find(routine);
}

/* The file that holds the host's dgemm, or "". */
const char *host_library(void);

#endif
