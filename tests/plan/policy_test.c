/* The cost policy through the public API, on simulated GPUs. With one thread, the CPU is slow
 * enough for modest sizes to be worth a GPU. */
#include <math.h>
#include <unistd.h>

#include "runtime/harness/harness.h"

static berth_matrix *zeros(berth_runtime *runtime, int64_t rows, int64_t cols) {
    return make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, rows, cols, NULL);
}

static void multiply(berth_matrix *c, berth_matrix *a, berth_matrix *b, berth_flags flags) {
    assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 0, flags));
}

static void a_short_program_of_small_work_never_starts_the_gpus(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("POLICY=cost");
    for (int side = 2; side <= 64; side *= 2) {
        berth_matrix *a = constant_matrix(runtime, side, side, 1), *c = zeros(runtime, side, side);
        berth_matrix *total = zeros(runtime, 1, 1);
        for (int round = 0; round < 3; round++) {
            multiply(c, a, a, BERTH_AUTO);
            assert_ok(berth_reduce(total, BERTH_SUM, BERTH_ALL, c, BERTH_AUTO));
            assert_close(read_element(total, 0, 0), side * side * side, 0);
        }
        destroy_matrices(a, c, total);
    }
    assert_int_equal(settled_counter(runtime, "contexts_started"), 0);
    assert_ok(berth_runtime_destroy(runtime));
}

static berth_status nothing_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    return BERTH_OK;
}

static berth_status nothing_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                   void *user) {
    (void)lease;
    return nothing_on_cpu(blocks, workspace, user);
}

/* Where a task goes that claims `flops`. Each has a new name, so the model never learns better. */
static berth_place place_of_claim(berth_runtime *runtime, double flops) {
    static int count;
    char name[32];
    snprintf(name, sizeof name, "claim %d", count++);
    berth_operand operand = {zeros(runtime, 1, 1), BERTH_READ_WRITE};
    berth_task claim = {.size = sizeof claim,
                        .name = name,
                        .operands = &operand,
                        .operand_count = 1,
                        .cpu = nothing_on_cpu,
                        .gpu = nothing_on_gpu,
                        .flops = flops};
    assert_ok(berth_submit(runtime, &claim, BERTH_AUTO));
    berth_place place = decision_of(operand.matrix).place;
    destroy_matrices(operand.matrix);
    return place;
}

static void one_long_task_starts_the_gpus_and_runs_there(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("THREADS=1");
    assert_int_equal(place_of_claim(runtime, 1e13), BERTH_PLACE_GPU);
    assert_int_equal(settled_counter(runtime, "contexts_started"), 1);
    assert_ok(berth_runtime_destroy(runtime));
}

static void many_middling_tasks_start_the_gpus_in_the_end(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("THREADS=1");
    assert_int_equal(place_of_claim(runtime, 1e9), BERTH_PLACE_CPU);
    assert_int_equal(settled_counter(runtime, "contexts_started"), 0);
    for (int tries = 0; place_of_claim(runtime, 1e9) == BERTH_PLACE_CPU; tries++) {
        assert_in_range(tries, 0, 30000);
        usleep(1000); /* they start on another thread */
    }
    assert_ok(berth_runtime_destroy(runtime));
}

/* The model is frozen, or it would find out how slow a simulated GPU is. */
static void repeated_use_moves_a_matrix_once(void **state) {
    (void)state;
    enum { SIDE = 1024, USES = 20 };
    berth_runtime *runtime = make_runtime("THREADS=1 DETERMINISTIC=1");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 2), *y = zeros(runtime, SIDE, 1);
    berth_matrix *x = constant_matrix(runtime, SIDE, 1, 3);
    for (int use = 0; use < USES; use++) {
        multiply(y, a, x, BERTH_AUTO);
        assert_true(holds_constant(y, 6 * SIDE));
        if (use == 0) assert_int_equal(decision_of(y).place, BERTH_PLACE_CPU);
    }
    assert_int_equal(decision_of(y).place, BERTH_PLACE_GPU);
    assert_int_equal(settled_counter(runtime, "bytes_to_device") / (sizeof(double) * SIDE * SIDE),
                     1);
    tear_down(runtime, a, x, y);
}

static void raise_to_power(berth_matrix *out, berth_matrix *a, berth_flags flags) {
    assert_ok(berth_binary_scalar(out, a, BERTH_POW, 1.5, flags));
}

