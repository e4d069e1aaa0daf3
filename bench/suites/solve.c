/* Gram matrices and least squares on the GPU, and the CPU's own suite. */
#include "baselines/baseline.h"
#include "suites/suites.h"

static const shape_list gram_shapes = {2, {{1000000, 32}, {16384, 4096}}};
static const shape_list solve_shapes = {3, {{1000000, 32}, {1000000, 128}, {100000, 1000}}};
static const shape_list cpu_solve_shapes = {1, {{1000000, 128}}};

enum { GRAM_BATCH = 5 };

static void gram(bench *run, shape size) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, job_on(&gram_operation, size));
    row outcome = {.name = job_label(&w.job, ""), .baseline_name = {"gemm"}, .target = 0.9};
    row by_gemm = compare_with(&w, work_resident(&w), cublas_product(&w), GRAM_BATCH, outcome);
    outcome.baseline_name = make_label("syrk");
    row by_syrk = compare_with(&w, work_resident(&w), cublas_syrk(&w), GRAM_BATCH, outcome);
    bool syrk_wins = by_syrk.baseline.median_seconds < by_gemm.baseline.median_seconds;
    report_row(&s, syrk_wins ? by_syrk : by_gemm);
    scope_close(&s);
}

void suite_gram(bench *run) {
    const shape_list *shapes = given_or(&run->options.shapes, &gram_shapes);
    for (int i = 0; i < shapes->count; i++) gram(run, shapes->items[i]);
}

static label method_label(const work *w) {
    static const char *const names[] = {"Cholesky", "QR", "SVD"};
    berth_solve_report how = {.size = sizeof how};
    if (!expect(w->scope, berth_solve(w->out.matrix, w->a.matrix, w->b.matrix, &how, w->flags))) {
        return (label){""};
    }
    return make_label("%s", names[how.method - BERTH_METHOD_CHOLESKY]);
}

static void solve(bench *run, job what, berth_flags flags, row outcome) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, flags, what);
    contender baseline = flags == BERTH_FORCE_GPU ? cusolver_qr(&w) : openblas_dgels(&w);
    outcome = compare_with(&w, work_resident(&w), baseline, 1, outcome);
    outcome.note = method_label(&w);
    report_row(&s, outcome);
    scope_close(&s);
}

void suite_solve(bench *run) {
    const shape_list *shapes = given_or(&run->options.shapes, &solve_shapes);
    for (int ill = 0; ill <= 1; ill++) {
        for (int i = 0; i < shapes->count; i++) {
            job what = job_on(&solve_operation, shapes->items[i]);
            what.ill_conditioned = ill;
            solve(run, what, BERTH_FORCE_GPU,
                  (row){.name = job_label(&what, ill ? "ill-conditioned" : ""),
                        .baseline_name = {"cuSOLVER"},
                        .target = ill ? 0.8 : 5});
        }
    }
}

void suite_cpu(bench *run) {
    time_reductions(run, BERTH_FORCE_CPU);
    const shape_list *shapes = given_or(&run->options.shapes, &cpu_solve_shapes);
    for (int i = 0; i < shapes->count; i++) {
        job what = job_on(&solve_operation, shapes->items[i]);
        solve(run, what, BERTH_FORCE_CPU,
              (row){.name = job_label(&what, "CPU"), .baseline_name = {"dgels"}, .target = 4});
    }
}
