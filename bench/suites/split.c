/* Work from the host that is several times larger than the memory berth may use. */
#include <inttypes.h>

#include "baselines/baseline.h"
#include "baselines/cublas_xt.h"
#include "suites/limit.h"
#include "suites/suites.h"

static const shape_list product_sizes = {2, {{8000, 8000}, {16384, 16384}}};
static const shape_list solve_shapes = {1, {{1000000, 256}}};

/* Of the standard products, only this one is also timed in cuBLASXt, whose trials are slow. */
enum { CUBLAS_XT_SIDE = 16384 };

#define STANDARD_SOLVE_LIMIT_BYTES ((int64_t)512 << 20)

static berth_runtime *limited_runtime(scope *s, int64_t *limit_bytes) {
    *limit_bytes = usable_limit(s->run, *limit_bytes);
    label limit = make_label("%" PRId64, *limit_bytes);
    return scope_runtime(s, (const char *const[]){"MEMORY_LIMIT", limit.text, NULL});
}

static label limited_label(const job *what, int64_t limit_bytes) {
    return job_label(what, make_label("host in %.4gM", (double)limit_bytes / (1 << 20)).text);
}

static void product(bench *run, int64_t n) {
    scope s = scope_open(run);
    work whole = work_create(&s, run->runtime, BERTH_FORCE_GPU, square_product(n));
    int64_t limit_bytes = scope_ok(&s) ? (int64_t)(work_bytes(&whole) / 4) : 0;
    work limited = work_rewrap(&whole, limited_runtime(&s, &limit_bytes), BERTH_FORCE_GPU);
    row outcome = {
        .name = limited_label(&whole.job, limit_bytes), .job = whole.job, .on_gpu = true};
    report_progress(outcome.name);

    contender both[] = {work_from_host(&limited), work_from_host(&whole)};
    time_in_turns(&s, both, COUNT_OF(both), 1, ROW_BUDGET_SECONDS);
    work_check(&limited);
    work_check(&whole);
    check_peak(&s, limited.runtime, limit_bytes);
    outcome.berth = both[0].time;
    outcome.baseline = both[1].time;
    outcome.baseline_name = make_label("no limit");
    outcome.target = 0.55;
    report_row(&s, outcome);

    if (n == CUBLAS_XT_SIDE || run->options.squares.count > 0) {
        outcome.baseline = cublas_xt_best_time(&whole, &outcome.note);
        outcome.baseline_name = make_label("cuBLASXt");
        outcome.target = 4;
        report_row(&s, outcome);
    }
    scope_close(&s);
}

static void solve(bench *run, shape size) {
    int64_t limit_bytes = STANDARD_SOLVE_LIMIT_BYTES;
    if (run->options.shapes.count > 0) {
        limit_bytes = size.rows * size.cols / 4 * (int64_t)sizeof(double);
    }
    scope s = scope_open(run);
    berth_runtime *runtime = limited_runtime(&s, &limit_bytes);
    work w = work_create(&s, runtime, BERTH_FORCE_GPU, job_on(&solve_operation, size));
    row outcome = {
        .name = limited_label(&w.job, limit_bytes), .baseline_name = {"dgels"}, .target = 10};
    outcome = compare_with(&w, work_from_host(&w), openblas_dgels(&w), 1, outcome);
    check_peak(&s, runtime, limit_bytes);
    report_row(&s, outcome);
    scope_close(&s);
}

void suite_split(bench *run) {
    const shape_list *sizes = given_or(&run->options.squares, &product_sizes);
    const shape_list *shapes = given_or(&run->options.shapes, &solve_shapes);
    for (int i = 0; i < sizes->count; i++) product(run, sizes->items[i].rows);
    for (int i = 0; i < shapes->count; i++) solve(run, shapes->items[i]);
}
