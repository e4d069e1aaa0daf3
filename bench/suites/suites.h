/* The suites. docs/benchmarks.md gives each one's method. */
#ifndef BERTH_BENCH_SUITES_H
#define BERTH_BENCH_SUITES_H

#include "harness/child.h"
#include "harness/report.h"

enum { EXIT_USAGE = 2 };

void suite_matmul(bench *run);
void suite_split(bench *run);
void suite_pieces(bench *run);
void suite_overhead(bench *run);
void suite_scaling(bench *run);
void suite_reduce(bench *run);
void suite_elementwise(bench *run);
void suite_gram(bench *run);
void suite_solve(bench *run);
void suite_gemv(bench *run);
void suite_fusion(bench *run);
void suite_cpu(bench *run);
void suite_shim(bench *run);
void suite_grid(bench *run);
void suite_offgrid(bench *run);
void suite_programs(bench *run);

extern const child_kind shim_child, first_call_child, new_chain_child;

/* Every reduction on every axis, forced to one place. */
void time_reductions(bench *run, berth_flags flags);

/* How long each contender of a row is sampled. */
#define ROW_BUDGET_SECONDS 0.3

/* Times berth and a baseline in turns, checks both results, and fills in the row. */
row compare_with(const work *w, contender berth, contender baseline, int batch, row outcome);

static inline job job_on(const operation *op, shape size) {
    return (job){.operation = op, .m = size.rows, .n = size.cols};
}

#endif
