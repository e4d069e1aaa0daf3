/* A math mode that a lease's holder sets does not reach berth's own products. */
#include <berth/cuda.h>
#include <stdlib.h>

#include "support/support.h"

enum { ORDER = 512 };

/* 1024.5 needs 12 bits, and TF32 keeps 11. With one lane, the product gets the holder's handle. */
static void a_product_is_exact_after_a_lease_holder_turned_tf32_on(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 LANES=1");
    double *values = allocate_zeroed((int64_t)ORDER * ORDER, sizeof *values);
    for (int64_t i = 0; i < ORDER; i++) values[i * (ORDER + 1)] = 1;
    berth_matrix *identity = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, ORDER, ORDER, values);
    for (int64_t i = 0; i < ORDER; i++) values[i * (ORDER + 1)] = 1024.5;
    berth_matrix *a = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, ORDER, ORDER, values);
    berth_matrix *c = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, ORDER, ORDER, NULL);

    berth_lease *lease = NULL;
    assert_ok(berth_lease_acquire(berth_runtime_pool(runtime), 0, -1, BERTH_AUTO, &lease));
    assert_int_equal(cublasSetMathMode(berth_lease_cublas(lease), CUBLAS_TF32_TENSOR_OP_MATH),
                     CUBLAS_STATUS_SUCCESS);
    assert_ok(berth_lease_release(lease));

    assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, identity, BERTH_NO_TRANS, 0, BERTH_FORCE_GPU));
    assert_matrix(c, values, 0);
    free(values);
    destroy_matrices(a, identity, c);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_is_exact_after_a_lease_holder_turned_tf32_on),
    };
    return run_on_backend(tests);
}
