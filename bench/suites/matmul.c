/* Square products, from the host and resident, and what a chain of operations moves. */
#include "baselines/baseline.h"
#include "baselines/nvblas.h"
#include "suites/suites.h"

static const shape_list host_sizes = {1, {{8192, 8192}}};
static const shape_list resident_sizes = {3, {{2048, 2048}, {4096, 4096}, {8192, 8192}}};
static const shape_list cpu_sizes = {3, {{256, 256}, {1024, 1024}, {2048, 2048}}};

enum { CHAIN_LENGTH = 10, CHAIN_SIDE = 1024 };

/* A batch has about the work of one product of this side, and at most MAX_BATCH calls. */
enum { BATCH_SIDE = 8192, MAX_BATCH = 32 };

static void from_host(bench *run, int64_t n) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, square_product(n));
    row plain = {.name = job_label(&w.job, "host"), .baseline_name = {"copy+cuBLAS"}, .target = 5};
    plain = compare_with(&w, work_from_host(&w), cublas_with_copies(&w), 1, plain);
    report_row(&s, plain);
    if (run->cuda && scope_ok(&s)) {
        row tiled = plain;
        tiled.baseline_name = make_label("NVBLAS");
        tiled.baseline = nvblas_best_time(run, n, &tiled.note);
        tiled.target = 4;
        report_row(&s, tiled);
    }
    scope_close(&s);
}

static void resident(bench *run, int64_t n) {
    int64_t smaller = (BATCH_SIDE + n - 1) / n;
    int64_t batch = smaller * smaller * smaller;
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, square_product(n));
    row outcome = {
        .name = job_label(&w.job, "resident"), .baseline_name = {"cuBLAS"}, .target = 0.97};
    report_row(&s, compare_with(&w, work_resident(&w), cublas_product(&w),
                                batch < MAX_BATCH ? (int)batch : MAX_BATCH, outcome));
    scope_close(&s);
}

static uint64_t bytes_moved(const work *w) {
    uint64_t up = 0;
    uint64_t down = 0;
    expect(w->scope, berth_runtime_counter(w->runtime, "bytes_to_device", &up));
    expect(w->scope, berth_runtime_counter(w->runtime, "bytes_to_host", &down));
    return up + down;
}

/* Pairs of steps, under the default policy, that each leave C = AB: first C += AB, then C /= 2. */
static void chain(bench *run, int64_t n) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, square_product(n));
    contender start = work_resident(&w);
    time_once(&start, 1);
    uint64_t before = bytes_moved(&w);
    tally earlier = tally_read(&s);
    berth_matrix *c = w.out.matrix;
    for (int step = 0; step < CHAIN_LENGTH; step += 2) {
        expect(&s, berth_matmul(c, 1, w.a.matrix, BERTH_NO_TRANS, w.b.matrix, BERTH_NO_TRANS, 1,
                                BERTH_AUTO));
        expect(&s, berth_binary_scalar(c, c, BERTH_DIV, 2, BERTH_AUTO));
    }
    expect(&s, berth_runtime_wait(run->runtime));
    double moved = (double)(bytes_moved(&w) - before);
    tally_check(&s, earlier, true);
    work_check(&w);
    report_row(&s, (row){.name = job_label(&w.job, "chain: bytes moved"),
                         .on_gpu = true,
                         .measure = MEASURE_BYTES,
                         .figure = moved});
    scope_close(&s);
}

static void on_cpu(bench *run, int64_t n) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_CPU, square_product(n));
    row outcome = {.name = job_label(&w.job, "CPU"), .baseline_name = {"OpenBLAS"}};
    report_row(&s, compare_with(&w, work_from_host(&w), openblas_product(&w), 1, outcome));
    scope_close(&s);
}

static void for_each_side(bench *run, const shape_list *standard, void (*step)(bench *, int64_t)) {
    const shape_list *sizes = given_or(&run->options.squares, standard);
    for (int i = 0; i < sizes->count; i++) step(run, sizes->items[i].rows);
}

void suite_matmul(bench *run) {
    if (run->hardware.contexts == 0) {
        for_each_side(run, &cpu_sizes, on_cpu);
        return;
    }
    for_each_side(run, &resident_sizes, resident);
    for_each_side(run, &(shape_list){1, {{CHAIN_SIDE, CHAIN_SIDE}}}, chain);
    for_each_side(run, &host_sizes, from_host);
}
