/* One call by plain loops in long double. It starts from what berth itself had before the call, so
 * errors do not add up along a program. */
#include <float.h>
#include <math.h>

#include "fuse/program/program.h"
#include "ops/conformance/formulas.h"

enum { MOST_CHECKED = 3000 }; /* elements of one result; more are sampled */
enum { ALLOWED_EPSILONS = 5 };

typedef struct scene {
    const program *program;
    const call *call;
    double *const *before;
    berth_dtype dtype;
} scene;

/* `scale` is the magnitude that its rounding errors are shares of. */
typedef struct answer {
    long double value, scale;
} answer;

static int64_t offset_in(const program *self, part of, int64_t row, int64_t col) {
    if (of.rows == 1) row = 0;
    if (of.cols == 1) col = 0;
    return (of.row + (of.is_transposed ? col : row)) * self->buffers[of.buffer].cols + of.col +
           (of.is_transposed ? row : col);
}

static long double element(const scene *self, int operand, int64_t row, int64_t col) {
    part of = self->call->operands[operand];
    return self->before[of.buffer][offset_in(self->program, of, row, col)];
}

static long double rounded(const scene *self, long double value) {
    return round_to_dtype(self->dtype, (double)value);
}

static answer function_at(const scene *self, long double a) {
    berth_function function = self->call->function;
    long double value = precise_function(function, a);
    long double allowed = function_tolerance(function, self->dtype, a) / dtype_epsilon(self->dtype);
    return (answer){value, fmaxl(fabsl(value), allowed / ALLOWED_EPSILONS)};
}

static answer generated_at(const scene *self, int64_t row, int64_t col) {
    const call *made = self->call;
    int64_t position = row * made->operands[0].cols + col;
    if (made->kind == CALL_SEQUENCE)
        return (answer){made->scalar + (double)position * made->step, 0};
    return (answer){
        precise_random(made->function, self->dtype, made->seed, made->first + (uint64_t)position),
        made->function == BERTH_NORMAL ? (long double)NORMAL_EPSILONS / ALLOWED_EPSILONS : 0};
}

static answer map_at(const scene *self, int64_t row, int64_t col) {
    const call *made = self->call;
    long double scalar = rounded(self, made->scalar), in[MAX_CALL_OPERANDS] = {0};
    if (made->kind == CALL_TRANSPOSE) return (answer){element(self, 1, col, row), 0};
    if (made->kind == CALL_SEQUENCE || made->kind == CALL_RANDOM)
        return generated_at(self, row, col);
    for (int i = 1; i < made->operand_count; i++) in[i] = element(self, i, row, col);
    if (made->kind == CALL_UNARY) return function_at(self, in[1]);
    if (made->kind == CALL_WHERE) return (answer){in[1] != 0 ? in[2] : in[3], 0};
    if (made->kind == CALL_ADD_SCALED || made->kind == CALL_ADD_PRODUCT) {
        long double term = rounded(self, scalar * in[2]);
        if (made->kind == CALL_ADD_PRODUCT) term = rounded(self, term * in[3]);
        return (answer){in[1] + term, fabsl(in[1]) + fabsl(term)};
    }
    long double value =
        made->kind == CALL_FILL ? scalar
        : made->kind == CALL_SCALAR_BINARY
            ? precise_operator(made->function, scalar, in[1])
            : precise_operator(made->function, in[1], made->kind == CALL_BINARY ? in[2] : scalar);
    return (answer){value, fabsl(value)};
}

typedef struct line {
    const scene *scene;
    int64_t row, col, count;
} line;

static long double along(const line *self, int64_t index) {
    const call *made = self->scene->call;
    if (made->axis == BERTH_EACH_ROW) return element(self->scene, 1, self->row, index);
    if (made->axis == BERTH_EACH_COL) return element(self->scene, 1, index, self->col);
    return element(self->scene, 1, index / made->operands[1].cols, index % made->operands[1].cols);
}

static long double variance_of(const line *self) {
    long double first = along(self, 0), mean = 0, squares = 0;
    for (int64_t i = 0; i < self->count; i++) mean += along(self, i) - first;
    mean /= (long double)self->count;
    for (int64_t i = 0; i < self->count; i++) {
        long double deviation = along(self, i) - first - mean;
        squares += deviation * deviation;
    }
    return squares / (long double)(self->count - 1);
}

