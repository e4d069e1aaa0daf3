/* Work that can be done beside the engine's leases does not wait for them. */
#include "pieces/fixture.h"

enum { COLS = 50, PATIENCE_MS = 30000, GLANCE_MS = 30 };

/* The lease is of a whole context, by its bytes or by being exclusive. The contexts are alike, so
 * that one can stand in for the other in a fixed cut. */
static void go_round_a_lease(const char *settings, bool is_exclusive) {
    for (int i = 0; i < FORM_COUNT; i++) {
        int leased = i % 2;
        rig on = open_rig(2, unit_bytes(), "SIM_DEVICES=512K,512K %s", settings);
        int64_t rows = rows_for(2.0 * (double)on.total_bytes, form_at(i), COLS);
        gradient work = make_gradient(&on, form_at(i), rows, COLS);
        berth_lease *lease =
            take_lease(berth_runtime_pool(on.runtime), is_exclusive ? 0 : on.largest_bytes,
                       BERTH_ON(leased) | (is_exclusive ? BERTH_EXCLUSIVE : 0));
        submit_gradient(&work, BERTH_FORCE_GPU);
        assert_ok(berth_matrix_wait(work.g.matrix, PATIENCE_MS));
        assert_known(&work.g);
        assert_int_equal(decision_of(work.g.matrix).contexts, 1 << !leased);
        assert_ok(berth_lease_release(lease));
        free_gradient(&work);
        close_rig(&on);
    }
}

static void bands_go_round_a_context_that_is_leased(void **state) {
    (void)state;
    go_round_a_lease("", false);
    go_round_a_lease("", true);
}

static void so_do_those_of_a_fixed_cut(void **state) {
    (void)state;
    go_round_a_lease("DETERMINISTIC=1", false);
    go_round_a_lease("DETERMINISTIC=1", true);
}

/* The lease leaves room for the sum of two columns, but not for the update of all the others. */
static void an_early_task_does_not_keep_the_one_it_overtook_from_a_lease(void **state) {
    (void)state;
    enum { ROWS = 1000, WIDTH = 300 };
    rig on = open_rig(1, 4 * MIB, NULL);
    known x = known_integers(&on, form_at(0), ROWS, WIDTH, 1);
    known addend = known_integers(&on, x.kind, ROWS, 1, 2), sum = known_zeros(&on, x.kind, ROWS, 1);
    berth_matrix *first = view_of(x.matrix, 0, 0, ROWS, 1);
    berth_matrix *others = view_of(x.matrix, 0, 1, ROWS, WIDTH - 1);
    for (int64_t row = 0; row < ROWS; row++) {
        sum.values[row] = *known_at(&x, row, 0) + addend.values[row];
        for (int64_t col = 1; col < WIDTH; col++) ++*known_at(&x, row, col);
    }
    berth_lease *lease = take_lease(berth_runtime_pool(on.runtime), 3 * MIB, 0);
    blocker in_the_way;
    block_matrix(&in_the_way, on.runtime, addend.matrix, BERTH_READ_WRITE);
    assert_ok(berth_binary(sum.matrix, first, BERTH_ADD, addend.matrix, BERTH_FORCE_GPU));
    assert_ok(berth_binary_scalar(others, others, BERTH_ADD, 1, BERTH_FORCE_GPU));
    berth_status early = berth_matrix_wait(others, GLANCE_MS); /* lets the update go first */
    blocker_open(&in_the_way);
    assert_int_equal(early, BERTH_ERR_TIMEOUT);
    assert_ok(berth_matrix_wait(sum.matrix, PATIENCE_MS));
    assert_ok(berth_lease_release(lease));
    assert_known(&sum);
    assert_known(&x);
    destroy_matrices(first, others);
    known_free(&x);
    known_free(&addend);
    known_free(&sum);
    close_rig(&on);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bands_go_round_a_context_that_is_leased),
        cmocka_unit_test(so_do_those_of_a_fixed_cut),
        cmocka_unit_test(an_early_task_does_not_keep_the_one_it_overtook_from_a_lease),
    };
    return run_on_backend(tests);
}
