/* Copies between the host and a lease's device, direct and through the ring of pinned buffers. */
#include "runtime/harness/harness.h"

/* Around the size where staging begins, around whole pieces, and more than the ring holds. */
static const uint64_t SIZES[] = {0,       1,           64 * KIB - 1, 64 * KIB,     64 * KIB + 1,
                                 4 * MIB, 4 * MIB + 1, 9 * MIB - 3,  57 * MIB + 11};

static unsigned char *make_pattern(uint64_t bytes, uint64_t seed) {
    uint64_t *words = allocate_zeroed((int64_t)(bytes / 8 + 1), sizeof *words);
    for (uint64_t i = 0; i <= bytes / 8; i++) words[i] = (i + seed) * UINT64_C(0x9E3779B97F4A7C15);
    return (unsigned char *)words;
}

/* Up, across and down again, between odd addresses. Fails only by its result, on any thread. */
static berth_status round_trip(berth_lease *lease, uint64_t bytes, uint64_t seed) {
    unsigned char *pattern = make_pattern(bytes, seed);
    unsigned char *host = allocate_zeroed((int64_t)bytes + 2, 1);
    void *first = NULL, *second = NULL;
    memcpy(host + 1, pattern, bytes);
    berth_status status = berth_lease_alloc(lease, bytes + 1, &first);
    if (!status) status = berth_lease_alloc(lease, bytes + 1, &second);
    if (!status) status = berth_lease_upload(lease, (char *)first + 1, host + 1, bytes);
    memset(host + 1, 0xFF, bytes); /* the buffer is free as soon as the upload returns */
    if (!status) status = berth_lease_copy(lease, second, (char *)first + 1, bytes);
    if (!status) status = berth_lease_download(lease, host + 1, second, bytes);
    if (!status && (host[0] || host[bytes + 1] || memcmp(host + 1, pattern, bytes) != 0))
        status = BERTH_ERR_NUMERIC;
    if (!status) status = berth_lease_free(lease, first);
    if (!status) status = berth_lease_free(lease, second);
    free(pattern);
    free(host);
    return status;
}

static void try_sizes(const char *settings, size_t count) {
    berth_pool *pool = pool_from(with_recorded_log(make_config("MAX_GPUS=1 %s", settings)));
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    for (size_t i = 0; i < count; i++) assert_ok(round_trip(lease, SIZES[i], i));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void bytes_of_every_size_come_back_unchanged(void **state) {
    (void)state;
    try_sizes("THREADS=4", COUNT_OF(SIZES));
    try_sizes("THREADS=1", COUNT_OF(SIZES) - 1);
}

static void without_pinned_memory_copies_give_the_same_bytes(void **state) {
    (void)state;
    skip_unless_sim();
    try_sizes("SIM_FAULTS=pin:1+", COUNT_OF(SIZES) - 1);
    assert_in_range(warnings_with(""), 0, 1);
    try_sizes("SIM_FAULTS=pin:2+", COUNT_OF(SIZES) - 1);
}

static berth_status round_trips_on_own_lease(void *pool) {
    static atomic_uint seeds;
    berth_lease *lease = NULL;
    berth_status status = berth_lease_acquire(pool, 0, -1, BERTH_AUTO, &lease);
    if (status != BERTH_OK) return status;
    for (uint64_t bytes = 5 * MIB; bytes > KIB && status == BERTH_OK; bytes /= 3)
        status = round_trip(lease, bytes, seeds++);
    berth_lease_release(lease);
    return status;
}

static void lanes_that_copy_at_once_keep_their_bytes_apart(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("MAX_GPUS=1"));
    aside threads[6];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        aside_start(&threads[i], round_trips_on_own_lease, pool);
    for (size_t i = 0; i < COUNT_OF(threads); i++) assert_ok(aside_finish(&threads[i]));
    assert_ok(berth_pool_destroy(pool));
}

static void a_copy_that_fails_is_an_error_and_the_next_one_works(void **state) {
    (void)state;
    skip_unless_sim();
    berth_status status = BERTH_ERR_DEVICE;
    for (int call = 1; status != BERTH_OK; call++) {
        berth_pool *pool = pool_from(make_config("MAX_GPUS=1 SIM_FAULTS=copy:%d", call));
        berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
        status = round_trip(lease, 2 * MIB, call);
        if (status != BERTH_OK || call == 1) {
            assert_error(status, BERTH_ERR_DEVICE, "copy");
            assert_ok(round_trip(lease, 2 * MIB, 0));
        }
        assert_ok(berth_lease_release(lease));
        assert_ok(berth_pool_destroy(pool));
    }
}

/* Makes a matrix on context 0 and uses it on context 1. Returns whether it went there directly. */
static bool crosses_directly(const char *settings) {
    enum { SIDE = 300 };
    berth_runtime *runtime =
        runtime_from(with_recorded_log(make_config("%s %s", two_contexts_setting(), settings)));
    bool peer = berth_pool_peer(berth_runtime_pool(runtime), 0, 1);
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_matrix *b = constant_matrix(runtime, SIDE, SIDE, 0);
    assert_ok(berth_binary_scalar(a, a, BERTH_ADD, 1, BERTH_ON(0)));
    assert_ok(berth_binary_scalar(b, a, BERTH_MUL, 3, BERTH_ON(1)));
    uint64_t bytes = sizeof(double) * SIDE * SIDE;
    assert_int_equal(settled_counter(runtime, "bytes_between_devices"), peer ? bytes : 0);
    assert_int_equal(read_counter(runtime, "bytes_to_host"), peer ? 0 : bytes);
    assert_true(holds_constant(b, 6));
    tear_down(runtime, a, b);
    return peer;
}

static void peers_copy_directly_unless_the_option_forbids_it(void **state) {
    (void)state;
    assert_true(crosses_directly("PEER=on"));
    assert_false(crosses_directly("PEER=off"));
}

static void peers_that_corrupt_data_are_found_out_and_bypassed(void **state) {
    (void)state;
    skip_unless_sim();
    assert_false(crosses_directly("SIM_FAULTS=peer:1+"));
    assert_true(warnings_with("") > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_of_every_size_come_back_unchanged),
        cmocka_unit_test(without_pinned_memory_copies_give_the_same_bytes),
        cmocka_unit_test(lanes_that_copy_at_once_keep_their_bytes_apart),
        cmocka_unit_test(a_copy_that_fails_is_an_error_and_the_next_one_works),
        cmocka_unit_test(peers_copy_directly_unless_the_option_forbids_it),
        cmocka_unit_test(peers_that_corrupt_data_are_found_out_and_bypassed),
    };
    return run_on_backend(tests);
}
