/* Which card each of four ranks takes, and how much of it. */
#include <stdio.h>
#include <stdlib.h>

#include "mpi/ranks.h"

#define GIB (UINT64_C(1) << 30)

static int pretended_hosts = 1;

/* Takes the place of MPI's own, and deals the ranks round-robin over the pretended hosts. */
__attribute__((visibility("default"))) int MPI_Comm_split_type(MPI_Comm comm, int split_type,
                                                               int key, MPI_Info info,
                                                               MPI_Comm *newcomm) {
    if (pretended_hosts == 1) return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
    return MPI_Comm_split(comm, own_rank() % pretended_hosts, key, newcomm);
}

static berth_device_info describe_card(berth_pool *pool) {
    berth_device_info info = {.size = sizeof info};
    assert_int_equal(berth_pool_context_count(pool), 1);
    assert_ok(berth_pool_describe_context(pool, 0, &info));
    return info;
}

static void expect_binding(int hosts, const char *settings, int ordinal, int sharers,
                           double gibibytes) {
    pretended_hosts = hosts;
    berth_mpi_job *job = make_job(settings);
    pretended_hosts = 1;
    berth_device_info card = describe_card(berth_runtime_pool(berth_mpi_runtime(job)));
    assert_int_equal(card.ordinal, ordinal);
    assert_int_equal(describe_rank(job, own_rank()).sharers, sharers);
    assert_close(card.available_bytes, gibibytes * GIB, 1);
    assert_ok(berth_mpi_destroy(job));
}

static void the_card_is_the_rank_on_its_host_modulo_the_visible_count(void **state) {
    (void)state;
    expect_binding(1, "SIM_DEVICES=10G,10G,10G,10G", own_rank(), 1, 9);
    expect_binding(2, "SIM_DEVICES=10G,10G", own_rank() / 2, 1, 9);
    expect_binding(4, "SIM_DEVICES=10G", 0, 1, 9);
    expect_binding(1, "SIM_DEVICES=10G,10G,10G DEVICES=2,1", 2 - own_rank() % 2, 2, 4.5);
}

static void ranks_on_one_card_share_its_memory(void **state) {
    (void)state;
    int sharers = own_rank() % 3 ? 1 : 2;
    expect_binding(1, "SIM_DEVICES=10G,10G,10G", own_rank() % 3, sharers, 9.0 / sharers);
    expect_binding(2, "SIM_DEVICES=10G", 0, 2, 4.5);
    expect_binding(1, "SIM_DEVICES=10G MEMORY_LIMIT=1G", 0, 4, 1);
}

static void the_rank_that_finds_least_free_sets_the_shares(void **state) {
    (void)state;
    for (int latest = 0; latest < rank_count(); latest++)
        expect_binding(1, own_rank() == latest ? "SIM_DEVICES=8G" : "SIM_DEVICES=10G", 0, 4, 1.8);
}

static void the_budget_is_the_least_among_ranks_with_a_gpu(void **state) {
    (void)state;
    berth_mpi_job *job =
        make_job(own_rank() == 1 ? "BACKEND=none" : "SIM_DEVICES=8G,1G,4G,6G MEMORY_FRACTION=1");
    assert_int_equal(berth_mpi_initial_budget(job), 4 * GIB);
    assert_string_equal(describe_rank(job, 1).problem, "BERTH_BACKEND is none");
    assert_ok(berth_mpi_destroy(job));
    job = make_job("BACKEND=none");
    assert_int_equal(berth_mpi_initial_budget(job), 0);
    assert_ok(berth_mpi_destroy(job));
}

static void ranks_divide_shared_cores_unless_told_how_many(void **state) {
    (void)state;
    berth_runtime *alone = make_runtime(NULL);
    berth_pool_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe(berth_runtime_pool(alone), &info));
    assert_ok(berth_runtime_destroy(alone));
    berth_mpi_job *job = make_job(own_rank() == 3 ? "THREADS=7" : "");
    assert_int_equal(describe_rank(job, own_rank()).threads, own_rank() == 3    ? 7
                                                             : info.threads < 4 ? 1
                                                                                : info.threads / 4);
    assert_ok(berth_mpi_destroy(job));
}

