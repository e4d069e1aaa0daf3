/* Work that is free to go anywhere: the CPU takes what the GPUs cannot keep, and a decision tells
 * each place's share. One CPU thread makes the planner's formulas the same on every machine. */
#include "pieces/fixture.h"

enum { COLS = 64, STEPS_IN_A_ROW = 4, MOST_STEPS = 200 };
#define CONTEXT_BYTES (8 * MIB) /* less would not repay the launches */

static bool cpu_takes_the_rest(const berth_decision *made, double moved_share) {
    return made->cpu_share > 0.09 && made->cpu_share < 0.4 && moved_share < 1.0 / 256;
}

/* The planner tries a close second now and then, so not every step is alike. */
static void settle_until(const char *settings, bool (*is_settled)(const berth_decision *, double)) {
    for (int i = 0; i < FORM_COUNT; i++) {
        int contexts = 1 + i / 2;
        rig on = open_rig(contexts, CONTEXT_BYTES / (uint64_t)contexts, "THREADS=1 %s", settings);
        int64_t rows = rows_for(1.1 * (double)on.total_bytes, form_at(i), COLS);
        gradient work = make_gradient(&on, form_at(i), rows, COLS);
        for (int step = 0, in_a_row = 0; in_a_row < STEPS_IN_A_ROW; step++) {
            assert_in_range(step, 0, MOST_STEPS);
            uint64_t before = moved_bytes(&on);
            submit_gradient(&work, BERTH_AUTO);
            assert_known(&work.g);
            berth_decision made = decision_of(work.g.matrix);
            check_shares(made.contexts, made.cpu_share, made.context_shares);
            double share = (double)(moved_bytes(&on) - before) / (double)known_bytes(&work.x);
            in_a_row = is_settled(&made, share) ? in_a_row + 1 : 0;
        }
        check_every_context_worked(&on, work.g.matrix);
        assert_int_equal(read_counter(on.runtime, "fallbacks"), 0);
        free_gradient(&work);
        close_rig(&on);
    }
}

static void by_the_frozen_model_the_cpu_takes_the_rest_and_none_of_x_moves(void **state) {
    (void)state;
    settle_until("DETERMINISTIC=1", cpu_takes_the_rest);
}

static bool rest_is_taken_or_streamed(const berth_decision *made, double moved_share) {
    if (made->cpu_share == 0) return moved_share < 0.25;
    return made->cpu_share < 0.25 && cpu_takes_the_rest(made, moved_share);
}

/* As it is on a busy machine, or under a sanitizer. */
static void by_default_too_unless_the_cpu_is_found_slower_than_streaming(void **state) {
    (void)state;
    settle_until("", rest_is_taken_or_streamed);
}

static void the_budget_policy_still_keeps_what_is_over_the_budget_on_the_cpu(void **state) {
    (void)state;
    rig on = open_rig(2, unit_bytes(), "POLICY=budget");
    int64_t rows = rows_for(0.75 * (double)on.total_bytes, form_at(0), COLS);
    gradient work = make_gradient(&on, form_at(0), rows, COLS);
    submit_gradient(&work, BERTH_FORCE_GPU);
    check_every_context_worked(&on, work.g.matrix);
    submit_gradient(&work, BERTH_AUTO);
    berth_decision made = decision_of(work.g.matrix);
    assert_int_equal(made.place, BERTH_PLACE_CPU);
    assert_true(made.cpu_share == 1);
    assert_int_equal(made.budget_bytes, on.total_bytes - on.largest_bytes);
    assert_known(&work.g);
    free_gradient(&work);
    close_rig(&on);
}

static void work_in_one_place_has_all_its_share_there(void **state) {
    (void)state;
    rig on = open_rig(2, unit_bytes(), NULL);
    known a = known_integers(&on, form_at(0), 30, 30, 1);
    const berth_flags places[] = {BERTH_AUTO, BERTH_FORCE_CPU, BERTH_ON(0), BERTH_ON(1)};
    for (int i = 0; i < (int)COUNT_OF(places); i++) {
        assert_ok(berth_unary(a.matrix, BERTH_ABS, a.matrix, places[i]));
        berth_decision made = decision_of(a.matrix);
        check_shares(made.contexts, made.cpu_share, made.context_shares);
        assert_true((i < 2 ? made.cpu_share : made.context_shares[i - 2]) == 1);
    }
    known_free(&a);
    close_rig(&on);
}

