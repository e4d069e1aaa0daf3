/* A real stiffness matrix, if SHARED_DATA names a folder that has it as sparse/bcsstk13.mtx. It is
 * 2003 x 2003, positive definite, and has a condition number of 1.1e10. */
#include <stdlib.h>
#include <unistd.h>

#include "factor/sweep.h"
#include "io/io.h"

static const char path[] = "sparse/bcsstk13.mtx";
static io_matrix stiffness;

/* The matrix is the routine's last operand. */
static trial run_on_stiffness(const routine *of, const place *where) {
    int64_t n = stiffness.rows;
    trial t = plain_trial(of, given(BERTH_F64, (shape){n, n}));
    precise a = blank(n, n);
    for (int64_t col = 0; col < n; col++) {
        for (int64_t row = col; row < n; row++)
            *precise_at(a, row, col) = io_matrix_get(&stiffness, row, col);
    }
    t.values[0] = blank(n, 1);
    t.values[of->output_count - 1] = blank(n, n);
    t.values[of->output_count] = a;
    run(&t, where);
    judge(&t);
    return t;
}

static void its_cholesky_factor_meets_the_ratio(void **state) {
    trial t = run_on_stiffness(&cholesky, *state);
    assert_int_equal(conclude(&t), 0);
}

static void its_eigenvalues_span_its_condition_number(void **state) {
    trial t = run_on_stiffness(&eigh, *state);
    long double condition = t.values[0].data[stiffness.rows - 1] / t.values[0].data[0];
    assert_int_equal(conclude(&t), 0);
    assert_close(condition, 1.1e10, 0.05e10);
}

int main(void) {
    const char *folder = getenv("SHARED_DATA");
    if (!folder || chdir(folder) != 0 || access(path, F_OK) != 0) return EXIT_SKIPPED;
    io_error error;
    if (!io_read(path, &stiffness, &error)) {
        print_error("%s\n", error.message);
        return EXIT_FAILURE;
    }
    const struct CMUnitTest on_cpu[] = {ON_CPU(its_cholesky_factor_meets_the_ratio),
                                        ON_CPU(its_eigenvalues_span_its_condition_number)};
    const struct CMUnitTest on_gpu[] = {ON_GPU(its_cholesky_factor_meets_the_ratio),
                                        ON_SMALL_GPU(its_cholesky_factor_meets_the_ratio),
                                        ON_GPU(its_eigenvalues_span_its_condition_number)};
    int status = backend_is("none") ? run_on_backend(on_cpu) : run_on_backend(on_gpu);
    io_matrix_free(&stiffness);
    return status;
}