static berth_candidate explained_on_gpu(berth_matrix *out, berth_matrix *a) {
    berth_candidate on_gpu = {.size = sizeof on_gpu};
    raise_to_power(out, a, BERTH_EXPLAIN);
    assert_ok(berth_explained_candidate(1, &on_gpu));
    return on_gpu;
}

/* Its kernels and copies overlap, so it says nothing of either alone. One core raises to a power
 * far more slowly than the formula's GPU does, so the prediction has to rise. It is held against
 * the clock's times for the same runs, which a loaded machine stretches alike. */
static void a_pipelined_run_teaches_the_model_its_whole_time(void **state) {
    (void)state;
    enum { SIDE = 1536, RUNS = 6 };
    berth_runtime *runtime = make_runtime("THREADS=1 SIM_DEVICES=1G");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 4);
    berth_matrix *out = constant_matrix(runtime, SIDE, SIDE, 0);
    assert_true(holds_constant(out, 0));
    berth_candidate by_formula = explained_on_gpu(out, a);
    double fastest = INFINITY, slowest = 0;
    for (int run = 0; run < RUNS; run++) {
        double start = clock_seconds(CLOCK_MONOTONIC), root = 2 + run;
        raise_to_power(out, a, BERTH_FORCE_GPU);
        assert_ok(berth_runtime_wait(runtime));
        double seconds = clock_seconds(CLOCK_MONOTONIC) - start;
        fastest = fmin(fastest, seconds);
        if (run > 0) slowest = fmax(slowest, seconds); /* the cold run must teach nothing */
        assert_close(read_element(out, run, run), root * root * root, 1e-14);
        fill_constant(a, (root + 1) * (root + 1));
    }
    assert_int_equal(read_counter(runtime, "ops_split"), RUNS);
    berth_candidate learned = explained_on_gpu(out, a);
    print_message("%.3g s by formula and %.3g s learned, from runs of %.3g to %.3g s\n",
                  by_formula.total_seconds, learned.total_seconds, fastest, slowest);
    assert_true(learned.total_seconds > 2 * by_formula.total_seconds);
    assert_true(learned.total_seconds > fastest / 2 && learned.total_seconds < 1.1 * slowest);
    assert_close(learned.compute_seconds, by_formula.compute_seconds, 0);
    tear_down(runtime, a, out);
}

static void no_queue_is_left_once_a_burst_of_work_has_ended(void **state) {
    (void)state;
    enum { BURST = 12 };
    berth_runtime *runtime = make_runtime("THREADS=1 SIM_DEVICES=1G");
    berth_matrix *all[BURST];
    for (int i = 0; i < BURST; i++) all[i] = constant_matrix(runtime, 300 + 7 * i, 500, -1);
    for (int count = 2; count <= BURST; count++) {
        for (int i = 0; i < count; i++)
            assert_ok(berth_unary(all[i], BERTH_ABS, all[i],
                                  count % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU));
        assert_ok(berth_runtime_wait(runtime));
        assert_ok(berth_unary(all[0], BERTH_ABS, all[0], BERTH_EXPLAIN));
        for (int i = 0; i < 2; i++) {
            berth_candidate each = {.size = sizeof each};
            assert_ok(berth_explained_candidate(i, &each));
            assert_true(each.queue_seconds == 0);
        }
    }
    destroy_matrix_list(all, BURST);
    assert_ok(berth_runtime_destroy(runtime));
}

enum { STEPS = 24, LARGEST_SIDE = 256 };
typedef enum pace { AT_ONCE, STEP_BY_STEP, ALL_QUEUED } pace;

typedef struct history {
    uint64_t contexts[STEPS];
    double *values[STEPS];
} history;

static int64_t side_at(int step) { return LARGEST_SIDE >> (step % 3 * 2); }

