/* How a call in parts fits in with the limits of a runtime. */
#include <pthread.h>

#include "support/support.h"

enum { ORDER = 200 };

static berth_matrix *four_times_identity(berth_runtime *runtime) {
    berth_matrix *fours = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, ORDER, 1, NULL);
    berth_matrix *a = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, ORDER, ORDER, NULL);
    assert_ok(berth_fill(fours, 4, BERTH_FORCE_CPU));
    assert_ok(berth_diagonal(a, fours, BERTH_FORCE_CPU));
    destroy_matrices(fours);
    assert_ok(berth_runtime_wait(runtime));
    return a;
}

static void only_a_context_that_is_too_small_gets_tiles(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("SIM_DEVICES=1G,100K");
    berth_matrix *a = four_times_identity(runtime);
    berth_matrix *l = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, ORDER, ORDER, NULL);
    for (int context = 0; context < 2; context++) {
        assert_ok(berth_cholesky(l, a, BERTH_ON(context)));
        assert_close(read_element(l, ORDER - 1, ORDER - 1), 2, 0);
        assert_int_equal(read_counter(runtime, "ops_split"), context);
    }
    destroy_matrices(a, l);
    assert_ok(berth_runtime_destroy(runtime));
}

static void *acquire(void *matrix) {
    void *data;
    return berth_matrix_acquire(matrix, BERTH_READ_WRITE, &data, NULL) == BERTH_OK ? data : NULL;
}

static int read_flag(void *flag) { return *(bool *)flag; }

static void an_interrupt_comes_before_the_first_part_or_not_at_all(void **state) {
    (void)state;
    bool interrupts = false;
    berth_runtime *runtime;
    berth_config *config = make_config("MEMORY_LIMIT=100K MAX_PENDING=4");
    assert_ok(berth_config_set_interrupt_check(config, read_flag, &interrupts));
    assert_ok(berth_runtime_create(config, &runtime));
    berth_config_destroy(config);
    berth_matrix *a = four_times_identity(runtime);
    berth_matrix *l = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, ORDER, ORDER, NULL);
    pthread_t holder;
    assert_int_equal(pthread_create(&holder, NULL, acquire, a), 0);
    pthread_join(holder, NULL);

    interrupts = true;
    assert_ok(berth_cholesky(l, a, BERTH_FORCE_GPU));
    assert_error(berth_cholesky(l, a, BERTH_FORCE_GPU), BERTH_ERR_INTERRUPTED, "");
    interrupts = false;
    assert_ok(berth_matrix_release(a));
    assert_close(read_element(l, ORDER - 1, ORDER - 1), 2, 0);
    destroy_matrices(a, l);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_context_that_is_too_small_gets_tiles),
        cmocka_unit_test(an_interrupt_comes_before_the_first_part_or_not_at_all),
    };
    return run_on_backend(tests);
}
