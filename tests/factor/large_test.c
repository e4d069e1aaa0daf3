/* Every routine meets LAPACK's ratios at sizes for which a GPU works by blocks. */
#include "factor/sweep.h"

static void sweep(const place *where, shape size) {
    static const recipe recipes[] = {{GRADED, 0.1, 0},
                                     {GRADED, 1, 0},
                                     {TWO_CLUSTERS, 0.3, 1},
                                     {ONE_SMALL, 0.2, -1},
                                     {TWIN_COLUMNS, 0.1, 0}};
    generator random = {(uint64_t)size.cols};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(recipes) * COUNT_OF(both_dtypes); i++) {
        specimen s = specimen_of(both_dtypes[i % 2], size, recipes[i / 2]);
        misses += try_routines(where, single_routines, s, i < 2, &random);
    }
    assert_int_equal(misses, 0);
}

static void a_large_square_matrix_is_factored(void **state) { sweep(*state, (shape){600, 600}); }

static void a_large_wide_matrix_is_factored(void **state) { sweep(*state, (shape){260, 400}); }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_GPU(a_large_square_matrix_is_factored),
        ON_GPU(a_large_wide_matrix_is_factored),
    };
    return run_on_backend(tests);
}
