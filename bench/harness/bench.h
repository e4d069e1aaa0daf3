/* One run of berth-bench: what was asked for, the machine, and what its suites share. */
#ifndef BERTH_BENCH_BENCH_H
#define BERTH_BENCH_BENCH_H

#include <berth/berth.h>
#include <limits.h>
#include <stdbool.h>

#include "harness/cuda_baselines.h"

#define COUNT_OF(items) ((int)(sizeof(items) / sizeof((items)[0])))
#define MAX_SHAPES 32
#define MAX_RUNTIMES 8

typedef struct shape {
    int64_t rows, cols;
} shape;

typedef struct shape_list {
    int count;
    shape items[MAX_SHAPES];
} shape_list;

typedef struct options {
    shape_list squares, shapes; /* from --sizes and --shapes; empty for a suite's own */
    shape_list widths;          /* from --widths, as squares */
    const char *json_path, *only;
    uint32_t seed; /* of the shapes that are drawn at random */
    bool quick, verbose;
} options;

typedef struct hardware {
    char cpu[128];
    berth_pool_info pool;
    berth_device_info gpu; /* context 0 */
    int contexts;
    bool simulated;
} hardware;

/* Host memory, handed out as a stack, so that a page is faulted in once for all suites. */
typedef struct arena {
    char *base;
    size_t capacity_bytes, used_bytes;
} arena;

typedef struct bench {
    options options;
    hardware hardware;
    arena arena;
    berth_runtime *runtime;            /* the default options, and no calibration */
    const cuda_baselines *cuda;        /* NULL without a real GPU */
    char cuda_problem[256];            /* why, if there is a real GPU and `cuda` is NULL */
    char folder[PATH_MAX / 2];         /* temporary; removed at the end */
    bool calibrated;                   /* whether `folder` holds a calibration */
    berth_runtime *live[MAX_RUNTIMES]; /* `runtime` and those of the open scopes, oldest first */
    int live_count;
    struct report *report;
} bench;

/* These print the cause and return false if they fail. `bench_stop` undoes either. */
bool bench_start(bench *run);
bool bench_start_without_berth(bench *run);
void bench_stop(bench *run);

/* A runtime from the environment and then `settings`: name, value, ..., NULL. */
berth_status bench_create_runtime(bench *run, const char *const *settings, berth_runtime **out);
void bench_destroy_newest_runtime(bench *run);

/* The path of a file that lies beside libberth. */
void bench_library_path(const char *file, char path[PATH_MAX]);

/* Loads the CUDA baselines from beside libberth. NULL, with `cuda_problem`, if it cannot. */
const cuda_baselines *bench_load_cuda(bench *run);

static inline const shape_list *given_or(const shape_list *given, const shape_list *standard) {
    return given->count > 0 ? given : standard;
}

#endif