static void a_struct_of_another_release_gets_the_members_that_both_have(void **state) {
    (void)state;
    berth_mpi_job *job = make_job("THREADS=7");
    berth_mpi_rank_info older = {.size = offsetof(berth_mpi_rank_info, available_bytes)};
    struct {
        berth_mpi_rank_info known;
        uint64_t added;
    } later = {.known.size = sizeof later, .added = 3};
    assert_ok(berth_mpi_describe_rank(job, 0, &older));
    assert_ok(berth_mpi_describe_rank(job, 0, &later.known));
    assert_true(older.threads == 7 && older.available_bytes == 0);
    assert_true(later.known.threads == 7 && later.known.available_bytes > 0 && later.added == 3);
    assert_ok(berth_mpi_destroy(job));
}

static void the_config_is_not_changed(void **state) {
    (void)state;
    berth_config *config = make_config("DEVICES=0,0");
    berth_mpi_job *job = NULL;
    char value[16];
    assert_ok(berth_mpi_create(MPI_COMM_WORLD, config, &job));
    assert_ok(berth_config_get(config, "DEVICES", value, sizeof value));
    assert_string_equal(value, "0,0");
    assert_ok(berth_config_get(config, "MEMORY_LIMIT", value, sizeof value));
    assert_string_equal(value, "none");
    assert_error(berth_config_copy(config, NULL), BERTH_ERR_ARGUMENT, "config_copy");
    berth_config_destroy(config);
    assert_ok(berth_mpi_destroy(job));
}

static void each_rank_writes_its_own_trace(void **state) {
    (void)state;
    char name[32];
    snprintf(name, sizeof name, "binding-trace.%d", own_rank());
    assert_ok(berth_mpi_destroy(make_job("TRACE=binding-trace")));
    assert_int_equal(remove(name), 0);
    assert_int_not_equal(remove("binding-trace"), 0);
}

static void one_rank_that_cannot_start_or_end_stops_them_all(void **state) {
    (void)state;
    berth_mpi_job *job = NULL;
    if (own_rank() == 2) setenv("BERTH_LANES", "many", 1);
    assert_error(berth_mpi_create(MPI_COMM_WORLD, NULL, &job), BERTH_ERR_CONFIG,
                 "rank 2: BERTH_LANES");
    unsetenv("BERTH_LANES");
    assert_null(job);

    job = make_job("");
    berth_matrix *left = own_rank() == 1 ? make_matrix(berth_mpi_runtime(job), BERTH_F64,
                                                       BERTH_COL_MAJOR, 1, 1, NULL)
                                         : NULL;
    assert_error(berth_mpi_destroy(job), BERTH_ERR_BUSY, "rank 1: ");
    assert_ok(berth_matrix_destroy(left));
    assert_ok(berth_mpi_destroy(job));
}

static void local_rank_follows_each_launchers_variable(void **state) {
    (void)state;
    static const char *const variables[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                            "MPI_LOCALRANKID", "SLURM_LOCALID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) unsetenv(variables[i]);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        setenv(variables[i], "5", 1);
        berth_runtime *runtime = make_runtime("DEVICES=local-rank SIM_DEVICES=1G,1G,1G");
        assert_int_equal(describe_card(berth_runtime_pool(runtime)).ordinal, 2);
        assert_ok(berth_runtime_destroy(runtime));
        unsetenv(variables[i]);
    }
}

static berth_mpi_job *outlives_mpi;

/* main destroys it. */
static void a_job_may_outlive_mpi(void **state) {
    (void)state;
    outlives_mpi = make_job("");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_card_is_the_rank_on_its_host_modulo_the_visible_count),
        cmocka_unit_test(ranks_on_one_card_share_its_memory),
        cmocka_unit_test(the_rank_that_finds_least_free_sets_the_shares),
        cmocka_unit_test(the_budget_is_the_least_among_ranks_with_a_gpu),
        cmocka_unit_test(ranks_divide_shared_cores_unless_told_how_many),
        cmocka_unit_test(a_struct_of_another_release_gets_the_members_that_both_have),
        cmocka_unit_test(the_config_is_not_changed),
        cmocka_unit_test(one_rank_that_cannot_start_or_end_stops_them_all),
        cmocka_unit_test(local_rank_follows_each_launchers_variable),
        cmocka_unit_test(each_rank_writes_its_own_trace),
        cmocka_unit_test(a_job_may_outlive_mpi),
    };
    int outcome = run_on_ranks(tests, COUNT_OF(tests));
    return berth_mpi_destroy(outlives_mpi) == BERTH_OK ? outcome : EXIT_FAILURE;
}