static long double product_of(const line *self) {
    long double value = 1, exponent = 0;
    for (int64_t i = 0; i < self->count; i++) {
        int shift = 0;
        value = frexpl(value * along(self, i), &shift);
        exponent += shift;
    }
    return ldexpl(value, (int)fmaxl(-2000, fminl(exponent, 2000)));
}

/* Berth sums in double, so an infinite scale says that a partial sum may overflow there. */
static answer reduction_at(const scene *self, int64_t row, int64_t col) {
    const part *operands = self->call->operands;
    int kind = self->call->function;
    line own = {self, row, col,
                operands[1].rows * operands[1].cols / (operands[0].rows * operands[0].cols)};
    long double count = (long double)own.count, value = 0, magnitude = 0;
    if (kind == BERTH_VAR || kind == BERTH_PROD) {
        value = kind == BERTH_VAR ? variance_of(&own) : product_of(&own);
        magnitude = fabsl(value);
    } else if (kind == BERTH_MIN || kind == BERTH_MAX) {
        int op = kind == BERTH_MIN ? BERTH_MINIMUM : BERTH_MAXIMUM;
        value = along(&own, 0);
        for (int64_t i = 1; i < own.count; i++) value = precise_operator(op, value, along(&own, i));
    } else {
        for (int64_t i = 0; i < own.count; i++) {
            long double term = along(&own, i);
            if (kind == BERTH_SUM_SQ) term *= term;
            if (kind == BERTH_MEAN) term /= count;
            value += term;
            if (isfinite(term)) magnitude += fabsl(term);
        }
    }
    if (isfinite(magnitude) && magnitude * count > DBL_MAX) return (answer){value, INFINITY};
    long double roundings = kind == BERTH_VAR ? 1000 + count : count;
    return (answer){
        value, fabsl(value) + magnitude * roundings * DBL_EPSILON / dtype_epsilon(self->dtype)};
}

static answer product_at(const scene *self, int64_t row, int64_t col) {
    const call *made = self->call;
    long double sum = 0;
    for (int64_t k = 0; k < made->operands[1].cols; k++)
        sum += element(self, 1, row, k) * element(self, 2, k, col);
    return (answer){made->scalar * sum + made->beta * element(self, 0, row, col), 0};
}

static bool is_right_at(const scene *self, int64_t row, int64_t col, double actual) {
    call_kind kind = self->call->kind;
    answer right = kind == CALL_REDUCE   ? reduction_at(self, row, col)
                   : kind == CALL_MATMUL ? product_at(self, row, col)
                                         : map_at(self, row, col);
    if (kind == CALL_REDUCE && isinf(right.scale) && !isinf(right.value)) return true;
    long double least = self->dtype == BERTH_F64 ? DBL_MIN : FLT_MIN;
    long double tolerance =
        self->program->recipe.is_exact
            ? 0
            : ALLOWED_EPSILONS * dtype_epsilon(self->dtype) * (right.scale + least);
    if (is_close(actual, rounded(self, right.value), tolerance)) return true;
    print_error("(%lld, %lld) is %.17g, and should be %.17Lg\n", (long long)row, (long long)col,
                actual, right.value);
    return false;
}

static bool rest_is_unchanged(const scene *self, const double *after) {
    part out = self->call->operands[0];
    const buffer *whole = &self->program->buffers[out.buffer];
    int64_t rows = out.is_transposed ? out.cols : out.rows;
    int64_t cols = out.is_transposed ? out.rows : out.cols;
    if (rows == whole->rows && cols == whole->cols) return true;
    for (int64_t row = 0, i = 0; row < whole->rows; row++)
        for (int64_t col = 0; col < whole->cols; col++, i++)
            if ((row < out.row || row >= out.row + rows || col < out.col ||
                 col >= out.col + cols) &&
                !is_close(after[i], self->before[out.buffer][i], 0))
                return false;
    return true;
}

bool call_is_right(const program *self, const call *made, double *const *before,
                   const double *after) {
    part out = made->operands[0];
    scene own = {self, made, before, self->buffers[out.buffer].dtype};
    generator random = {self->recipe.seed};
    int64_t count = out.rows * out.cols, longest_stride = 1 + count / MOST_CHECKED * 2;
    for (int64_t i = count - 1; i >= 0; i -= 1 + random_below(&random, longest_stride)) {
        int64_t row = i / out.cols, col = i % out.cols;
        if (!is_right_at(&own, row, col, after[offset_in(self, out, row, col)])) return false;
    }
    return rest_is_unchanged(&own, after);
}
