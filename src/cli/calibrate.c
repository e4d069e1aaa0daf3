/* berth calibrate: measures this machine for the cost policy, and saves the model. */
#include <limits.h>
#include <stdio.h>

#include "cli/report.h"

static void print_progress(const char *step, int done, int total, void *user) {
    (void)user;
    fprintf(stderr, "[%d/%d] %s\n", done + 1, total, step);
}

static exit_status run(const invocation *call) {
    berth_pool *pool = berth_runtime_pool(call->runtime);
    if (berth_pool_context_count(pool) == 0)
        fputs("no GPU: measuring the CPU only\n", stderr);
    else if (is_simulated(pool))
        fputs("the GPUs are simulated: the model says nothing about real ones\n", stderr);

    char path[PATH_MAX];
    berth_status status =
        berth_runtime_calibrate(call->runtime, print_progress, NULL, path, sizeof path);
    if (status == BERTH_OK) puts(path);
    return outcome_of(status);
}

const command calibrate_command = {
    .name = "calibrate",
    .forms = {""},
    .summary = "Measure this machine for the cost policy, and print where the model is saved",
    .run = run,
};
