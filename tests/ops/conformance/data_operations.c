/* The table of calls that make, choose and rearrange data. A variant's last digit in base 3 is its
 * axis, if it has one. */
#include "ops/conformance/oracles.h"

static void draw_distinct(trial *t) {
    static const int64_t counts[] = {2, 3, 40, 1000, 4000000, 4000000};
    t->distinct = counts[random_below(&t->random, COUNT_OF(counts))];
}

/* Any shape with the elements of an m x n matrix. */
static void set_size_of_any_shape(trial *t, int index) {
    int64_t m = t->shape.m, n = t->shape.n, half = m % 2 ? 1 : 2;
    const int64_t sizes[][2] = {{m, n},     {m, n},     {n, m},
                                {m * n, 1}, {1, m * n}, {m / half, n * half}};
    const int64_t *size = sizes[random_below(&t->random, COUNT_OF(sizes))];
    set_size(t, index, size[0], size[1]);
}

static void set_size_of_vector(trial *t, int index, int64_t length) {
    bool is_row = one_in(t, 2);
    set_size(t, index, is_row ? 1 : length, is_row ? length : 1);
}

/* The variant is the condition's type. */
static bool pose_where(trial *t) {
    t->operands[CONDITION].dtype = BERTH_F64 + t->variant;
    t->distinct = 2;
    return pose_elementwise(t);
}

static bool pose_sequence(trial *t) {
    static const double reals[][2] = {{0, 1}, {-2.5, 0.1}, {1e9, -1.0 / 3}, {7, 0}};
    static const double integers[][2] = {{0, 1}, {0x1p60, 3}, {5, -0x1p55}, {-0x1p63, -1}};
    const double *drawn = (t->operands[OUT].dtype == BERTH_I64 ? integers : reals)[t->variant];
    set_size(t, OUT, t->shape.m, t->shape.n);
    t->beta = drawn[0];
    t->alpha = drawn[1];
    return true;
}

/* Some stretches cross into the second word of the generator's counter. */
static bool pose_random(trial *t) {
    static const uint64_t firsts[] = {
        0, 0, 1, 2, 3, (UINT64_C(1) << 33) - 5, (UINT64_C(1) << 34) - 6, UINT64_C(1) << 63};
    set_size(t, OUT, t->shape.m, t->shape.n);
    t->seed = random_bits(&t->random);
    t->first = firsts[random_below(&t->random, COUNT_OF(firsts))];
    return true;
}

static bool pose_reshape(trial *t) {
    set_size_of_any_shape(t, OUT);
    set_size(t, A, t->shape.m, t->shape.n);
    t->uncut_elements = t->shape.m * t->shape.n;
    return true;
}

/* Variant 0 takes a diagonal out, and variant 1 makes a matrix of it. */
static bool pose_diagonal(trial *t) {
    int64_t side = shorter_side(t);
    set_size(t, t->variant ? OUT : A, t->variant ? side : t->shape.m,
             t->variant ? side : t->shape.n);
    set_size_of_vector(t, t->variant ? A : OUT, side);
    return true;
}

/* The variants become those of a reduction by BERTH_MIN and BERTH_MAX. */
static bool pose_arg_reduce(trial *t) {
    t->variant += 3 * (BERTH_MIN - BERTH_SUM);
    t->operands[OUT].dtype = BERTH_I64;
    draw_distinct(t);
    return pose_reduce(t);
}

static void set_size_like_a(trial *t, int index) {
    set_size(t, index, t->shape.m, t->shape.n);
    if (index != A && axis_of(t) == BERTH_ALL) set_size_of_any_shape(t, index);
}

static bool pose_lines(trial *t) {
    set_size_like_a(t, OUT);
    set_size_like_a(t, A);
    t->uncut_elements = line_length(t);
    draw_distinct(t);
    return true;
}

/* The variants become those of the reductions that can run. Int64 has sums in place of products. */
static bool pose_scan(trial *t) {
    static const berth_reduction kinds[] = {BERTH_SUM, BERTH_PROD, BERTH_MIN, BERTH_MAX};
    berth_reduction kind = kinds[t->variant / 3];
    if (kind == BERTH_PROD && t->operands[OUT].dtype == BERTH_I64) kind = BERTH_SUM;
    t->variant = t->variant % 3 + 3 * (int)(kind - BERTH_SUM);
    return pose_lines(t);
}

static bool sorts_indices_alone(const trial *t) { return t->variant / 3 == SORT_INDICES; }

static bool pose_sort(trial *t) {
    t->operands[sorts_indices_alone(t) ? OUT : INDICES].dtype = BERTH_I64;
    t->operands[INDICES].is_output = t->variant / 3 == SORT_BOTH;
    if (t->operands[INDICES].is_output) set_size_like_a(t, INDICES);
    return pose_lines(t);
}

/* Sizes the indices, and gives the shape of what they choose from an m x n matrix. */
static shape pose_indices(trial *t) {
    int64_t bound = index_bound(t);
    int64_t count = bound ? 1 + bound / 2 + random_below(&t->random, bound) : 0;
    operand *indices = &t->operands[INDICES];
    indices->dtype = BERTH_I64;
    draw_distinct(t);
    if (axis_of(t) == BERTH_ALL && one_in(t, 2)) {
        set_size_of_any_shape(t, INDICES);
    } else {
        set_size_of_vector(t, INDICES, count);
    }
    if (axis_of(t) == BERTH_EACH_ROW) return (shape){.m = count, .n = t->shape.n};
    if (axis_of(t) == BERTH_EACH_COL) return (shape){.m = t->shape.m, .n = count};
    /* Positions are cut between rows, or anywhere in a vector. */
    t->uncut_elements = (t->shape.m > 1 ? t->shape.n : 1) + (indices->rows > 1 ? indices->cols : 1);
    return (shape){.m = indices->rows, .n = indices->cols};
}

