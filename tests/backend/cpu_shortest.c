/* The shortest least-squares solution, on problems whose answers are known. */
#include <string.h>

#include "backend/cpu/blas.h"
#include "cpu_fixture.h"

/* The problem that is left of A x = b after a QR factorization. */
static cpu_shortest factored(block a, block b) {
    int64_t k = min_i64(a.rows, a.cols);
    block r = copy_of(a), z = copy_of(b), tau = random_block(BERTH_F64, k, 1, false, 0);
    run(&one_thread, (kernel_call){KERNEL_QR, r, tau, .b = z});
    run(&one_thread, (kernel_call){KERNEL_SCALE_TRIANGLE, r, .triangle = TRIANGLE_BELOW});
    return (cpu_shortest){block_part(r, 0, 0, k, r.cols), block_part(z, 0, 0, k, z.cols),
                          random_block(BERTH_F64, a.cols, b.cols, false, 2), .cut = 1e-14};
}

static block column(int64_t rows, const double *values) {
    return block_of(BERTH_F64, rows, 1, values);
}

static cpu_shortest problem_of(int64_t rows, int64_t cols, const double *a, const double *b) {
    return factored(block_of(BERTH_F64, rows, cols, a), column(rows, b));
}

/* Each element of x must be right relative to its own size. */
static void assert_solves(const cpu_lane *lane, cpu_shortest problem, block x, int rank,
                          double residual_norm) {
    assert_int_equal(cpu_solve_shortest(lane, &problem), BERTH_OK);
    assert_int_equal(problem.rank, rank);
    assert_near(problem.residual_norm, residual_norm, 1e-13);
    for (int64_t i = 0; i < problem.x.rows; i++)
        assert_near(get(problem.x, i, 0), get(x, i, 0), 1e-13 * fabsl(get(x, i, 0)));
    release_blocks();
}

