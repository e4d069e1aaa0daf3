#include "harness/check.h"

#include <inttypes.h>
#include <math.h>

/* Far above float64 rounding at any size here, and below one lost term in 2^27. */
#define TOLERANCE 1e-10L

/* A check visits about this many input elements, within the bounds on its samples. */
#define CHECK_ELEMENTS ((int64_t)1 << 21)
enum { MIN_CHECKED = 3, MAX_CHECKED = 512 };

int sample_count(const scope *s, const array *result, int64_t elements_each) {
    int64_t count = CHECK_ELEMENTS / elements_each;
    if (count < MIN_CHECKED) count = MIN_CHECKED;
    if (count > MAX_CHECKED) count = MAX_CHECKED;
    if (count > array_count(result)) count = array_count(result);
    return scope_ok(s) ? (int)count : 0;
}

position sample(const array *result, int index) {
    int64_t count = array_count(result);
    int64_t element = (int64_t)(random_bits((uint64_t)index) % (uint64_t)count);
    if (index < 2) element = index * (count - 1);
    return (position){element % result->rows, element / result->rows};
}

void check_element(scope *s, const array *result, position p, long double expected,
                   long double scale) {
    check_value(s, *array_at(result, p.row, p.col), p, expected, scale);
}

void check_value(scope *s, double found, position p, long double expected, long double scale) {
    if (fabsl(found - expected) <= TOLERANCE * scale) return;
    scope_fail(s, "wrong result: element (%" PRId64 ", %" PRId64 ") is %.15g, not %.15Lg", p.row,
               p.col, found, expected);
}

long double row_times_column(const array *a, int64_t row, const array *b, int64_t col) {
    long double sum = 0;
    for (int64_t i = 0; i < a->cols; i++) {
        sum += (long double)*array_at(a, row, i) * *array_at(b, i, col);
    }
    return sum;
}

void check_product(scope *s, const array *result, double alpha, const array *a, const array *b) {
    for (int i = 0; i < sample_count(s, result, a->cols); i++) {
        position p = sample(result, i);
        long double sum = 0;
        long double magnitude = 0;
        for (int64_t inner = 0; inner < a->cols; inner++) {
            long double term = (long double)*array_at(a, p.row, inner) * *array_at(b, inner, p.col);
            sum += term;
            magnitude += fabsl(term);
        }
        check_element(s, result, p, alpha * sum, fabs(alpha) * magnitude);
    }
}

void check_combination(scope *s, const array *result, double alpha, const array *a, double beta,
                       const array *b) {
    for (int i = 0; i < sample_count(s, result, 1); i++) {
        position p = sample(result, i);
        long double left = (long double)alpha * *array_at(a, p.row, p.col);
        long double right = (long double)beta * *array_at(b, p.row, p.col);
        check_element(s, result, p, left + right, fabsl(left) + fabsl(right));
    }
}

/* Sums are of differences from the line's first element, which keeps the variance exact enough. */
typedef struct moments {
    long double sum, sum_of_squares, product;
    double min, max;
} moments;

static const moments no_moments = {.product = 1, .min = INFINITY, .max = -INFINITY};

typedef struct line {
    const double *first;
    int64_t count, stride;
    moments parts[MAX_THREADS];
} line;

static void merge(moments *into, const moments *from) {
    into->sum += from->sum;
    into->sum_of_squares += from->sum_of_squares;
    into->product *= from->product;
    if (from->min < into->min) into->min = from->min;
    if (from->max > into->max) into->max = from->max;
}

static void scan_range(int part, int64_t begin, int64_t end, void *state) {
    line *l = state;
    moments found = no_moments;
    for (int64_t i = begin; i < end; i++) {
        double value = l->first[i * l->stride];
        long double difference = (long double)value - l->first[0];
        merge(&found, &(moments){difference, difference * difference, value, value, value});
    }
    l->parts[part] = found;
}

