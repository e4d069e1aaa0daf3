/* The engine's own operation as a task: running sums along each row, with a CPU function and a GPU
 * kernel. berth orders it among its own operations, chooses the place and moves the data. */
#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/kernel.h"
#include "common/support.h"

enum { ROWS = 1000, COLS = 200 };

/* Two column-major matrices, in the memory of the place where the task runs. */
struct sums {
    double *out;
    const double *in;
    long long out_ld, in_ld, rows, cols;
};

static void sum_on_host(void *arguments) {
    const struct sums *sums = arguments;
    for (long long col = 0; col < sums->cols; col++) {
        for (long long row = 0; row < sums->rows; row++) {
            double before = col > 0 ? sums->out[(col - 1) * sums->out_ld + row] : 0;
            sums->out[col * sums->out_ld + row] = before + sums->in[col * sums->in_ld + row];
        }
    }
}

static struct kernel sum_kernel = {
    .name = "running_sums",
    .on_host = sum_on_host,
    .source =
        "struct sums { double *out; const double *in; long long out_ld, in_ld, rows, cols; };\n"
        "extern \"C\" __global__ void running_sums(sums s) {\n"
        "    long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    if (row >= s.rows) return;\n"
        "    double sum = 0;\n"
        "    for (long long col = 0; col < s.cols; col++) {\n"
        "        sum += s.in[col * s.in_ld + row];\n"
        "        s.out[col * s.out_ld + row] = sum;\n"
        "    }\n"
        "}\n"};

static struct sums sums_of(const berth_block *blocks) {
    const berth_block *out = &blocks[0], *in = &blocks[1];
    return (struct sums){out->data, in->data, out->ld, in->ld, in->rows, in->cols};
}

static berth_status run_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    struct sums sums = sums_of(blocks);
    sum_on_host(&sums);
    return BERTH_OK;
}

static berth_status run_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                               void *user) {
    (void)workspace, (void)user;
    struct sums sums = sums_of(blocks);
    return kernel_launch(lease, &sum_kernel, sums.rows, &sums, sizeof sums);
}

static berth_status running_sums(berth_runtime *runtime, berth_matrix *out, berth_matrix *in,
                                 berth_flags flags) {
    berth_operand operands[] = {{out, BERTH_WRITE}, {in, BERTH_READ}};
    berth_task task = {.size = sizeof task,
                       .name = sum_kernel.name,
                       .operands = operands,
                       .operand_count = 2,
                       .cpu = run_on_cpu,
                       .gpu = run_on_gpu};
    return berth_submit(runtime, &task, flags);
}

/* Row r holds r + 1, r + 2, r + 3, ..., whose running sums have a closed form. */
static void fill_with_counts(berth_matrix *matrix) {
    void *data = NULL;
    int64_t ld = 0;
    check(berth_matrix_acquire(matrix, BERTH_WRITE, &data, &ld));
    for (int col = 0; col < COLS; col++) {
        for (int row = 0; row < ROWS; row++) ((double *)data)[col * ld + row] = row + col + 1;
    }
    check(berth_matrix_release(matrix));
}

static void check_doubled_sums(berth_matrix *matrix) {
    void *data = NULL;
    int64_t ld = 0;
    check(berth_matrix_acquire(matrix, BERTH_READ, &data, &ld));
    for (int terms = 1; terms <= COLS; terms++) {
        const double *column = (double *)data + (terms - 1) * ld;
        for (int row = 0; row < ROWS; row++) {
            check_close("a running sum", column[row], terms * (2 * row + terms + 1), 0);
        }
    }
    check(berth_matrix_release(matrix));
}

static void show_task(berth_runtime *runtime, const char *title, berth_flags flags) {
    berth_matrix *in = NULL, *out = NULL;
    check(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, ROWS, COLS, &in));
    check(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, ROWS, COLS, &out));
    fill_with_counts(in);

    /* The task sees the doubled matrix, and keeps it alive for as long as it needs it. */
    check(berth_binary_scalar(in, in, BERTH_MUL, 2.0, flags));
    check(running_sums(runtime, out, in, flags));
    check(berth_matrix_destroy(in));
    check_doubled_sums(out);

    berth_decision decision = {.size = sizeof decision};
    check(berth_matrix_decision(out, &decision));
    printf("%s: right, on ", title);
    print_place(runtime, &decision);
    printf(" (%s)\n", decision.reason);
    check(berth_matrix_destroy(out));
}

int main(void) {
    berth_runtime *runtime = start_runtime();
    show_task(runtime, "BERTH_FORCE_CPU", BERTH_FORCE_CPU);
    if (berth_pool_context_count(berth_runtime_pool(runtime)) > 0) {
        show_task(runtime, "BERTH_FORCE_GPU", BERTH_FORCE_GPU);
    }
    show_task(runtime, "BERTH_AUTO", BERTH_AUTO);
    check(berth_runtime_destroy(runtime));
    return EXIT_SUCCESS;
}
