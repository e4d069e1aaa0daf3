/* What berth itself costs when the work is small. */
#include <inttypes.h>

#include "baselines/baseline.h"
#include "harness/check.h"
#include "suites/suites.h"

enum {
    TINY_SIDE = 16,
    TINY_BATCH = 2000,
    LEASE_BATCH = 10000,
    LEASE_BYTES = 1 << 20,
    CHAIN_SIDE = 32,
    CHAIN_LENGTH = 10000,
    LONE_SIDE = 512,
    STREAM_COUNT = 8,
    STREAM_SIDE = 512,
    STREAM_LENGTH = 400, /* long enough that starting the threads is about 1% of a sample */
    QUICK_LENGTH = 20
};

static int length(const bench *run, int standard) {
    return run->options.quick ? QUICK_LENGTH : standard;
}

static job product_of_side(const bench *run, int64_t standard) {
    const shape_list *sizes = &run->options.squares;
    return square_product(sizes->count > 0 ? sizes->items[0].rows : standard);
}

static void tiny_product(bench *run) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_AUTO, square_product(TINY_SIDE));
    row outcome = {.name = job_label(&w.job, "host"),
                   .baseline_name = {"OpenBLAS"},
                   .measure = MEASURE_EXTRA_SECONDS,
                   .target = 0.3e-6};
    report_row(&s, compare_with(&w, work_from_host(&w), openblas_product(&w),
                                length(run, TINY_BATCH), outcome));
    scope_close(&s);
}

typedef struct lessee {
    scope *scope;
    berth_pool *pool;
} lessee;

static void take_and_return(void *state) {
    const lessee *l = state;
    berth_lease *lease = NULL;
    berth_status status = berth_lease_acquire(l->pool, LEASE_BYTES, -1, BERTH_AUTO, &lease);
    expect(l->scope, status == BERTH_OK ? berth_lease_release(lease) : status);
}

static void free_lease(bench *run) {
    scope s = scope_open(run);
    lessee state = {&s, berth_runtime_pool(run->runtime)};
    contender leasing = {.call = take_and_return, .state = &state};
    time_in_turns(&s, &leasing, 1, length(run, LEASE_BATCH), ROW_BUDGET_SECONDS);
    report_row(&s, (row){.name = {"take and return a lease"},
                         .on_gpu = true,
                         .berth = leasing.time,
                         .measure = MEASURE_SECONDS,
                         .target = 0.5e-6});
    scope_close(&s);
}

static void clear_output(void *state) {
    const work *w = state;
    expect(w->scope, berth_fill(w->out.matrix, 0, w->flags));
    expect(w->scope, berth_matrix_wait(w->out.matrix, -1));
}

static void add_product(void *state) {
    const work *w = state;
    expect(w->scope, berth_matmul(w->out.matrix, 1, w->a.matrix, BERTH_NO_TRANS, w->b.matrix,
                                  BERTH_NO_TRANS, 1, w->flags));
}

static void add_multiple(void *state) {
    const work *w = state;
    berth_matrix *sum = w->out.matrix;
    expect(w->scope, berth_add_scaled(sum, sum, SCALE_FACTOR, w->a.matrix, w->flags));
}

static void check_chain(const work *w, const array *result, int steps) {
    const array *a = &w->a.values;
    if (!result) return;
    if (w->job.operation == &matmul_operation) {
        check_product(w->scope, result, steps, a, &w->b.values);
    } else {
        check_combination(w->scope, result, steps * SCALE_FACTOR, a, 0, a);
    }
}