static cpu_shortest singular_problem(void) {
    return problem_of(3, 3, (double[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, (double[]){1, 4, 7});
}

static block singular_answer(void) { return column(3, (double[]){5. / 6, 1. / 3, -1. / 6}); }

static void singular_and_wide_systems_get_their_shortest_solutions(void **unused) {
    (void)unused;
    assert_solves(&one_thread, singular_problem(), singular_answer(), 2, 0);
    assert_solves(&one_thread, problem_of(2, 3, (double[]){1, 0, 1, 0, 1, 1}, (double[]){1, 1}),
                  column(3, (double[]){1. / 3, 1. / 3, 2. / 3}), 2, 0);
    assert_solves(&one_thread, problem_of(2, 2, (double[]){1, 2, 1, 2}, (double[]){4, 6}),
                  column(2, (double[]){1, 2}), 1, sqrt(2));
}

static void zero_columns_get_exactly_zero(void **unused) {
    (void)unused;
    assert_solves(&one_thread, problem_of(2, 2, (double[]){0, 0, 0, 0}, (double[]){3, 4}),
                  column(2, (double[]){0, 0}), 0, 5);
    assert_solves(&one_thread,
                  problem_of(3, 3, (double[]){0, 1, 1, 0, 1, 2, 0, 1, 3}, (double[]){3, 5, 7}),
                  column(3, (double[]){0, 1, 2}), 2, 0);
}

static void the_scale_of_a_column_changes_neither_rank_nor_accuracy(void **unused) {
    (void)unused;
    assert_solves(&one_thread,
                  problem_of(2, 2, (double[]){1e200, 1e-200, 0, 1e-200}, (double[]){3, 1}),
                  column(2, (double[]){2e-200, 1e200}), 2, 0);
    assert_solves(&one_thread, problem_of(2, 3, (double[]){1, 1, 0, 0, 0, 1e30}, (double[]){2, 3}),
                  column(3, (double[]){1, 1, 3e-30}), 2, 0);
}

static void what_is_not_finite_spreads_without_an_error(void **unused) {
    (void)unused;
    const double nans[] = {NAN, NAN, NAN};
    for (int v = 0; v < 3; v++) {
        cpu_shortest problem = singular_problem();
        set(v == 2 ? problem.z : problem.r, 0, 0, v == 1 ? INFINITY : NAN);
        assert_solves(&one_thread, problem, column(3, nans), v == 2 ? 2 : 0, NAN);
    }
}

static void at_full_rank_the_answer_is_the_triangular_solve(void **unused) {
    (void)unused;
    /* The smaller singular value is 0.5e-9 of the larger; the first cut is close enough to it to
     * need the SVD. */
    const double cuts[] = {0.4e-9, 1e-14, 0.6e-9};
    for (int v = 0; v < COUNT_OF(cuts); v++) {
        cpu_shortest problem = problem_of(2, 2, (double[]){3, 7, 0, 7e-9}, (double[]){1, 2});
        block plain = copy_of(problem.z);
        run(&one_thread, (kernel_call){KERNEL_TRSM, plain, .a = problem.r});
        problem.cut = cuts[v];
        assert_int_equal(cpu_solve_shortest(&one_thread, &problem), BERTH_OK);
        assert_int_equal(problem.rank, v < 2 ? 2 : 1);
        if (v < 2) assert_same_elements(problem.x, plain);
        release_blocks();
    }
}

static block multiplied(block a, block b) {
    block c = random_block(BERTH_F64, a.rows, b.cols, false, 1);
    for (int64_t j = 0; j < c.cols; j++)
        for (int64_t i = 0; i < c.rows; i++) set(c, i, j, product_element(a, b, i, j));
    return c;
}

/* A solution that is a combination of A's rows is the shortest. */
static void a_solution_in_the_row_space_is_found_again(void **unused) {
    (void)unused;
    const int64_t shapes[][3] = {{80, 50, 20}, {30, 70, 30}, {30, 70, 11}, {60, 40, 40}};
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        int64_t rows = shapes[s][0], cols = shapes[s][1], rank = shapes[s][2];
        block right = random_block(BERTH_F64, rank, cols, false, 0);
        block a = multiplied(random_block(BERTH_F64, rows, rank, false, 0), right);
        block x = multiplied(block_transposed(right), random_block(BERTH_F64, rank, 3, false, 0));
        cpu_shortest problem = factored(a, multiplied(a, x));
        assert_int_equal(cpu_solve_shortest(&many_threads, &problem), BERTH_OK);
        assert_int_equal(problem.rank, rank);
        for (int64_t i = 0; i < 3 * cols; i++)
            assert_near(get(problem.x, i / 3, i % 3), get(x, i / 3, i % 3), 1e-9);
        release_blocks();
    }
}

static int failure_info;

/* Each of these runs the real routine and then reports `failure_info`. */
static void failing_gesdd(const char *job, const int *m, const int *n, void *a, const int *lda,
                          void *s, void *u, const int *ldu, void *vt, const int *ldvt, void *work,
                          const int *lwork, int *iwork, int *info, size_t length) {
    one_thread.blas->f64.gesdd(job, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, iwork, info,
                               length);
    *(double *)s = NAN;
    *info = failure_info;
}

static void failing_gesvd(const char *jobu, const char *jobvt, const int *m, const int *n, void *a,
                          const int *lda, void *s, void *u, const int *ldu, void *vt,
                          const int *ldvt, void *work, const int *lwork, int *info, size_t u_length,
                          size_t vt_length) {
    one_thread.blas->f64.gesvd(jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, info,
                               u_length, vt_length);
    *info = failure_info;
}

static void a_second_svd_is_tried_before_giving_up(void **unused) {
    (void)unused;
    blas_table faulty = *one_thread.blas;
    cpu_lane lane = {&faulty, 1};
    failure_info = 1;
    faulty.f64.gesdd = failing_gesdd;
    assert_solves(&lane, singular_problem(), singular_answer(), 2, 0);

    faulty.f64.gesvd = failing_gesvd;
    cpu_shortest problem = singular_problem();
    assert_int_equal(cpu_solve_shortest(&lane, &problem), BERTH_ERR_NUMERIC);
    assert_non_null(strstr(berth_last_error(), "did not converge"));
}

static void failing_trtri(const char *uplo, const char *diag, const int *n, double *a,
                          const int *lda, int *info, size_t uplo_length, size_t diag_length) {
    one_thread.blas->dtrtri(uplo, diag, n, a, lda, info, uplo_length, diag_length);
    *info = failure_info;
}

static void an_argument_that_lapack_rejects_is_an_error(void **unused) {
    (void)unused;
    blas_table faulty[] = {*one_thread.blas, *one_thread.blas};
    failure_info = -3;
    faulty[0].dtrtri = failing_trtri;
    faulty[1].f64.gesdd = failing_gesdd;
    for (int v = 0; v < COUNT_OF(faulty); v++) {
        cpu_shortest problem = singular_problem();
        assert_int_equal(cpu_solve_shortest(&(cpu_lane){&faulty[v], 1}, &problem),
                         BERTH_ERR_SYSTEM);
        assert_non_null(strstr(berth_last_error(), "rejected argument 3"));
        release_blocks();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(singular_and_wide_systems_get_their_shortest_solutions),
        cmocka_unit_test(zero_columns_get_exactly_zero),
        cmocka_unit_test(the_scale_of_a_column_changes_neither_rank_nor_accuracy),
        cmocka_unit_test(what_is_not_finite_spreads_without_an_error),
        cmocka_unit_test(at_full_rank_the_answer_is_the_triangular_solve),
        cmocka_unit_test(a_solution_in_the_row_space_is_found_again),
        cmocka_unit_test(a_second_svd_is_tried_before_giving_up),
        cmocka_unit_test(an_argument_that_lapack_rejects_is_an_error),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
