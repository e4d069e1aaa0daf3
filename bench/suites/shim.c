/* dgemm in a program that knows nothing of berth, with libberth-blas preloaded. The program is a
 * child process, which times its global dgemm in turns with OpenBLAS's own. The shim's
 * counters are out of its sight, but no call can be dropped: each returns with its result. */
#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "baselines/baseline.h"
#include "baselines/nvblas.h"
#include "harness/check.h"
#include "harness/child.h"
#include "suites/suites.h"

/* The largest is first, as the warm-up that starts the GPUs. */
static const shape_list standard_sizes = {10,
                                          {{8192, 8192},
                                           {2048, 2048},
                                           {1024, 1024},
                                           {768, 768},
                                           {512, 512},
                                           {256, 256},
                                           {128, 128},
                                           {64, 64},
                                           {32, 32},
                                           {16, 16}}};

enum {
    MAY_MOVE_FROM_SIDE = 369, /* the shim keeps smaller products on the host */
    NVBLAS_FROM_SIDE = 2048,  /* below this OpenBLAS is the faster, and each trial takes seconds */
    HEADLINE_SIDE = 8192,     /* from here on, OpenBLAS takes 8 times as long as NVBLAS */
    BATCH_SIDE = 256          /* a batch has about the work of one product of this side */
};

#define MOST_TIME_RATIO 1.1
#define ALLOWANCE_SECONDS 0.1e-6

typedef struct sheet {
    shape_list sizes;
    bool has_nvblas;
    timing shim[MAX_SHAPES], openblas[MAX_SHAPES];
} sheet;

typedef struct caller {
    fortran_dgemm *dgemm;
    blas_product product;
} caller;

static void call(void *state) {
    const caller *c = state;
    call_dgemm(c->dgemm, &c->product);
}

static void time_size(scope *s, sheet *times, int index) {
    shape size = times->sizes.items[index];
    int n = (int)size.rows;
    array a = array_random(s, size, BERTH_COL_MAJOR, 0, 1);
    array b = array_random(s, size, BERTH_COL_MAJOR, 0, 1);
    array c = array_poisoned(s, size, BERTH_COL_MAJOR);
    blas_product product = {false, n, n, n, a.data, b.data, 0, c.data};
    caller openblas = {(fortran_dgemm *)openblas_routine("dgemm_"), product};
    caller shim = {(fortran_dgemm *)dlsym(RTLD_DEFAULT, "dgemm_"), product};
    if (!scope_ok(s) || !openblas.dgemm || !shim.dgemm) {
        scope_fail(s, "OpenBLAS or libberth-blas is missing");
        return;
    }

    call(&shim);
    check_product(s, &c, 1, &a, &b);
    contender both[] = {{.call = call, .state = &shim}, {.call = call, .state = &openblas}};
    int count = times->has_nvblas && n >= HEADLINE_SIDE ? 1 : 2;
    int batch = (int)ceil(pow((double)BATCH_SIDE / n, 3));
    time_in_turns(s, both, count, s->run->options.quick ? 1 : batch, ROW_BUDGET_SECONDS);
    times->shim[index] = both[0].time;
    times->openblas[index] = both[1].time;
}

static void time_sizes(scope *s, void *contents) {
    sheet *times = contents;
    for (int i = 0; i < times->sizes.count && scope_ok(s); i++) {
        scope own = scope_within(s);
        time_size(&own, times, i);
        if (!scope_ok(&own)) scope_fail(s, "%s", own.error);
        scope_close(&own);
    }
}

const child_kind shim_child = {"shim", sizeof(sheet), time_sizes};

static void fill_in(scope *s, sheet *times) {
    char shim[PATH_MAX], setting[PATH_MAX + 16];
    bench_library_path("libberth-blas.so", shim);
    snprintf(setting, sizeof setting, "LD_PRELOAD=%s", shim);
    report_progress(make_label("dgemm under libberth-blas"));
    child_run(s, &shim_child, setting, times);
}

static void report_size(const scope *s, const sheet *times, int index) {
    int64_t n = times->sizes.items[index].rows;
    row outcome = {.name = make_label("dgemm %" PRId64 ", preloaded", n),
                   .on_gpu = s->run->hardware.contexts > 0 && n >= MAY_MOVE_FROM_SIDE,
                   .berth = times->shim[index],
                   .baseline = times->openblas[index],
                   .baseline_name = {"OpenBLAS"},
                   .measure = MEASURE_TIME_RATIO};
    if (times->has_nvblas && n >= NVBLAS_FROM_SIDE && scope_ok(s)) {
        timing nvblas = nvblas_best_time(s->run, n, &outcome.note);
        if (n >= HEADLINE_SIDE ||
            (nvblas.samples && nvblas.median_seconds < outcome.baseline.median_seconds)) {
            outcome.baseline = nvblas;
            outcome.baseline_name = make_label("NVBLAS");
        }
    }
    if (times->has_nvblas && n >= HEADLINE_SIDE) {
        outcome.measure = MEASURE_SPEEDUP;
        outcome.target = 4;
    } else if (outcome.baseline.samples) {
        outcome.target = MOST_TIME_RATIO + ALLOWANCE_SECONDS / outcome.baseline.median_seconds;
    }
    report_row(s, outcome);
}

void suite_shim(bench *run) {
    /* A sanitizer's runtime has to be the first library of a process. */
    if (dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace")) {
        report_remark("nothing can be preloaded under a sanitizer");
        return;
    }
    sheet times = {.has_nvblas = run->cuda != NULL};
    const shape_list *sizes = given_or(&run->options.squares, &standard_sizes);
    for (int i = 0; i < sizes->count; i++) {
        if (run->cuda || sizes != &standard_sizes || sizes->items[i].rows < NVBLAS_FROM_SIDE)
            times.sizes.items[times.sizes.count++] = sizes->items[i];
    }
    scope s = scope_open(run);
    fill_in(&s, &times);
    for (int i = 0; i < times.sizes.count; i++) report_size(&s, &times, i);
    scope_close(&s);
}