static bool pose_take(trial *t) {
    shape chosen = pose_indices(t);
    set_size(t, OUT, chosen.m, chosen.n);
    set_size(t, A, t->shape.m, t->shape.n);
    return true;
}

static bool pose_put(trial *t) {
    shape chosen = pose_indices(t);
    set_size(t, OUT, t->shape.m, t->shape.n);
    set_broadcast_size(t, A, chosen.m, chosen.n);
    return true;
}

static bool pose_find(trial *t) {
    t->operands[OUT].dtype = BERTH_I64;
    set_size(t, OUT, t->shape.m * t->shape.n, 1);
    set_size(t, A, t->shape.m, t->shape.n);
    draw_distinct(t);
    if (one_in(t, 4)) t->distinct = 1;
    return true;
}

static berth_status call_where(const trial *t, berth_flags flags) {
    return berth_where(handle(t, OUT), handle(t, CONDITION), handle(t, A), handle(t, B), flags);
}

static berth_status call_sequence(const trial *t, berth_flags flags) {
    return berth_sequence(handle(t, OUT), t->beta, t->alpha, flags);
}

static berth_status call_random(const trial *t, berth_flags flags) {
    return berth_random(handle(t, OUT), BERTH_UNIFORM + t->variant, t->seed, t->first, flags);
}

static berth_status call_reshape(const trial *t, berth_flags flags) {
    return berth_reshape(handle(t, OUT), handle(t, A), BERTH_COL_MAJOR + t->variant, flags);
}

static berth_status call_diagonal(const trial *t, berth_flags flags) {
    return berth_diagonal(handle(t, OUT), handle(t, A), flags);
}

static berth_status call_arg_reduce(const trial *t, berth_flags flags) {
    return berth_arg_reduce(handle(t, OUT), reduction_of(t), axis_of(t), handle(t, A), flags);
}

static berth_status call_scan(const trial *t, berth_flags flags) {
    return berth_scan(handle(t, OUT), reduction_of(t), axis_of(t), handle(t, A), flags);
}

static berth_status call_sort(const trial *t, berth_flags flags) {
    if (sorts_indices_alone(t))
        return berth_sort(NULL, handle(t, OUT), axis_of(t), handle(t, A), flags);
    return berth_sort(handle(t, OUT), output_or_null(t, INDICES), axis_of(t), handle(t, A), flags);
}

static berth_status call_take(const trial *t, berth_flags flags) {
    return berth_take(handle(t, OUT), axis_of(t), handle(t, INDICES), handle(t, A), flags);
}

static berth_status call_put(const trial *t, berth_flags flags) {
    return berth_put(handle(t, OUT), axis_of(t), handle(t, INDICES), handle(t, A), combine_of(t),
                     flags);
}

/* A trial's output exists before its call, so it gets a copy of the new column, and -1 below. */
static berth_status call_find(const trial *t, berth_flags flags) {
    berth_matrix *found = NULL, *top = NULL;
    berth_matrix_info info = {.size = sizeof info};
    berth_status status = berth_find(handle(t, A), flags, &found);
    if (status == BERTH_OK) status = berth_matrix_describe(found, &info);
    if (status == BERTH_OK) status = berth_fill(handle(t, OUT), -1, flags);
    if (status == BERTH_OK) status = berth_matrix_view(handle(t, OUT), 0, 0, info.rows, 1, &top);
    if (status == BERTH_OK && info.rows > 0) status = berth_unary(top, BERTH_COPY, found, flags);
    berth_matrix_destroy(top);
    berth_matrix_destroy(found);
    return status;
}

const operation data_operations[] = {
    {"where", &sparse_family, 4, 3, 0.25, pose_where, call_where, verify_where, ALSO_INT64},
    {"sequence", &elementwise_family, 1, 4, 0.25, pose_sequence, call_sequence, verify_sequence,
     ALSO_INT64},
    {"random", &elementwise_family, 1, 2, 0.25, pose_random, call_random, verify_random, 0},
    {"reshape", &elementwise_family, 2, 2, 0.25, pose_reshape, call_reshape, verify_reshape,
     ALSO_INT64},
    {"diagonal", &elementwise_family, 2, 2, 0.25, pose_diagonal, call_diagonal, verify_diagonal, 0},
    {"arg_reduce", &data_family, 2, 6, 0.5, pose_arg_reduce, call_arg_reduce, verify_arg_reduce, 0},
    {"scan", &scan_family, 2, 12, 0.75, pose_scan, call_scan, verify_scan, ALSO_INT64},
    {"sort", &data_family, 3, 9, 0.5, pose_sort, call_sort, verify_sort, ALSO_INT64},
    {"take", &index_family, 3, 3, 0.5, pose_take, call_take, verify_take, ALSO_INT64},
    {"put", &index_family, 3, 6, 0.5, pose_put, call_put, verify_put, ALSO_INT64},
    {"find", &sparse_family, 2, 1, 0.25, pose_find, call_find, verify_find, 0},
    {0},
};
