#include "baselines/cublas_xt.h"

#include <unistd.h>

#include "baselines/tiling.h"
#include "harness/check.h"
#include "harness/report.h"

/* The standard product takes longer than this, so it is timed once or twice for each setting. */
#define TRIAL_BUDGET_SECONDS 0.3

typedef struct operands {
    scope *scope;
    array a, b;
} operands;

typedef struct trial {
    scope *scope;
    blas_product product;
} trial;

static void call_tiled(void *state) {
    const trial *t = state;
    expect_cuda(t->scope, t->scope->run->cuda->tiled_gemm(&t->product));
}

/* cuBLASXt takes a matrix as pinned if its first address is, so no two may share a page. */
static array on_its_own_pages(scope *s, shape size) {
    scope_host_memory(s, sysconf(_SC_PAGESIZE), 1);
    return array_poisoned(s, size, BERTH_COL_MAJOR);
}

static timing time_product(scope *s, const operands *given, const array *result, int tile) {
    /* One tile warms it up, as the whole product takes seconds. */
    trial t = {s, {false, tile, tile, tile, given->a.data, given->b.data, 0, result->data}};
    if (scope_ok(s)) call_tiled(&t);
    t.product.m = t.product.n = t.product.k = (int)result->rows;
    contender tiled = {.call = call_tiled, .state = &t, .skip_warm_up = true};
    time_in_turns(s, &tiled, 1, 1, TRIAL_BUDGET_SECONDS);
    return tiled.time;
}

static timing time_with(void *state, tiling settings) {
    const operands *given = state;
    if (!scope_ok(given->scope)) return (timing){0};
    scope s = scope_within(given->scope);
    array result = on_its_own_pages(&s, (shape){given->a.rows, given->b.cols});
    expect_cuda(&s, s.run->cuda->open_tiled(settings.tile, settings.pin));
    timing time = time_product(&s, given, &result, settings.tile);
    s.run->cuda->close_tiled();
    if (scope_ok(&s)) {
        check_product(&s, &result, 1, &given->a, &given->b);
        if (!scope_ok(&s)) scope_fail(given->scope, "baseline: %s", s.error);
    } else {
        report_remark("cuBLASXt with tiles of %d is left out: %s", settings.tile, s.error);
        time = (timing){0};
    }
    scope_close(&s);
    return time;
}

timing cublas_xt_best_time(const work *w, label *note) {
    if (!w->scope->run->cuda) return (timing){0};
    operands given = {w->scope, w->a.values,
                      on_its_own_pages(w->scope, (shape){w->job.k, w->job.n})};
    array_copy(w->scope, &given.b, &w->b.values);
    return best_tiled_time("cuBLASXt", w->job.n, time_with, &given, note);
}
