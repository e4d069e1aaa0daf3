/* A binary search for each element, as a berth task with a CPU function and a GPU kernel. */
#include "bucket.h"

#include <math.h>

#include "common/kernel.h"

/* Steps serve both layouts: a transposed value is a row-major view. */
struct strided {
    double *data;
    long long row_step, col_step;
};

struct search {
    struct strided out, in;
    long long rows, cols;
    const double *edges;
    long long edge_step, edge_count;
};

static double bucket_of(const struct search *job, double element) {
    long long low = 0, high = job->edge_count;
    while (low < high) {
        long long middle = (low + high) / 2;
        if (job->edges[middle * job->edge_step] <= element) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return isnan(element) ? element : (double)(low + 1);
}

static void search_on_host(void *arguments) {
    const struct search *job = arguments;
    for (long long col = 0; col < job->cols; col++) {
        for (long long row = 0; row < job->rows; row++) {
            double element = job->in.data[row * job->in.row_step + col * job->in.col_step];
            job->out.data[row * job->out.row_step + col * job->out.col_step] =
                bucket_of(job, element);
        }
    }
}

/* One thread an element. */
static struct kernel search_kernel = {
    .name = "bucket",
    .on_host = search_on_host,
    .source =
        "struct strided { double *data; long long row_step, col_step; };\n"
        "struct search {\n"
        "    strided out, in;\n"
        "    long long rows, cols;\n"
        "    const double *edges;\n"
        "    long long edge_step, edge_count;\n"
        "};\n"
        "extern \"C\" __global__ void bucket(search job) {\n"
        "    long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    long long row = thread % job.rows, col = thread / job.rows;\n"
        "    if (col >= job.cols) return;\n"
        "    double element = job.in.data[row * job.in.row_step + col * job.in.col_step];\n"
        "    long long low = 0, high = job.edge_count;\n"
        "    while (low < high) {\n"
        "        long long middle = (low + high) / 2;\n"
        "        if (job.edges[middle * job.edge_step] <= element) low = middle + 1;\n"
        "        else high = middle;\n"
        "    }\n"
        "    job.out.data[row * job.out.row_step + col * job.out.col_step] =\n"
        "        isnan(element) ? element : (double)(low + 1);\n"
        "}\n"};

static struct strided strided_of(const berth_block *block) {
    return block->layout == BERTH_COL_MAJOR ? (struct strided){block->data, 1, block->ld}
                                            : (struct strided){block->data, block->ld, 1};
}

static struct search job_of(const berth_block *blocks) {
    const berth_block *out = &blocks[0], *in = &blocks[1], *edges = &blocks[2];
    struct strided steps = strided_of(edges);
    return (struct search){.out = strided_of(out),
                           .in = strided_of(in),
                           .rows = out->rows,
                           .cols = out->cols,
                           .edges = edges->data,
                           .edge_step = edges->cols == 1 ? steps.row_step : steps.col_step,
                           .edge_count = edges->rows * edges->cols};
}

static berth_status search_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    struct search job = job_of(blocks);
    search_on_host(&job);
    return BERTH_OK;
}

static berth_status search_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                  void *user) {
    (void)workspace, (void)user;
    struct search job = job_of(blocks);
    return kernel_launch(lease, &search_kernel, job.rows * job.cols, &job, sizeof job);
}

berth_status bucket_submit(berth_runtime *runtime, berth_matrix *out, berth_matrix *in,
                           berth_matrix *edges) {
    berth_operand operands[] = {{out, BERTH_WRITE}, {in, BERTH_READ}, {edges, BERTH_READ}};
    berth_task task = {.size = sizeof task,
                       .name = search_kernel.name,
                       .cpu = search_on_cpu,
                       .gpu = search_on_gpu,
                       .operands = operands,
                       .operand_count = 3};
    return berth_submit(runtime, &task, BERTH_AUTO);
}
