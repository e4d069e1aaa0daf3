#include "harness/scope.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

enum { CACHE_LINE_BYTES = 64 };

typedef struct resource {
    struct resource *older;
    berth_matrix *matrix; /* one of these three is set */
    berth_runtime *runtime;
    void *device_memory;
} resource;

scope scope_open(bench *run) { return (scope){.run = run, .arena_mark = run->arena.used_bytes}; }

scope scope_within(const scope *outer) {
    scope inner = scope_open(outer->run);
    if (!scope_ok(outer)) scope_fail(&inner, "%s", outer->error);
    return inner;
}

bool scope_fail(scope *s, const char *format, ...) {
    if (atomic_exchange(&s->failed, true)) return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->error, sizeof s->error, format, arguments);
    va_end(arguments);
    return false;
}

void *scope_host_memory(scope *s, int64_t count, size_t item_bytes) {
    arena *memory = &s->run->arena;
    if (!scope_ok(s)) return NULL;
    if ((uint64_t)count > (memory->capacity_bytes - memory->used_bytes) / item_bytes) {
        scope_fail(s, "this needs more than three quarters of the host's memory");
        return NULL;
    }
    void *block = memory->base + memory->used_bytes;
    size_t lines = ((size_t)count * item_bytes + CACHE_LINE_BYTES - 1) / CACHE_LINE_BYTES;
    memory->used_bytes += lines * CACHE_LINE_BYTES;
    return block;
}

static resource *add_resource(scope *s) {
    resource *added = scope_host_memory(s, 1, sizeof *added);
    if (!added) return NULL;
    *added = (resource){.older = s->newest};
    s->newest = added;
    return added;
}

double *scope_device_memory(scope *s, int64_t count) {
    resource *added = add_resource(s);
    if (!added) return NULL;
    expect_cuda(s, s->run->cuda->allocate((size_t)count * sizeof(double), &added->device_memory));
    return added->device_memory;
}

berth_runtime *scope_runtime(scope *s, const char *const *settings) {
    resource *added = add_resource(s);
    if (!added || !expect(s, bench_create_runtime(s->run, settings, &added->runtime))) return NULL;
    berth_pool_context_count(berth_runtime_pool(added->runtime)); /* starts the GPUs */
    return added->runtime;
}

berth_matrix *scope_adopt(scope *s, berth_matrix *matrix) {
    resource *added = add_resource(s);
    if (!added) {
        berth_matrix_destroy(matrix);
        return NULL;
    }
    added->matrix = matrix;
    return matrix;
}

static void count_down(void *remaining) { atomic_fetch_sub((atomic_int *)remaining, 1); }

/* Discarding spares the copy back to the host. The buffers are reused next, so it waits. */
static void discard_matrices(const resource *newest) {
    atomic_int remaining = 0;
    for (const resource *r = newest; r; r = r->older) {
        if (!r->matrix) continue;
        remaining++;
        if (berth_matrix_discard(r->matrix, count_down, &remaining) != BERTH_OK) remaining--;
    }
    while (remaining > 0) sched_yield();
}

void scope_close(scope *s) {
    discard_matrices(s->newest);
    for (const resource *r = s->newest; r; r = r->older) {
        if (r->runtime) bench_destroy_newest_runtime(s->run);
        if (r->device_memory) s->run->cuda->release(r->device_memory);
    }
    s->run->arena.used_bytes = s->arena_mark;
}
