#include "baselines/nvblas.h"

#include <stdio.h>
#include <string.h>

#include "baselines/baseline.h"
#include "baselines/tiling.h"
#include "harness/check.h"

/* Time for two or three products at the standard size. */
#define CHILD_BUDGET_SECONDS 0.1

typedef struct problem {
    bench *run;
    int64_t n;
} problem;

typedef struct files {
    char config[PATH_MAX], log[PATH_MAX];
} files;

typedef struct sheet {
    int n;
    timing time;
} sheet;

typedef struct child {
    scope *scope;
    const cuda_baselines *cuda;
    blas_product product;
} child;

static void call_nvblas(void *state) {
    const child *c = state;
    expect_cuda(c->scope, c->cuda->nvblas_gemm(&c->product));
}

static void time_product(scope *s, void *contents) {
    sheet *trial = contents;
    int n = trial->n;
    child c = {.scope = s, .cuda = bench_load_cuda(s->run)};
    if (!c.cuda) scope_fail(s, "%s", s->run->cuda_problem);
    shape size = {n, n};
    array a = array_random(s, size, BERTH_COL_MAJOR, 0, 1);
    array b = array_random(s, size, BERTH_COL_MAJOR, 0, 1);
    array product = array_poisoned(s, size, BERTH_COL_MAJOR);
    c.product = (blas_product){false, n, n, n, a.data, b.data, 0, product.data};
    contender nvblas = {.call = call_nvblas, .state = &c};
    time_in_turns(s, &nvblas, 1, 1, CHILD_BUDGET_SECONDS);
    check_product(s, &product, 1, &a, &b);
    trial->time = nvblas.time;
}

const child_kind nvblas_child = {"nvblas", sizeof(sheet), time_product};

static bool write_config(const bench *run, const files *paths, tiling settings) {
    const char *cpu_blas = openblas_path();
    FILE *file = cpu_blas ? fopen(paths->config, "w") : NULL;
    if (!file) return false;
    fprintf(file, "NVBLAS_LOGFILE %s\nNVBLAS_TRACE_LOG_ENABLED\n", paths->log);
    fprintf(file, "NVBLAS_CPU_BLAS_LIB %s\n", cpu_blas);
    fprintf(file, "NVBLAS_GPU_LIST %d\n", run->hardware.gpu.ordinal);
    fprintf(file, "NVBLAS_TILE_DIM %d\n", settings.tile);
    if (settings.pin) fputs("NVBLAS_AUTOPIN_MEM_ENABLED\n", file);
    return fclose(file) == 0;
}

/* A trial that fails is left out, and does not fail the row. */
static bool run_child(bench *run, const files *paths, sheet *trial) {
    char setting[PATH_MAX + 32];
    snprintf(setting, sizeof setting, "NVBLAS_CONFIG_FILE=%s", paths->config);
    scope s = scope_open(run);
    bool ran = child_run(&s, &nvblas_child, setting, trial);
    if (!ran) fprintf(stderr, "berth-bench: %s\n", s.error);
    scope_close(&s);
    return ran;
}

/* NVBLAS falls back to the CPU without a word, except in its trace. */
static bool fell_back(const char *log_path) {
    FILE *file = fopen(log_path, "r");
    if (!file) return false;
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) found = strstr(line, "dgemm[cpu]") != NULL;
    fclose(file);
    return found;
}

static timing time_with(void *state, tiling settings) {
    const problem *asked = state;
    bench *run = asked->run;
    files paths;
    snprintf(paths.config, sizeof paths.config, "%s/nvblas.conf", run->folder);
    snprintf(paths.log, sizeof paths.log, "%s/nvblas.log", run->folder);
    remove(paths.log);
    sheet trial = {.n = (int)asked->n};
    bool ran = write_config(run, &paths, settings) && run_child(run, &paths, &trial) &&
               !fell_back(paths.log);
    return ran ? trial.time : (timing){0};
}

timing nvblas_best_time(bench *run, int64_t n, label *settings) {
    return best_tiled_time("NVBLAS", n, time_with, &(problem){run, n}, settings);
}
