/* A program outside berth's tree: fits a line to points that lie on y = 1 + 2x. */
#include <berth/berth.h>
#include <stdio.h>

static int is_near(double value, double wanted) {
    return value > wanted - 1e-12 && value < wanted + 1e-12;
}

int main(void) {
    static const double design[] = {1, 0, 1, 1, 1, 2, 1, 3};
    static const double response[] = {1, 3, 5, 7};
    berth_runtime *runtime = NULL;
    berth_matrix *a = NULL, *b = NULL, *x = NULL;
    double intercept = 0, slope = 0;

    int failed =
        berth_runtime_create(NULL, &runtime) ||
        berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_ROW_MAJOR, 4, 2, design, 2, &a) ||
        berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_COL_MAJOR, 4, 1, response, 4, &b) ||
        berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 1, &x) ||
        berth_solve(x, a, b, NULL, BERTH_AUTO) || berth_matrix_get(x, 0, 0, &intercept) ||
        berth_matrix_get(x, 1, 0, &slope);
    if (failed)
        fprintf(stderr, "%s\n", berth_last_error());
    else
        printf("berth %s: y = %g + %g x\n", berth_version(), intercept, slope);

    berth_matrix_destroy(x);
    berth_matrix_destroy(b);
    berth_matrix_destroy(a);
    berth_runtime_destroy(runtime);
    return failed || !is_near(intercept, 1) || !is_near(slope, 2);
}
