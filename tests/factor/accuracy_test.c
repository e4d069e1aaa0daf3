/* Every routine meets LAPACK's ratios on small matrices of every kind. */
#include "factor/sweep.h"

static int try_shapes(const place *where, const shape *shapes, size_t count, recipe how,
                      generator *random) {
    int misses = 0;
    for (size_t i = 0; i < count * COUNT_OF(both_dtypes); i++) {
        specimen s = specimen_of(both_dtypes[i % 2], shapes[i / 2], how);
        misses += try_routines(where, all_routines, s, random_below(random, 3) == 0, random);
    }
    return misses;
}

/* A GPU's libraries change their methods with the size, so it gets sizes past 32 and 128 too. */
static void sweep(const place *where, const recipe *recipes, size_t count) {
    static const shape small[] = {{14, 14}, {13, 10}, {90, 6}, {5, 21}};
    static const shape medium[] = {{33, 33}, {130, 130}, {700, 33}, {33, 130}};
    generator random = {count};
    int misses = 0;
    for (size_t i = 0; i < count; i++) {
        misses += try_shapes(where, small, COUNT_OF(small), recipes[i], &random);
        for (size_t j = 0; j < COUNT_OF(medium) && is_real_gpu(where); j++) {
            specimen s = specimen_of(both_dtypes[(i + j) % 2], medium[j], recipes[i]);
            misses += try_routines(where, single_routines, s, i == 0, &random);
        }
    }
    assert_int_equal(misses, 0);
}

/* A Gram matrix stops being of use at a depth near 0.5. */
static void any_condition_number_is_factored(void **state) {
    static const recipe recipes[] = {{GRADED, 0.1, 0},    {GRADED, 0.3, 0},    {GRADED, 0.45, 0},
                                     {GRADED, 0.55, 0},   {GRADED, 0.75, 0},   {GRADED, 1, 0},
                                     {ONE_SMALL, 0.4, 0}, {ONE_SMALL, 0.5, 0}, {ONE_SMALL, 1, 0}};
    sweep(*state, recipes, COUNT_OF(recipes));
}

static void repeated_values_get_orthogonal_vectors(void **state) {
    static const recipe recipes[] = {
        {IDENTITY, 0, 0}, {GRADED, 0, 0}, {TWO_CLUSTERS, 0.1, 0}, {TWO_CLUSTERS, 0.8, 0}};
    sweep(*state, recipes, COUNT_OF(recipes));
}

static void singular_matrices_are_factored(void **state) {
    static const recipe recipes[] = {
        {HALF_RANK, 0.1, 0}, {TWIN_COLUMNS, 0.1, 0}, {ONES, 0, 0}, {ZEROS, 0, 0}};
    sweep(*state, recipes, COUNT_OF(recipes));
}

/* The squares of the elements overflow, underflow to 0, or become subnormal. */
static void any_scale_is_factored(void **state) {
    static const recipe recipes[] = {{SCALED_COLUMNS, 0.1, 0},
                                     {GRADED, 0.1, 1},
                                     {GRADED, 0.1, -1},
                                     {GRADED, 0.1, -0.54},
                                     {GRADED, 0.1, -0.65}};
    sweep(*state, recipes, COUNT_OF(recipes));
}

static void single_rows_and_columns_are_factored(void **state) {
    static const shape shapes[] = {{1, 1}, {2, 2}, {2, 1}, {1, 2}, {40, 1}, {1, 40}};
    static const recipe recipes[] = {
        {GRADED, 0.1, 0}, {GRADED, 0.1, 1}, {GRADED, 0.1, -1}, {ZEROS, 0, 0}};
    generator random = {1};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(recipes); i++)
        misses += try_shapes(*state, shapes, COUNT_OF(shapes), recipes[i], &random);
    assert_int_equal(misses, 0);
}

/* Not every output is empty: with no equations X is 0, and with no reflectors Q is the identity. */
static void empty_matrices_are_factored(void **state) {
    static const shape shapes[] = {{0, 0}, {4, 0}, {0, 4}};
    int misses = 0;
    for (const routine *const *of = all_routines; *of; of++) {
        for (int i = 0; i < (*of)->variant_count * (int)COUNT_OF(shapes); i++) {
            trial t = plain_trial(*of, benign(both_dtypes[i % 2], shapes[i % COUNT_OF(shapes)]));
            t.variant = i / (int)COUNT_OF(shapes);
            if (suits(*of, t.specimen)) misses += misses_of(t, *state);
        }
    }
    assert_int_equal(misses, 0);
}

/* solve_rcond must still give the singular values. */
static void a_solve_may_have_no_right_hand_sides(void **state) {
    const routine *solves[] = {&triangular_solve, &lu_solve, &solve_rcond};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(solves); i++) {
        trial t = plain_trial(solves[i], benign(BERTH_F64, (shape){4, 4}));
        t.sides = 0;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static void reflectors_go_by_panels_in_a_very_tall_matrix(void **state) {
    specimen twins = specimen_of(BERTH_F64, (shape){270001, 2}, (recipe){TWIN_COLUMNS, 0.1, 0});
    assert_int_equal(misses_of(plain_trial(&qr_thin, twins), *state), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_GPU(any_condition_number_is_factored),
        ON_CPU_AND_GPU(repeated_values_get_orthogonal_vectors),
        ON_CPU_AND_GPU(singular_matrices_are_factored),
        ON_CPU_AND_GPU(any_scale_is_factored),
        ON_GPU(reflectors_go_by_panels_in_a_very_tall_matrix),
        ON_CPU_AND_GPU(single_rows_and_columns_are_factored),
        ON_CPU_AND_GPU(empty_matrices_are_factored),
        ON_CPU_AND_GPU(a_solve_may_have_no_right_hand_sides),
    };
    return run_on_backend(tests);
}
