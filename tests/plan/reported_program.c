/* The program whose statistics and trace reports_test.py reads. It runs a product on the CPU and on
 * each of two contexts, after a sum that nobody reads, and then a CPU task named after each
 * argument. */
#include "runtime/harness/harness.h"

enum { SIDE = 64 };

static berth_status leave_alone(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    return blocks[0].rows == SIDE ? BERTH_OK : BERTH_ERR_ARGUMENT;
}

/* The acquire keeps the sum from starting. */
static void add_for_nobody(berth_runtime *runtime, berth_matrix *a) {
    berth_matrix *unread = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    void *held;
    assert_ok(berth_matrix_acquire(a, BERTH_READ_WRITE, &held, NULL));
    assert_ok(berth_binary(unread, a, BERTH_ADD, a, BERTH_AUTO));
    destroy_matrices(unread);
    assert_ok(berth_matrix_release(a));
}

int main(int argc, char **argv) {
    berth_runtime *runtime = NULL;
    if (berth_runtime_create(NULL, &runtime) != BERTH_OK) {
        fprintf(stderr, "%s\n", berth_last_error());
        return EXIT_FAILURE;
    }
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_ON(0), BERTH_ON(1)};
    berth_matrix *chain[1 + COUNT_OF(places)] = {constant_matrix(runtime, SIDE, SIDE, 1.0 / SIDE)};
    assert_int_equal(berth_pool_context_count(berth_runtime_pool(runtime)), 2);
    add_for_nobody(runtime, chain[0]);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        chain[i + 1] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
        assert_ok(berth_matmul(chain[i + 1], 1, chain[i], BERTH_NO_TRANS, chain[i], BERTH_NO_TRANS,
                               0, places[i]));
    }
    berth_operand last = {chain[COUNT_OF(places)], BERTH_READ_WRITE};
    berth_task named = {
        .size = sizeof named, .operands = &last, .operand_count = 1, .cpu = leave_alone};
    for (int i = 1; i < argc; i++) {
        named.name = argv[i];
        assert_ok(berth_submit(runtime, &named, BERTH_AUTO));
    }
    assert_true(holds_constant(last.matrix, 1.0 / SIDE));
    destroy_matrix_list(chain, COUNT_OF(chain));
    assert_ok(berth_runtime_destroy(runtime));
    return EXIT_SUCCESS;
}