static void work_that_is_sent_to_one_context_uses_no_other(void **state) {
    (void)state;
    rig on = open_rig(3, unit_bytes(), NULL);
    int64_t rows = rows_for(0.75 * (double)on.total_bytes, form_at(0), COLS);
    gradient work = make_gradient(&on, form_at(0), rows, COLS);
    submit_gradient(&work, BERTH_FORCE_GPU);
    check_every_context_worked(&on, work.g.matrix);
    submit_gradient(&work, BERTH_ON(2));
    berth_decision made = decision_of(work.g.matrix);
    assert_int_equal(made.contexts, 1 << 2);
    assert_close(made.context_shares[2], 1, 1e-9);
    assert_known(&work.g);
    free_gradient(&work);
    close_rig(&on);
}

static berth_decision explain_gram(const rig *on, double share, berth_flags flags) {
    enum { SIDE = 4000 };
    int64_t rows = rows_for(share * (double)on->total_bytes, form_at(0), SIDE);
    berth_matrix *x = make_matrix(on->runtime, BERTH_F64, BERTH_COL_MAJOR, rows, SIDE, NULL);
    berth_matrix *gram = make_matrix(on->runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    assert_ok(berth_gram(gram, x, BERTH_TRANS, flags | BERTH_EXPLAIN));
    destroy_matrices(x, gram);
    berth_decision made = {.size = sizeof made};
    assert_ok(berth_explained_decision(&made));
    check_shares(made.contexts, made.cpu_share, made.context_shares);
    int winners = 0;
    for (int i = 0; i < made.candidate_count; i++) {
        berth_candidate rival = {.size = sizeof rival};
        assert_ok(berth_explained_candidate(i, &rival));
        check_shares(rival.contexts, rival.cpu_share, rival.context_shares);
        if (rival.place != made.place || rival.contexts != made.contexts) continue;
        winners++;
        for (int at = 0; at < on->contexts; at++)
            assert_close(rival.context_shares[at], made.context_shares[at], 1e-3);
    }
    assert_int_equal(winners, 1);
    return made;
}

static void explain_gives_the_shares_of_the_decision_and_of_each_candidate(void **state) {
    (void)state;
    rig on = open_rig(2, 16 * GIB, "THREADS=1");
    const double shares[] = {0.01, 0.75, 1.5, 8};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        explain_gram(&on, shares[i], BERTH_AUTO);
        assert_true(explain_gram(&on, shares[i], BERTH_FORCE_CPU).cpu_share == 1);
        assert_true(explain_gram(&on, shares[i], BERTH_FORCE_GPU).cpu_share == 0);
    }
    berth_decision made = explain_gram(&on, 0.75, BERTH_AUTO);
    assert_close(made.context_shares[0], 6.0 / 16, 0.02);
    assert_close(made.context_shares[1], 10.0 / 16, 0.02);
    assert_int_equal(moved_bytes(&on), 0);
    close_rig(&on);
}

static void a_caller_with_the_older_struct_gets_nothing_past_its_end(void **state) {
    (void)state;
    rig on = open_rig(2, 16 * GIB, NULL);
    explain_gram(&on, 0.75, BERTH_FORCE_GPU);
    berth_decision made = {.size = offsetof(berth_decision, cpu_share), .cpu_share = -1};
    berth_candidate rival = {.size = offsetof(berth_candidate, cpu_share), .cpu_share = -1};
    assert_ok(berth_explained_decision(&made));
    assert_ok(berth_explained_candidate(0, &rival));
    assert_int_equal(made.contexts, 3);
    assert_true(made.cpu_share == -1 && made.context_shares[0] == 0);
    assert_true(rival.cpu_share == -1 && rival.context_shares[0] == 0);
    close_rig(&on);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_the_frozen_model_the_cpu_takes_the_rest_and_none_of_x_moves),
        cmocka_unit_test(by_default_too_unless_the_cpu_is_found_slower_than_streaming),
        cmocka_unit_test(the_budget_policy_still_keeps_what_is_over_the_budget_on_the_cpu),
        cmocka_unit_test(work_in_one_place_has_all_its_share_there),
        cmocka_unit_test(work_that_is_sent_to_one_context_uses_no_other),
        cmocka_unit_test(explain_gives_the_shares_of_the_decision_and_of_each_candidate),
        cmocka_unit_test(a_caller_with_the_older_struct_gets_nothing_past_its_end),
    };
    return run_on_backend(tests);
}