/* Each step adds to the one before, so a lost or reordered step shows in the result. */
static void dependent_chain(bench *run, job what, void (*step)(void *), row outcome) {
    int steps = length(run, CHAIN_LENGTH);
    scope s = scope_open(run);
    report_progress(outcome.name);
    work w = work_create(&s, scope_unfused_runtime(&s), BERTH_FORCE_GPU, what);
    contender both[] = {work_resident(&w), cublas_accumulate(&w)};
    both[0].prepare = clear_output;
    both[0].call = step;
    time_in_turns(&s, both, COUNT_OF(both), steps, ROW_BUDGET_SECONDS);
    if (scope_ok(&s)) work_from_host(&w).finish(&w);
    check_chain(&w, &w.out.values, steps);
    check_chain(&w, baseline_result(&both[1]), steps);
    outcome.on_gpu = true;
    outcome.berth = both[0].time;
    outcome.baseline = both[1].time;
    outcome.measure = MEASURE_TIME_RATIO;
    outcome.target = 1.5;
    report_row(&s, outcome);
    scope_close(&s);
}

/* With nothing queued behind it, all the time that berth takes to place a call shows. */
static void lone_product(bench *run) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_AUTO, product_of_side(run, LONE_SIDE));
    row outcome = {.name = make_label("one %" PRId64 "^2 product and a wait", w.job.n),
                   .baseline_name = {"cuBLAS gemm"},
                   .measure = MEASURE_EXTRA_SECONDS};
    outcome = compare_with(&w, work_resident(&w), cublas_product(&w), 1, outcome);
    berth_decision last = {.size = sizeof last};
    if (scope_ok(&s)) expect(&s, berth_matrix_decision(w.out.matrix, &last));
    outcome.note = make_label("on %s", last.place == BERTH_PLACE_GPU ? "GPU" : "CPU");
    outcome.on_gpu = true;
    report_row(&s, outcome);
    scope_close(&s);
}

typedef struct streams {
    work works[STREAM_COUNT];
    contender calls[STREAM_COUNT];
    int length;
} streams;

/* A thread with several streams takes them in turn, so that they can overlap for it too. */
static void run_streams(int part, int64_t begin, int64_t end, void *state) {
    (void)part;
    const streams *all = state;
    for (int step = 0; step < all->length; step++) {
        for (int64_t i = begin; i < end; i++) all->calls[i].call(all->calls[i].state);
    }
    for (int64_t i = begin; i < end; i++) all->calls[i].finish(all->calls[i].state);
}

static void on_one_thread(void *state) { run_in_threads(1, STREAM_COUNT, run_streams, state); }

static void on_a_thread_each(void *state) {
    run_in_threads(STREAM_COUNT, STREAM_COUNT, run_streams, state);
}

static void many_threads(bench *run) {
    job what = product_of_side(run, STREAM_SIDE);
    label name = job_label(&what, "from 8 threads");
    report_progress(name);
    scope s = scope_open(run);
    streams all = {.length = length(run, STREAM_LENGTH)};
    for (int i = 0; i < STREAM_COUNT; i++) {
        all.works[i] = work_create(&s, run->runtime, BERTH_FORCE_GPU, what);
        all.calls[i] = work_resident(&all.works[i]);
    }
    contender both[] = {{.call = on_a_thread_each, .state = &all},
                        {.call = on_one_thread, .state = &all}};
    time_in_turns(&s, both, COUNT_OF(both), 1, ROW_BUDGET_SECONDS);
    for (int i = 0; i < STREAM_COUNT; i++) work_check(&all.works[i]);
    double each = 1.0 / (STREAM_COUNT * all.length);
    report_row(&s, (row){.name = name,
                         .on_gpu = true,
                         .berth = timing_scaled(both[0].time, each),
                         .baseline = timing_scaled(both[1].time, each),
                         .baseline_name = {"1 thread"},
                         .target = 1});
    scope_close(&s);
}

void suite_overhead(bench *run) {
    tiny_product(run);
    if (run->hardware.contexts == 0) return;
    free_lease(run);
    dependent_chain(run, square_product(CHAIN_SIDE), add_product,
                    (row){.name = {"dependent matmul 32"}, .baseline_name = {"cuBLAS gemm"}});
    dependent_chain(
        run, job_on(&scale_operation, (shape){CHAIN_SIDE, CHAIN_SIDE}), add_multiple,
        (row){.name = {"dependent add_scaled 32x32"}, .baseline_name = {"cuBLAS axpy"}});
    lone_product(run);
    many_threads(run);
}
