/* A scope owns what one measurement needs and keeps its first failure. After a failure the helpers
 * that take a scope do nothing, so a suite reads as its steps and ends with one scope_close. */
#ifndef BERTH_BENCH_SCOPE_H
#define BERTH_BENCH_SCOPE_H

#include <stdatomic.h>

#include "harness/bench.h"

typedef struct scope {
    bench *run;
    size_t arena_mark;
    struct resource *newest;
    atomic_bool failed;
    char error[256];
} scope;

/* Scopes nest: only the innermost open one may take anything. */
scope scope_open(bench *run);
scope scope_within(const scope *outer); /* starts out failed if `outer` has */
void scope_close(scope *s);

static inline bool scope_ok(const scope *s) { return !s->failed; }

/* These three may be called from any thread, and return scope_ok. */
bool scope_fail(scope *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool expect(scope *s, berth_status status) {
    return status == BERTH_OK ? scope_ok(s) : scope_fail(s, "%s", berth_last_error());
}

static inline bool expect_cuda(scope *s, const char *error) {
    return error ? scope_fail(s, "%s", error) : scope_ok(s);
}

/* Each returns NULL if the scope has failed. Memory is not cleared. */
void *scope_host_memory(scope *s, int64_t count, size_t item_bytes);
double *scope_device_memory(scope *s, int64_t count);
berth_runtime *scope_runtime(scope *s, const char *const *settings);

/* A runtime that runs each call by itself, to time a run of single operations. */
static inline berth_runtime *scope_unfused_runtime(scope *s) {
    return scope_runtime(s, (const char *const[]){"FUSE", "off", NULL});
}

/* Takes over a matrix, which it discards on closing. */
berth_matrix *scope_adopt(scope *s, berth_matrix *matrix);

#endif
