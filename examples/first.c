/* Multiplies two matrices wherever berth finds it fastest. */
#include <berth/berth.h>
#include <stdio.h>

int main(void) {
    double a_data[] = {1, 2, 3, 4, 5, 6}, corner = 0;
    berth_runtime *runtime = NULL;
    berth_matrix *a = NULL, *c = NULL;

    /* C = A A'. The product is only queued; reading an element waits for it. */
    int failed = berth_runtime_create(NULL, &runtime) ||
                 berth_matrix_wrap(runtime, BERTH_F64, BERTH_ROW_MAJOR, 2, 3, a_data, 3, &a) ||
                 berth_matrix_create(runtime, BERTH_F64, BERTH_ROW_MAJOR, 2, 2, &c) ||
                 berth_matmul(c, 1.0, a, BERTH_NO_TRANS, a, BERTH_TRANS, 0.0, BERTH_AUTO) ||
                 berth_matrix_get(c, 0, 1, &corner);
    if (failed) {
        fprintf(stderr, "%s\n", berth_last_error());
    } else {
        printf("C[0][1] = %g\n", corner);
    }

    berth_matrix_destroy(c);
    berth_matrix_destroy(a);
    berth_runtime_destroy(runtime);
    return failed || corner != 1 * 4 + 2 * 5 + 3 * 6;
}
