/* The BLAS and LAPACK that the program would have called without this library. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* To be cast to the routine's own type. */
typedef void (*host_function)(void);

enum { MAX_BINDINGS = 32 };

/* The routine for the callers whose code lies from `start` up to `end`. */
typedef struct binding {
    uintptr_t start, end;
    host_function address;
} binding;

typedef struct host_routine {
    const char *name;
    /* Set if the program started with a library that has it, which then serves every caller. */
    _Atomic(host_function) for_everyone;
    /* One lock guards the rest, for all routines. */
    unsigned long long unloads; /* the loader's count, when the bindings were made */
    unsigned binding_count;     /* beyond the limit, each replaces the oldest */
    binding bindings[MAX_BINDINGS];
} host_routine;

/* Aborts if no library has the routine, since BLAS has no way to say so. */
host_function host_find(host_routine *routine, const void *caller);

/* `caller` is an address in the code that made the call. */
static inline host_function host_address(host_routine *routine, const void *caller) {
    host_function known = atomic_load_explicit(&routine->for_everyone, memory_order_acquire);
    return known ? known : host_find(routine, caller);
}

/* The file that holds the host's dgemm, or "". */
const char *host_library(void);