long double reduce_line(const array *a, berth_reduction reduction, berth_axis axis, position p) {
    line l = {.first = array_at(a, p.row, p.col), .count = array_count(a), .stride = 1};
    if (axis != BERTH_ALL) {
        bool along_row = axis == BERTH_EACH_ROW;
        l.count = along_row ? a->cols : a->rows;
        l.stride = array_at(a, !along_row, along_row) - a->data;
    }
    int parts = threads_for(l.count);
    run_in_threads(parts, l.count, scan_range, &l);
    moments all = no_moments;
    for (int part = 0; part < parts; part++) merge(&all, &l.parts[part]);

    long double origin = l.first[0];
    long double n = (long double)l.count;
    switch (reduction) {
    case BERTH_SUM:
        return all.sum + n * origin;
    case BERTH_SUM_SQ:
        return all.sum_of_squares + (2 * all.sum + n * origin) * origin;
    case BERTH_MIN:
        return all.min;
    case BERTH_MAX:
        return all.max;
    case BERTH_MEAN:
        return origin + all.sum / n;
    case BERTH_VAR:
        return (all.sum_of_squares - all.sum * all.sum / n) / (n - 1);
    default:
        return all.product;
    }
}

void check_reduction(scope *s, const array *result, berth_reduction reduction, berth_axis axis,
                     const array *a) {
    for (int i = 0; i < sample_count(s, result, array_count(a) / array_count(result)); i++) {
        position p = sample(result, i);
        long double expected = reduce_line(a, reduction, axis, p);
        /* A variance is only as certain as its deviations are, beside values near 1. */
        check_element(s, result, p, expected,
                      reduction == BERTH_VAR ? sqrtl(expected) : fabsl(expected));
    }
}

void check_correlation(scope *s, const array *result, const array *a) {
    for (int i = 0; i < sample_count(s, result, a->rows); i++) {
        position p = sample(result, i);
        long double x = 0, y = 0, xx = 0, yy = 0, xy = 0;
        for (int64_t row = 0; row < a->rows; row++) {
            long double left = *array_at(a, row, p.row);
            long double right = *array_at(a, row, p.col);
            x += left;
            y += right;
            xx += left * left;
            yy += right * right;
            xy += left * right;
        }
        long double n = (long double)a->rows;
        check_element(s, result, p, (n * xy - x * y) / sqrtl((n * xx - x * x) * (n * yy - y * y)),
                      1);
    }
}

typedef struct residual {
    const array *a, *x, *b;
    double *values;
} residual;

/* By blocks of rows, so that either layout is read in whole cache lines. */
static void residual_range(int part, int64_t begin, int64_t end, void *state) {
    enum { BLOCK_ROWS = 64 };
    (void)part;
    const residual *r = state;
    for (int64_t top = begin; top < end; top += BLOCK_ROWS) {
        int64_t bottom = top + BLOCK_ROWS < end ? top + BLOCK_ROWS : end;
        for (int64_t row = top; row < bottom; row++) r->values[row] = r->b->data[row];
        for (int64_t col = 0; col < r->a->cols; col++) {
            for (int64_t row = top; row < bottom; row++) {
                r->values[row] -= *array_at(r->a, row, col) * r->x->data[col];
            }
        }
    }
}

static long double norm(const array *vector) {
    long double sum = 0;
    for (int64_t i = 0; i < vector->rows; i++) sum += vector->data[i] * vector->data[i];
    return sqrtl(sum);
}

void check_least_squares(scope *s, const array *x, const array *a, const array *b, double penalty) {
    residual r = {a, x, b, scope_host_memory(s, a->rows, sizeof(double))};
    if (!r.values) return;
    run_in_threads(threads_for(array_count(a)), a->rows, residual_range, &r);
    long double x_norm = norm(x);
    long double b_norm = norm(b);
    for (int i = 0; i < sample_count(s, x, a->rows); i++) {
        int64_t col = sample(x, i).row;
        long double gradient = -(long double)penalty * x->data[col];
        long double squares = 0;
        for (int64_t row = 0; row < a->rows; row++) {
            long double element = *array_at(a, row, col);
            gradient += element * r.values[row];
            squares += element * element;
        }
        long double scale = sqrtl(squares) * b_norm + squares * x_norm;
        if (isfinite(scale) && fabsl(gradient) <= TOLERANCE * scale) continue;
        scope_fail(s, "wrong result: the gradient at coefficient %" PRId64 " is %.3Lg, not 0", col,
                   gradient);
    }
}