/* Three interleaved chains, each of its own size, of products and sums. */
static history run_chains(pace speed) {
    berth_runtime *runtime = make_runtime("THREADS=1 DETERMINISTIC=1 SIM_DEVICES=1M,8G");
    generator random = {5};
    berth_matrix *starts[3], *results[STEPS];
    blocker blockers[3];
    for (int i = 0; i < 3; i++) {
        starts[i] = zeros(runtime, side_at(i), side_at(i));
        fill_random(starts[i], &random, -0.1, 0.1);
    }
    for (int i = 0; i < 3 && speed == ALL_QUEUED; i++)
        block_matrix(&blockers[i], runtime, starts[i], BERTH_READ_WRITE);
    for (int step = 0; step < STEPS; step++) {
        berth_matrix *start = starts[step % 3], *last = step < 3 ? start : results[step - 3];
        results[step] = zeros(runtime, side_at(step), side_at(step));
        if (step % 2)
            assert_ok(berth_add_scaled(results[step], last, 0.3, start, BERTH_AUTO));
        else
            multiply(results[step], last, start, BERTH_AUTO);
        if (speed == STEP_BY_STEP) assert_ok(berth_runtime_wait(runtime));
    }
    for (int i = 0; i < 3 && speed == ALL_QUEUED; i++) blocker_open(&blockers[i]);

    history out;
    for (int step = 0; step < STEPS; step++) {
        out.contexts[step] = decision_of(results[step]).contexts;
        out.values[step] = read_matrix(results[step]);
    }
    destroy_matrix_list(results, STEPS);
    tear_down(runtime, starts[0], starts[1], starts[2]);
    return out;
}

static void deterministic_runs_make_the_same_choices_and_bits_at_any_pace(void **state) {
    (void)state;
    history runs[] = {run_chains(AT_ONCE), run_chains(STEP_BY_STEP), run_chains(ALL_QUEUED)};
    int on_gpu = 0;
    for (int step = 0; step < STEPS; step++) {
        size_t bytes = sizeof(double) * (size_t)(side_at(step) * side_at(step));
        on_gpu += runs[0].contexts[step] != 0;
        for (size_t i = 1; i < COUNT_OF(runs); i++) {
            assert_int_equal(runs[i].contexts[step], runs[0].contexts[step]);
            assert_memory_equal(runs[i].values[step], runs[0].values[step], bytes);
        }
        for (size_t i = 0; i < COUNT_OF(runs); i++) free(runs[i].values[step]);
    }
    assert_in_range(on_gpu, 1, STEPS - 1);
}

static void explain_lists_every_candidate_and_the_earliest_wins(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("THREADS=1 SIM_DEVICES=8G,8G");
    berth_matrix *a = zeros(runtime, 4096, 4096), *c = zeros(runtime, 4096, 4096);
    multiply(c, a, a, BERTH_EXPLAIN);
    berth_decision made = {.size = sizeof made};
    berth_candidate each = {.size = sizeof each};
    assert_ok(berth_explained_decision(&made));
    assert_int_equal(made.place, BERTH_PLACE_GPU);
    assert_non_null(strstr(made.reason, "finishes first"));

    assert_int_equal(made.candidate_count, 4); /* the CPU, each context, and both */
    for (int i = 0; i < made.candidate_count; i++) {
        assert_ok(berth_explained_candidate(i, &each));
        assert_int_equal(each.contexts, i);
        assert_int_equal(each.place, i ? BERTH_PLACE_GPU : BERTH_PLACE_CPU);
        assert_int_equal(each.transfer_seconds > 0, i > 0);
        assert_true(each.queue_seconds == 0 && each.compute_seconds > 0);
        assert_true(each.total_seconds >= each.compute_seconds);
        assert_true(each.total_seconds >= made.predicted_seconds);
        if (each.contexts == made.contexts)
            assert_close(each.total_seconds, made.predicted_seconds, 0);
    }
    assert_error(berth_explained_candidate(4, &each), BERTH_ERR_ARGUMENT, "no candidate 4");
    assert_int_equal(settled_counter(runtime, "ops_gpu") + read_counter(runtime, "ops_cpu"), 0);
    tear_down(runtime, a, c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_program_of_small_work_never_starts_the_gpus),
        cmocka_unit_test(one_long_task_starts_the_gpus_and_runs_there),
        cmocka_unit_test(many_middling_tasks_start_the_gpus_in_the_end),
        cmocka_unit_test(repeated_use_moves_a_matrix_once),
        cmocka_unit_test(no_queue_is_left_once_a_burst_of_work_has_ended),
        cmocka_unit_test(a_pipelined_run_teaches_the_model_its_whole_time),
        cmocka_unit_test(deterministic_runs_make_the_same_choices_and_bits_at_any_pace),
        cmocka_unit_test(explain_lists_every_candidate_and_the_earliest_wins),
    };
    return run_on_backend(tests);
}
