/* A specimen is a diagonal matrix that has been rotated from both sides, and perhaps spoilt. */
#include "factor/specimen.h"

#include <math.h>
#include <stdlib.h>

enum { SEED_OF_U = 1, SEED_OF_V, SEED_OF_TRIANGLE };

const char *pattern_name(pattern which) {
    static const char *const names[] = {"graded",   "one small", "two clusters", "scaled columns",
                                        "identity", "given",     "half rank",    "twin columns",
                                        "ones",     "zeros"};
    return names[which];
}

double condition_of(specimen s) { return pow(dtype_epsilon(s.dtype), -s.recipe.depth); }

long double scale_of(specimen s) {
    return ldexpl(1, (int)(s.recipe.reach * (s.dtype == BERTH_F64 ? 971 : 104)));
}

bool is_singular(specimen s) { return s.recipe.pattern >= HALF_RANK; }

static bool is_spoilt(specimen s) {
    return s.recipe.pattern == SCALED_COLUMNS || s.recipe.pattern == TWIN_COLUMNS;
}

bool has_known_spectrum(specimen s) { return !is_spoilt(s) && s.recipe.pattern != GIVEN; }

static long double singular_value(specimen s, int64_t i, int64_t count) {
    long double least = 1 / condition_of(s);
    long double graded = i == 0 ? 1 : powl(least, (long double)i / (count - 1));
    /* clang-format off */
    switch (s.recipe.pattern) {
    case ONE_SMALL:    return i > 0 && i == count - 1 ? least : 1;
    case TWO_CLUSTERS: return 2 * i < count ? 1 : least;
    case IDENTITY:     return 1;
    case HALF_RANK:    return 2 * i < count ? graded : 0;
    case ONES:         return i == 0 ? sqrtl((long double)s.rows * s.cols) : 0;
    case ZEROS:        return 0;
    default:           return graded;
    }
    /* clang-format on */
}

precise singular_values_of(specimen s) {
    precise values = zeros(smaller(s.rows, s.cols), 1);
    for (int64_t i = 0; i < values.rows; i++)
        values.data[i] = scale_of(s) * singular_value(s, i, values.rows);
    return values;
}

static int compare_values(const void *a, const void *b) {
    long double left = *(const long double *)a, right = *(const long double *)b;
    return (left > right) - (left < right);
}

precise eigenvalues_of(specimen s) {
    precise values = singular_values_of(s);
    for (int64_t i = 1; i < values.rows && s.recipe.pattern != IDENTITY; i += 2)
        values.data[i] = -values.data[i];
    qsort(values.data, (size_t)values.rows, sizeof *values.data, compare_values);
    return values;
}

/* Turns each pair of columns that are `stride` apart by 35 to 55 degrees, either way. Those from
 * `filled` on are zeros, and need no turning. */
static void rotate_pairs(precise a, int64_t stride, int64_t filled, uint64_t seed) {
    generator random = {seed};
    for (int64_t j = 0; j < filled && j + stride < a.cols; j++) {
        if (j & stride) continue;
        long double half_tangent = random_between(&random, 0.32, 0.52);
        if (random_below(&random, 2)) half_tangent = -half_tangent;
        long double cosine = 2 / (1 + half_tangent * half_tangent) - 1;
        long double sine = half_tangent * (1 + cosine);
        long double *left = precise_at(a, 0, j), *right = precise_at(a, 0, j + stride);
        for (int64_t i = 0; i < a.rows; i++) {
            long double x = left[i], y = right[i];
            left[i] = cosine * x - sine * y;
            right[i] = sine * x + cosine * y;
        }
    }
}

/* (QA)' for a dense orthogonal Q that follows from the seed. A's rows from `filled` on are zeros.
 */
static precise mixed_transpose(precise a, int64_t filled, uint64_t seed) {
    generator random = {seed};
    precise made = transposed(a);
    int64_t stride = 1;
    for (; stride < a.rows; stride *= 2)
        rotate_pairs(made, stride, filled + 2 * stride, random_bits(&random));
    for (stride = smaller(stride / 4, 2); stride > 0; stride /= 2)
        rotate_pairs(made, stride, a.rows, random_bits(&random));
    return made;
}

precise times_u(precise a) { return transposed(mixed_transpose(a, a.rows, SEED_OF_U)); }
precise times_v(precise a) { return transposed(mixed_transpose(a, a.rows, SEED_OF_V)); }

static precise with_spectrum(specimen s, precise values, uint64_t right_seed) {
    if (s.recipe.pattern == ONES) return constant(s.rows, s.cols, scale_of(s));
    precise diagonal = diagonal_matrix(s.rows, s.cols, values);
    if (s.recipe.pattern == IDENTITY || s.recipe.pattern == ZEROS) return diagonal;
    return mixed_transpose(mixed_transpose(diagonal, values.rows, SEED_OF_U), values.rows,
                           right_seed);
}

/* Scales run from epsilon to its inverse, in no order. */
static precise spoil_columns(specimen s, precise a) {
    for (int64_t j = 0; j < a.cols && is_spoilt(s); j++) {
        long double scale = powl(dtype_epsilon(s.dtype), (long double)(j * 3 % 7 - 3) / 3);
        for (int64_t i = 0; i < a.rows; i++) {
            if (s.recipe.pattern == SCALED_COLUMNS) {
                *precise_at(a, i, j) *= scale;
            } else if (j == 1 || j == a.cols - 1) {
                *precise_at(a, i, j) = j == 1 ? *precise_at(a, i, 0) : 0;
            }
        }
    }
    return a;
}

precise rounded(berth_dtype dtype, precise a) {
    for (int64_t i = 0; i < a.rows * a.cols; i++)
        a.data[i] = round_to_dtype(dtype, (double)a.data[i]);
    return a;
}

precise general_matrix(specimen s) {
    return rounded(s.dtype, spoil_columns(s, with_spectrum(s, singular_values_of(s), SEED_OF_V)));
}

static precise symmetric_matrix(specimen s, precise values) {
    precise a = spoil_columns(s, with_spectrum(s, values, SEED_OF_U));
    return rounded(s.dtype, mirrored(spoil_columns(s, transposed(a))));
}

precise definite_matrix(specimen s) { return symmetric_matrix(s, singular_values_of(s)); }
precise indefinite_matrix(specimen s) { return symmetric_matrix(s, eigenvalues_of(s)); }

/* Its diagonal does not show how ill-conditioned it is: the inverse grows from column to column. */
static precise kahan_like_matrix(specimen s) {
    long double growth = powl(condition_of(s), 1.0L / (s.rows + 1)) - 1;
    precise a = uniform(s.rows, s.cols, SEED_OF_TRIANGLE);
    for (int64_t i = 0; i < a.rows * a.cols; i++)
        a.data[i] = -scale_of(s) * growth * (1 + a.data[i] / 2);
    return with_diagonal(a, scale_of(s));
}

static precise row_graded_matrix(specimen s) {
    precise damping = constant(s.rows, 1, 1 / sqrtl(s.rows + 1));
    precise a = rows_scaled(uniform(s.rows, s.cols, SEED_OF_TRIANGLE), damping);
    return spoil_columns(s, rows_scaled(with_diagonal(a, -0.9L), singular_values_of(s)));
}

precise upper_triangular_matrix(specimen s) {
    precise a = s.recipe.pattern == ONE_SMALL ? kahan_like_matrix(s) : row_graded_matrix(s);
    return rounded(s.dtype, triangle_of(a, BERTH_UPPER, 0));
}
