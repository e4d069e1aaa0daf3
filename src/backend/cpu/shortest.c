/* The shortest least-squares solution for a triangular or wide R of any rank.
 *
 * With D the lengths of R's columns, the rank is that of R D^-1 = U S V'. If it is full, the answer
 * is the triangular solve. If not, x is the shortest solution of (D V)' x = S^-1 U' z, with U, S
 * and V cut to the rank. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "backend/cpu/blas.h"
#include "backend/cpu/routines.h"
#include "base/gate.h"
#include "base/sizes.h"
#include "base/status.h"

typedef struct column {
    double length;
    int64_t index;
} column;

typedef struct solver {
    const cpu_lane *lane;
    cpu_shortest *problem;
    int k, n, p;
    column *columns; /* R's; before the SVD they are sorted, longest first */
    int live;        /* how many of them are not zero */
    int values;      /* how many singular values there are */
    int *integers;   /* 8 k: for gesdd, then the pivots */
    double *scaled;  /* k x n: R D^-1, then D V and its factors */
    double *u, *vt;  /* k x values and values x live */
    double *singular, *tau;
    double *projected; /* rank x p: S^-1 U' z */
    double *sorted_x;  /* live x p */
    double *work;
    int work_count;
    bool refused; /* LAPACK has rejected an argument, which no other routine would mend */
} solver;

static double *at(const block *b, int64_t row, int64_t col) {
    return (double *)b->data + row + col * b->ld;
}

static block packed(double *data, int64_t rows, int64_t cols) {
    return block_packed(data, BERTH_F64, rows, cols);
}

static void fill(const block *b, double value) {
    for (int64_t j = 0; j < b->cols; j++)
        for (int64_t i = 0; i < b->rows; i++) *at(b, i, j) = value;
}

/* The Frobenius norm, without overflow or underflow on the way. */
static double norm(block b) {
    double largest = 0, sum = 0;
    for (int64_t j = 0; j < b.cols; j++) {
        for (int64_t i = 0; i < b.rows; i++) {
            double size = fabs(*at(&b, i, j));
            if (size > largest || isnan(size)) largest = size;
        }
    }
    if (largest == 0 || !isfinite(largest)) return largest;
    for (int64_t j = 0; j < b.cols; j++) {
        for (int64_t i = 0; i < b.rows; i++) {
            double share = *at(&b, i, j) / largest;
            sum += share * share;
        }
    }
    return largest * sqrt(sum);
}

/* Returns whether they are all finite. */
static bool measure_columns(solver *s) {
    for (int j = 0; j < s->n; j++) {
        double length = norm(block_part(s->problem->r, 0, j, s->k, 1));
        if (!isfinite(length)) return false;
        if (length > 0) s->columns[s->live++] = (column){length, j};
    }
    return true;
}

