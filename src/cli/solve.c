/* berth solve: least squares, from two matrices or from the columns of one table. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/job.h"
#include "cli/report.h"

static exit_status read_problem(job *problem, const invocation *call) {
    const char *response = call->flags[FLAG_RESPONSE];
    bool intercept = call->flags[FLAG_INTERCEPT] != NULL;
    if (response && call->word_count == 2)
        return fail_usage(call, "--response takes one table, not two files");
    if (!response && call->word_count == 1)
        return fail_usage(call, "give a second file, or name a column with --response");
    if (!response && intercept) return fail_usage(call, "--intercept needs --response");
    return job_read(problem, call, call->words, call->word_count);
}

static const char *method_name(berth_method method) {
    switch (method) {
    case BERTH_METHOD_CHOLESKY:
        return "Cholesky, refined";
    case BERTH_METHOD_QR:
        return "QR";
    case BERTH_METHOD_SVD:
        return "SVD";
    }
    return "unknown";
}

static void print_report(const berth_solve_report *report, const io_matrix *a) {
    fprintf(stderr, "method:    %s\n", method_name(report->method));
    fprintf(stderr, "rank:      %" PRId64 " of %" PRId64 "%s\n", report->rank, a->cols,
            report->rank < a->cols ? ", so this is the shortest of many solutions" : "");
    fprintf(stderr, "residual:  %.15g\n", report->residual_norm);
    for (int64_t col = 0; a->names && col < a->cols; col++)
        fprintf(stderr, "%s%s%s", col == 0 ? "terms:     " : "", a->names[col],
                col + 1 < a->cols ? ", " : "\n");
}

static exit_status run(const invocation *call) {
    berth_solve_report report = {.size = sizeof report};
    job problem = {.work = {.operation = find_operation("solve"), .report = &report},
                   .needs_finite = true};
    exit_status status = read_problem(&problem, call);
    if (status == EXIT_OK) status = job_run(&problem, call);
    if (status == EXIT_OK) print_report(&report, &problem.files[0]);
    job_clear(&problem);
    return status;
}

const command solve_command = {
    .name = "solve",
    .forms = {"A B [--columns|--ignore LIST] [--f32] [-o FILE]",
              "TABLE --response COLUMN [--intercept] [--columns|--ignore LIST] [--f32] [-o FILE]"},
    .summary = "Find the shortest X that minimises |AX - B|",
    .flags = JOB_FLAGS | FLAG_BIT(FLAG_RESPONSE) | FLAG_BIT(FLAG_INTERCEPT),
    .min_words = 1,
    .max_words = 2,
    .run = run,
};
