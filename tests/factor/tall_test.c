/* Very tall matrices, on both sides of the condition number at which Cholesky QR must give way. */
#include "factor/sweep.h"

static void sweep(const place *where, const routine *const *routines, const recipe *recipes,
                  size_t count) {
    generator random = {count};
    int misses = 0;
    for (size_t i = 0; i < count * COUNT_OF(both_dtypes); i++) {
        specimen s = specimen_of(both_dtypes[i % 2], (shape){20000, 40}, recipes[i / 2]);
        misses += try_routines(where, routines, s, false, &random);
    }
    assert_int_equal(misses, 0);
}

static void any_tall_matrix_gets_orthogonal_factors(void **state) {
    static const recipe recipes[] = {{GRADED, 0.1, 0}, {GRADED, 0.35, 0}, {ONE_SMALL, 0.5, 0},
                                     {GRADED, 1, 0},   {GRADED, 0.1, 1},  {TWIN_COLUMNS, 0.1, -1}};
    sweep(*state, (const routine *[]){&qr_thin, &svd, &solve_rcond, NULL}, recipes,
          COUNT_OF(recipes));
}

static void a_tall_matrix_gets_pivots_and_reflectors(void **state) {
    sweep(*state, (const routine *[]){&lu, &qr_then_form_q, NULL}, &(recipe){GRADED, 0.5, 0}, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_GPU(any_tall_matrix_gets_orthogonal_factors),
        ON_GPU(a_tall_matrix_gets_pivots_and_reflectors),
    };
    return run_on_backend(tests);
}