static int longest_first(const void *first, const void *second) {
    const column *a = first, *b = second;
    if (a->length != b->length) return a->length > b->length ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void scale_columns(solver *s) {
    for (int64_t j = 0; j < s->live; j++)
        for (int64_t i = 0; i < s->k; i++)
            s->scaled[i + j * s->k] =
                *at(&s->problem->r, i, s->columns[j].index) / s->columns[j].length;
}

/* Spares most problems the SVD: the largest singular value is at most sqrt(n), and the smallest at
 * least 1 / the Frobenius norm of the inverse. */
static berth_status try_inverse(solver *s) {
    const double margin = 4; /* for the rounding errors of the inverse */
    if (s->k < s->n || s->live < s->n) return BERTH_OK;
    scale_columns(s);
    int info;
    s->lane->blas->dtrtri("U", "N", &s->n, s->scaled, &s->n, &info, 1, 1);
    TRY(lapack_check("trtri", info));
    double bound = sqrt(s->n) * norm(packed(s->scaled, s->n, s->n));
    if (info == 0 && margin * bound * s->problem->cut < 1) s->problem->rank = s->n;
    return BERTH_OK;
}

/* A LAPACK routine on the solver's arrays. It returns `info`. */
typedef int (*lapack_step)(solver *s);

/* Asks the step how much workspace it wants, and runs it with that. */
static berth_status run_step(solver *s, lapack_step step, const char *what) {
    double wanted = 0;
    s->work = &wanted;
    s->work_count = -1;
    int info = step(s);
    s->work = NULL;
    s->refused = info < 0;
    TRY(lapack_check(what, info));
    if (!(wanted >= 1 && wanted <= INT_MAX))
        return fail(BERTH_ERR_ARGUMENT, "solve: %s of a %dx%d factor is too large for LAPACK", what,
                    s->k, s->n);
    s->work_count = (int)wanted;
    s->work = malloc((size_t)s->work_count * sizeof(double));
    if (!s->work) return fail_host_memory("the workspace of a solve");
    info = step(s);
    free(s->work);
    s->work = NULL;
    s->refused = info < 0;
    TRY(lapack_check(what, info));
    return info == 0 ? BERTH_OK : fail(BERTH_ERR_NUMERIC, "solve: %s did not converge", what);
}

static int svd_by_division(solver *s) {
    int info;
    s->lane->blas->f64.gesdd("S", &s->k, &s->live, s->scaled, &s->k, s->singular, s->u, &s->k,
                             s->vt, &s->values, s->work, &s->work_count, s->integers, &info, 1);
    return info;
}

static int svd_by_iteration(solver *s) {
    int info;
    s->lane->blas->f64.gesvd("S", "S", &s->k, &s->live, s->scaled, &s->k, s->singular, s->u, &s->k,
                             s->vt, &s->values, s->work, &s->work_count, &info, 1, 1);
    return info;
}

static int factor_basis(solver *s) {
    int rank = (int)s->problem->rank, info;
    for (int j = 0; j < rank; j++) s->integers[j] = 0;
    s->lane->blas->dgeqp3(&s->live, &rank, s->scaled, &s->live, s->integers, s->tau, s->work,
                          &s->work_count, &info);
    return info;
}

static int apply_basis(solver *s) {
    int rank = (int)s->problem->rank, info;
    s->lane->blas->f64.ormqr("L", "N", &s->live, &s->p, &rank, s->scaled, &s->live, s->tau,
                             s->sorted_x, &s->live, s->work, &s->work_count, &info, 1, 1);
    return info;
}

static berth_status find_rank(solver *s) {
    if (s->live == 0) return BERTH_OK;
    TRY(try_inverse(s));
    if (s->problem->rank == s->n) return BERTH_OK;
    qsort(s->columns, (size_t)s->live, sizeof *s->columns, longest_first);
    s->values = (int)min_i64(s->k, s->live);
    scale_columns(s);
    berth_status status = run_step(s, svd_by_division, "the SVD");
    if (status != BERTH_OK && !s->refused) {
        scale_columns(s);
        status = run_step(s, svd_by_iteration, "the SVD");
    }
    TRY(status);
    for (int i = 0; i < s->values; i++)
        s->problem->rank += s->singular[i] > s->problem->cut * s->singular[0];
    return BERTH_OK;
}

static berth_status solve_triangular(const solver *s) {
    cpu_copy(s->lane, s->problem->x, s->problem->z);
    return cpu_trsm(s->lane, &(kernel_call){KERNEL_TRSM, s->problem->x, .a = s->problem->r});
}

/* Leaves the equations basis' x = projected, one for each of the rank. If no row is redundant they
 * are R's own, since the SVD would cost rows of small weight their digits. */
static berth_status choose_equations(const solver *s, block basis, block projected) {
    int64_t rank = basis.cols;
    for (int64_t j = 0; j < rank; j++)
        for (int64_t i = 0; i < s->live; i++)
            *at(&basis, i, j) = rank == s->k ? *at(&s->problem->r, j, s->columns[i].index)
                                             : s->columns[i].length * s->vt[j + i * s->values];
    if (rank == s->k) {
        cpu_copy(s->lane, projected, s->problem->z);
        return BERTH_OK;
    }
    TRY(cpu_gemm(s->lane,
                 &(kernel_call){KERNEL_GEMM, projected, block_transposed(packed(s->u, s->k, rank)),
                                s->problem->z, .alpha = 1}));
    for (int64_t j = 0; j < s->p; j++)
        for (int64_t i = 0; i < rank; i++) *at(&projected, i, j) /= s->singular[i];
    return BERTH_OK;
}

/* With basis P = Q T, x = Q T'^-1 P' projected. The rows of the basis may differ hugely in size;
 * sorting them and pivoting the columns keeps the small ones accurate. */
static berth_status solve_deficient(solver *s) {
    int rank = (int)s->problem->rank;
    block sorted_x = packed(s->sorted_x, s->live, s->p);
    block projected = packed(s->projected, rank, s->p);
    TRY(choose_equations(s, packed(s->scaled, s->live, rank), projected));
    TRY(run_step(s, factor_basis, "the pivoted QR"));

    fill(&sorted_x, 0);
    for (int64_t j = 0; j < s->p; j++)
        for (int64_t i = 0; i < rank; i++)
            *at(&sorted_x, i, j) = *at(&projected, s->integers[i] - 1, j);
    const double one = 1;
    s->lane->blas->f64.trsm("L", "U", "T", "N", &rank, &s->p, &one, s->scaled, &s->live,
                            s->sorted_x, &s->live, 1, 1, 1, 1);
    TRY(run_step(s, apply_basis, "the pivoted QR"));
    for (int64_t j = 0; j < s->p; j++)
        for (int64_t i = 0; i < s->live; i++)
            *at(&s->problem->x, s->columns[i].index, j) = *at(&sorted_x, i, j);
    return BERTH_OK;
}

static berth_status solve(solver *s) {
    cpu_shortest *problem = s->problem;
    problem->rank = 0;
    problem->residual_norm = NAN;
    if (!measure_columns(s)) {
        fill(&problem->x, NAN);
        return BERTH_OK;
    }
    TRY(find_rank(s));
    fill(&problem->x, 0);
    if (problem->rank > 0 && s->p > 0) {
        TRY(problem->rank == s->n ? solve_triangular(s) : solve_deficient(s));
        TRY(cpu_gemm(s->lane, &(kernel_call){KERNEL_GEMM, problem->z, problem->r, problem->x,
                                             .alpha = -1, .beta = 1}));
    }
    problem->residual_norm = norm(problem->z);
    return BERTH_OK;
}

static void *allocate(int64_t rows, int64_t cols, size_t element_bytes) {
    return malloc(size_max(1, size_mul(size_mul((uint64_t)rows, (uint64_t)cols), element_bytes)));
}

static berth_status solve_with_arrays(const cpu_lane *lane, cpu_shortest *problem) {
    int64_t k = problem->r.rows, n = problem->r.cols, p = problem->z.cols;
    solver s = {lane, problem, (int)k, (int)n, .p = (int)p};
    s.columns = allocate(n, 1, sizeof(column));
    s.integers = allocate(k, 8, sizeof(int));
    s.singular = allocate(k, 2 + k + 2 * n + p, sizeof(double));
    s.sorted_x = allocate(n, p, sizeof(double));
    berth_status status;
    if (s.columns && s.integers && s.singular && s.sorted_x) {
        s.tau = s.singular + k;
        s.u = s.tau + k;
        s.vt = s.u + k * k;
        s.scaled = s.vt + k * n;
        s.projected = s.scaled + k * n;
        status = solve(&s);
    } else {
        status = fail_host_memory("the workspace of a solve");
    }
    free(s.columns);
    free(s.integers);
    free(s.singular);
    free(s.sorted_x);
    return status;
}

berth_status cpu_solve_shortest(const cpu_lane *lane, cpu_shortest *problem) {
    TRY(blas_check_size(lane->blas, "solve", &problem->r));
    TRY(blas_check_size(lane->blas, "solve", &problem->x));
    TRY(gate_enter(GATE_CPU));
    berth_status status = solve_with_arrays(lane, problem);
    gate_leave(GATE_CPU);
    return status;
}
