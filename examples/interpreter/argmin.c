/* The one-hot arg-min of each row, as a berth task with a CPU function and a GPU kernel. */
#include "argmin.h"

#include <math.h>

#include "common/kernel.h"

/* Steps serve both layouts: a transposed value is a row-major view. */
struct strided {
    double *data;
    long long row_step, col_step;
};

struct argmin {
    struct strided out, in;
    long long rows, cols;
};

static void mark_on_host(void *arguments) {
    const struct argmin *job = arguments;
    for (long long row = 0; row < job->rows; row++) {
        long long best = 0;
        double least = INFINITY;
        for (long long col = 0; col < job->cols && !isnan(least); col++) {
            double element = job->in.data[row * job->in.row_step + col * job->in.col_step];
            if (element >= least) continue;
            least = element;
            best = col;
        }
        for (long long col = 0; col < job->cols; col++) {
            job->out.data[row * job->out.row_step + col * job->out.col_step] = col == best;
        }
    }
}

/* One thread a row, which suits the tall matrices of k-means. */
static struct kernel mark_kernel = {
    .name = "row_argmin",
    .on_host = mark_on_host,
    .source =
        "struct strided { double *data; long long row_step, col_step; };\n"
        "struct argmin { strided out, in; long long rows, cols; };\n"
        "extern \"C\" __global__ void row_argmin(argmin job) {\n"
        "    long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x, best = 0;\n"
        "    if (row >= job.rows || job.cols == 0) return;\n"
        "    const double *in = job.in.data + row * job.in.row_step;\n"
        "    double *out = job.out.data + row * job.out.row_step, least = in[0];\n"
        "    for (long long col = 1; col < job.cols && !isnan(least); col++) {\n"
        "        double element = in[col * job.in.col_step];\n"
        "        if (!(element >= least)) least = element, best = col;\n"
        "    }\n"
        "    for (long long col = 0; col < job.cols; col++) {\n"
        "        out[col * job.out.col_step] = col == best;\n"
        "    }\n"
        "}\n"};

static struct strided strided_of(const berth_block *block) {
    return block->layout == BERTH_COL_MAJOR ? (struct strided){block->data, 1, block->ld}
                                            : (struct strided){block->data, block->ld, 1};
}

static struct argmin job_of(const berth_block *blocks) {
    return (struct argmin){strided_of(&blocks[0]), strided_of(&blocks[1]), blocks[0].rows,
                           blocks[0].cols};
}

static berth_status mark_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    struct argmin job = job_of(blocks);
    mark_on_host(&job);
    return BERTH_OK;
}

static berth_status mark_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                void *user) {
    (void)workspace, (void)user;
    struct argmin job = job_of(blocks);
    return kernel_launch(lease, &mark_kernel, job.rows, &job, sizeof job);
}

berth_status argmin_submit(berth_runtime *runtime, berth_matrix *out, berth_matrix *in) {
    berth_operand operands[] = {{out, BERTH_WRITE}, {in, BERTH_READ}};
    berth_task task = {.size = sizeof task,
                       .name = mark_kernel.name,
                       .cpu = mark_on_cpu,
                       .gpu = mark_on_gpu,
                       .operands = operands,
                       .operand_count = 2};
    return berth_submit(runtime, &task, BERTH_AUTO);
}
