/* berth matmul: the product of two matrices in files. */
#include "cli/job.h"

static exit_status run(const invocation *call) {
    job product = {.work.operation = find_operation("matmul")};
    exit_status status = job_read(&product, call, call->words, call->word_count);
    if (status == EXIT_OK) status = job_run(&product, call);
    job_clear(&product);
    return status;
}

const command matmul_command = {
    .name = "matmul",
    .forms = {"A B [--columns|--ignore LIST] [--f32] [-o FILE]"},
    .summary = "Multiply two matrices",
    .flags = JOB_FLAGS,
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
