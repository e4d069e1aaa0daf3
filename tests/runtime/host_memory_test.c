/* The host memory of freed matrices is used again, but never where zeros are expected. */
#include "runtime/harness/harness.h"

enum { SIDE = 1024 }; /* large enough to be mapped */

static berth_matrix *create(berth_runtime *runtime, int64_t cols) {
    berth_matrix *made;
    assert_ok(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, cols, &made));
    return made;
}

static const double *memory_of(berth_matrix *matrix, berth_access access) {
    void *data;
    assert_ok(berth_matrix_acquire(matrix, access, &data, NULL));
    assert_ok(berth_matrix_release(matrix));
    return data;
}

/* Gives where the sevens were. */
static const double *free_sevens(berth_runtime *runtime, int64_t cols) {
    berth_matrix *sevens = create(runtime, cols);
    assert_ok(berth_fill(sevens, 7, BERTH_FORCE_CPU));
    const double *memory = memory_of(sevens, BERTH_READ);
    assert_ok(berth_matrix_destroy(sevens));
    assert_ok(berth_runtime_wait(runtime));
    return memory;
}

/* Memory is kept only beside as much that is in use. */
static berth_matrix *make_ballast(berth_runtime *runtime) {
    berth_matrix *ballast = create(runtime, 2 * (int64_t)SIDE);
    memory_of(ballast, BERTH_READ);
    return ballast;
}

static void a_whole_result_takes_the_memory_of_a_freed_one(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("%s", "");
    berth_matrix *ballast = make_ballast(runtime), *zeros = create(runtime, SIDE),
                 *result = create(runtime, SIDE);
    const double *freed = free_sevens(runtime, SIDE);
    assert_ptr_not_equal(memory_of(zeros, BERTH_READ), freed);
    assert_ok(berth_fill(result, 3, BERTH_FORCE_CPU));
    assert_ptr_equal(memory_of(result, BERTH_READ), freed);
    assert_true(freed[0] == 3 && freed[SIDE * SIDE - 1] == 3);
    destroy_matrices(ballast, zeros, result);
    assert_ok(berth_runtime_destroy(runtime));
}

static void what_no_operation_writes_is_zeros(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("%s", "");
    berth_matrix *ballast = make_ballast(runtime), *corner;
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_FORCE_GPU};
    for (int turn = 0; turn < 4; turn++) {
        int64_t cols = turn & 1 ? SIDE : 8;
        berth_matrix *partly = create(runtime, cols), *acquired = create(runtime, cols);
        free_sevens(runtime, cols);
        assert_ok(berth_matrix_view(partly, 0, 0, 2, 2, &corner));
        assert_ok(berth_fill(corner, 3, places[turn / 2]));
        const double *memory = memory_of(partly, BERTH_READ);
        assert_true(memory[1] == 3 && memory[2] == 0 && memory[SIDE * cols - 1] == 0);
        free_sevens(runtime, cols);
        assert_true(memory_of(acquired, BERTH_WRITE)[SIDE] == 0);
        destroy_matrices(corner, partly, acquired);
    }
    assert_ok(berth_matrix_destroy(ballast));
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_result_takes_the_memory_of_a_freed_one),
        cmocka_unit_test(what_no_operation_writes_is_zeros),
    };
    return run_on_backend(tests);
}
