/* Short ways to make pools, leases and simple matrices, and to ask about them. */
#include "runtime/harness/harness.h"

berth_pool *pool_from(berth_config *config) {
    berth_pool *pool = NULL;
    assert_ok(berth_pool_create(config, &pool));
    berth_config_destroy(config);
    return pool;
}

berth_runtime *runtime_from(berth_config *config) {
    berth_runtime *runtime = NULL;
    assert_ok(berth_runtime_create(config, &runtime));
    berth_config_destroy(config);
    return runtime;
}

berth_device_info describe_context(berth_pool *pool, int context) {
    berth_device_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe_context(pool, context, &info));
    return info;
}

berth_lease *take_lease(berth_pool *pool, uint64_t bytes, berth_flags flags) {
    berth_lease *lease = NULL;
    assert_ok(berth_lease_acquire(pool, bytes, -1, flags, &lease));
    return lease;
}

void *lease_memory(berth_lease *lease, uint64_t bytes) {
    void *device = NULL;
    assert_ok(berth_lease_alloc(lease, bytes, &device));
    return device;
}

void skip_unless_sim(void) {
    if (!backend_is("sim")) skip();
}

berth_matrix *constant_matrix(berth_runtime *runtime, int64_t rows, int64_t cols, double value) {
    berth_matrix *matrix = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, rows, cols, NULL);
    fill_constant(matrix, value);
    return matrix;
}

berth_status compare_with_constant(berth_matrix *matrix, double value, bool *equal) {
    berth_matrix_info info = {.size = sizeof info};
    void *data = NULL;
    int64_t ld = 0;
    berth_status status = berth_matrix_describe(matrix, &info);
    if (status == BERTH_OK) status = berth_matrix_acquire(matrix, BERTH_READ, &data, &ld);
    if (status != BERTH_OK) return status;
    *equal = true;
    for (int64_t col = 0; col < info.cols; col++)
        for (int64_t row = 0; row < info.rows; row++)
            if (((double *)data)[element_offset(info.layout, ld, row, col)] != value)
                *equal = false;
    return berth_matrix_release(matrix);
}

bool holds_constant(berth_matrix *matrix, double value) {
    bool equal = false;
    assert_ok(compare_with_constant(matrix, value, &equal));
    return equal;
}

berth_decision decision_of(berth_matrix *matrix) {
    berth_decision decision = {.size = sizeof decision};
    assert_ok(berth_matrix_decision(matrix, &decision));
    return decision;
}

uint64_t settled_counter(berth_runtime *runtime, const char *name) {
    assert_ok(berth_runtime_wait(runtime));
    return read_counter(runtime, name);
}
