/* The engine's own GPU work under a lease: cuBLAS scales the columns of a berth matrix, between two
 * of berth's operations, and the matrix never leaves the GPU. */
#include <berth/berth.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/support.h"

#ifdef EXAMPLES_HAVE_CUDA
#include <berth/cuda.h>
#endif

enum { ROWS = 1000, COLS = 300, TIMEOUT_MS = 10000 };

/* Both pointers are the device's. */
struct scaling {
    double *matrix;
    int64_t ld;
    const double *weights;
};

static void scale_on_simulated_gpu(void *arguments) {
    const struct scaling *scaling = arguments;
    for (int64_t col = 0; col < COLS; col++) {
        double *column = scaling->matrix + col * scaling->ld;
        for (int64_t row = 0; row < ROWS; row++) column[row] *= scaling->weights[col];
    }
}

/* Queues the work on the lease's stream, to which its cuBLAS handle is already bound. */
static void launch_scaling(berth_lease *lease, struct scaling scaling) {
#ifdef EXAMPLES_HAVE_CUDA
    if (!berth_lease_is_simulated(lease)) {
        int ld = (int)scaling.ld;
        cublasStatus_t status =
            cublasDdgmm(berth_lease_cublas(lease), CUBLAS_SIDE_RIGHT, ROWS, COLS, scaling.matrix,
                        ld, scaling.weights, 1, scaling.matrix, ld);
        if (status == CUBLAS_STATUS_SUCCESS) return;
        fprintf(stderr, "cublasDdgmm: %s\n", cublasGetStatusName(status));
        exit(EXIT_FAILURE);
    }
#endif
    check(berth_lease_simulate(lease, scale_on_simulated_gpu, &scaling, sizeof scaling));
}

static void scale_columns(berth_pool *pool, berth_matrix *matrix, const double *weights) {
    uint64_t bytes = COLS * sizeof *weights;
    berth_lease *lease = NULL;
    check(berth_lease_acquire(pool, bytes, TIMEOUT_MS, BERTH_ON(0), &lease));

    void *device_weights = NULL, *device_matrix = NULL;
    int64_t ld = 0;
    check(berth_lease_alloc(lease, bytes, &device_weights));
    check(berth_lease_upload(lease, device_weights, weights, bytes));
    check(berth_lease_matrix(lease, matrix, BERTH_READ_WRITE, &device_matrix, &ld));
    launch_scaling(lease, (struct scaling){device_matrix, ld, device_weights});

    /* Neither call waits: the memory is reused, and the matrix read, only after the kernel. */
    check(berth_lease_free(lease, device_weights));
    check(berth_lease_release(lease));
}

static void check_sums(berth_matrix *sums, const double *data, const double *weights) {
    void *result = NULL;
    check(berth_matrix_acquire(sums, BERTH_READ, &result, NULL));
    for (int64_t row = 0; row < ROWS; row++) {
        double expected = 0;
        for (int64_t col = 0; col < COLS; col++) {
            expected += (data[col * ROWS + row] + 1) * weights[col];
        }
        check_close("a row's sum", ((double *)result)[row], expected, 1e-12 * expected);
    }
    check(berth_matrix_release(sums));
}

int main(void) {
    berth_runtime *runtime = start_runtime();
    require_gpu(runtime);
    uint64_t seed = 1;
    double *data = random_array((size_t)ROWS * COLS, &seed), *weights = random_array(COLS, &seed);
    berth_matrix *a = NULL, *b = NULL, *sums = NULL;
    check(berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_COL_MAJOR, ROWS, COLS, data, ROWS, &a));
    check(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, ROWS, COLS, &b));
    check(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, ROWS, 1, &sums));

    check(berth_binary_scalar(b, a, BERTH_ADD, 1.0, BERTH_ON(0)));
    scale_columns(berth_runtime_pool(runtime), b, weights);
    check(berth_reduce(sums, BERTH_SUM, BERTH_EACH_ROW, b, BERTH_ON(0)));
    check_sums(sums, data, weights);

    uint64_t returned_bytes = 0;
    check(berth_runtime_counter(runtime, "bytes_to_host", &returned_bytes));
    printf("Scaled %d columns on %sGPU 0. The row sums are right, and %llu bytes came back.\n",
           COLS, is_simulated(runtime) ? "simulated " : "", (unsigned long long)returned_bytes);

    check(berth_matrix_destroy(sums));
    check(berth_matrix_destroy(b));
    check(berth_matrix_destroy(a));
    check(berth_runtime_destroy(runtime));
    free(weights);
    free(data);
    return EXIT_SUCCESS;
}
