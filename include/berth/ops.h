/* Operations. Each joins a batch and returns at once; the batch starts when anything is waited for,
 * or when calls pause. A call that starts it may run its brief operations itself. Each gives the
 * result it would give if all were run one by one in call order. The output comes first and may be
 * one of the inputs. Operands have one type and any mix of layouts. A failure while running marks
 * the output, and is returned by whoever waits for it.
 *
 * Calls of one batch may be fused into one pass over memory. In one place and with one cut, that
 * changes no bit of element-wise work or of a reduction. Only a product may round differently. */
#ifndef BERTH_OPS_H
#define BERTH_OPS_H

#include <berth/types.h>

typedef enum berth_trans { BERTH_NO_TRANS = 600, BERTH_TRANS } berth_trans;
typedef enum berth_triangle { BERTH_UPPER = 700, BERTH_LOWER } berth_triangle;

typedef enum berth_reduction {
    BERTH_SUM = 800,
    BERTH_SUM_SQ,
    BERTH_MIN,
    BERTH_MAX,
    BERTH_MEAN,
    BERTH_VAR, /* divides by n - 1 */
    BERTH_PROD
} berth_reduction;

typedef enum berth_axis {
    BERTH_ALL = 900, /* the output is 1 x 1 */
    BERTH_EACH_ROW,  /* rows x 1 */
    BERTH_EACH_COL   /* 1 x cols */
} berth_axis;

typedef enum berth_function {
    BERTH_COPY = 1000, /* converts, if the types differ */
    BERTH_ABS,
    BERTH_SQRT,
    BERTH_EXP,
    BERTH_LOG
} berth_function;

typedef enum berth_operator {
    BERTH_ADD = 1100,
    BERTH_SUB,
    BERTH_MUL,
    BERTH_DIV,
    BERTH_POW,
    BERTH_MINIMUM, /* NaN if either side is */
    BERTH_MAXIMUM,
    BERTH_LT, /* comparisons give 1 or 0 */
    BERTH_LE,
    BERTH_GT,
    BERTH_GE,
    BERTH_EQ,
    BERTH_NE
} berth_operator;

typedef enum berth_method {
    BERTH_METHOD_CHOLESKY = 1200, /* of the scaled Gram matrix, refined against the residual */
    BERTH_METHOD_QR,              /* Householder */
    BERTH_METHOD_SVD /* of the R factor, where the rank is below the number of columns */
} berth_method;

typedef struct berth_solve_report {
    size_t size;
    int64_t rank;
    double residual_norm; /* of B - AX; the Frobenius norm if B has several columns */
    berth_method method;
} berth_solve_report;

/* C = alpha op(A) op(B) + beta C. With beta 0, C is not read; with alpha 0, A and B are not. */
BERTH_API berth_status berth_matmul(berth_matrix *c, double alpha, berth_matrix *a,
                                    berth_trans trans_a, berth_matrix *b, berth_trans trans_b,
                                    double beta, berth_flags flags);

/* C = A'A (BERTH_TRANS) or AA' (BERTH_NO_TRANS), both triangles. */
BERTH_API berth_status berth_gram(berth_matrix *c, berth_matrix *a, berth_trans trans,
                                  berth_flags flags);

/* One triangle of C = alpha A'A + beta C (BERTH_TRANS) or alpha AA' + beta C (BERTH_NO_TRANS).
 * The other keeps its values. */
BERTH_API berth_status berth_syrk(berth_matrix *c, berth_triangle triangle, double alpha,
                                  berth_matrix *a, berth_trans trans, double beta,
                                  berth_flags flags);

/* Accumulates in double, in an order that depends only on the shape, type and layout of A, on the
 * hardware, and on how the work is cut to fit. So it gives the same bits each time in the same
 * place. A NaN spreads. Over no elements, a sum is 0, a product 1, a mean or variance NaN, and min
 * or max an error.
 *
 * A product overflows or underflows only if its result does, and a mean of finite elements is
 * finite. A float64 variance keeps 13 digits however large the mean, unless it is near underflow,
 * and is NaN if an element is infinite. A sum is infinite or NaN if a partial sum overflows, and so
 * is a variance if the sum of its squared deviations does. */
BERTH_API berth_status berth_reduce(berth_matrix *out, berth_reduction reduction, berth_axis axis,
                                    berth_matrix *a, berth_flags flags);

/* Element by element, by the rules of C99. Arithmetic and roots are correctly rounded, and exp, log
 * and powers are within 4 ulp. An exponent of 2 gives a * a. An input that is 1 x 1, one row or one
 * column is broadcast to the shape of `out`. */
BERTH_API berth_status berth_unary(berth_matrix *out, berth_function function, berth_matrix *a,
                                   berth_flags flags);
BERTH_API berth_status berth_binary(berth_matrix *out, berth_matrix *a, berth_operator op,
                                    berth_matrix *b, berth_flags flags);
BERTH_API berth_status berth_binary_scalar(berth_matrix *out, berth_matrix *a, berth_operator op,
                                           double s, berth_flags flags);
BERTH_API berth_status berth_scalar_binary(berth_matrix *out, double s, berth_operator op,
                                           berth_matrix *a, berth_flags flags);

/* out = s everywhere. */
BERTH_API berth_status berth_fill(berth_matrix *out, double s, berth_flags flags);

/* out = a + s b. The product is rounded first, here and in the next. */
BERTH_API berth_status berth_add_scaled(berth_matrix *out, berth_matrix *a, double s,
                                        berth_matrix *b, berth_flags flags);

/* out = a + s b c, element by element. */
BERTH_API berth_status berth_add_product(berth_matrix *out, berth_matrix *a, double s,
                                         berth_matrix *b, berth_matrix *c, berth_flags flags);

BERTH_API berth_status berth_transpose(berth_matrix *out, berth_matrix *a, berth_flags flags);

/* Householder QR of the m x n matrix A; let k = min(m, n). With a k x 1 `tau`, `out` is m x n and
 * gets the factors as LAPACK's geqrf leaves them. With `tau` NULL, `out` is k x n and gets R alone,
 * whose rows' signs are not fixed; only this form can be split to fit a GPU. */
BERTH_API berth_status berth_qr(berth_matrix *out, berth_matrix *tau, berth_matrix *a,
                                berth_flags flags);

/* The shortest X that minimises |AX - B|, for A of any shape, rank and finite scale. X is NaN if A
 * is not finite, and so is a column of X whose column of B is not; the residual is then NaN too.
 * With a report, the call waits and fills it. */
BERTH_API berth_status berth_solve(berth_matrix *x, berth_matrix *a, berth_matrix *b,
                                   berth_solve_report *report, berth_flags flags);

/* The same for a problem of `original_rows` rows that orthogonal steps, such as berth_qr, have
 * reduced to A and B. The rank is judged as berth_solve would judge the original's, except that
 * float32 is allowed 16 epsilons for the rounding of those steps. */
BERTH_API berth_status berth_solve_reduced(berth_matrix *x, berth_matrix *a, berth_matrix *b,
                                           int64_t original_rows, berth_solve_report *report,
                                           berth_flags flags);

#endif
