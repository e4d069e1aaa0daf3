/* What fits stays on the GPUs from step to step, and only the rest moves. */
#include <inttypes.h>
#include <math.h>

#include "pieces/fixture.h"

enum { COLS = 64, STEPS_IN_A_ROW = 8, MOST_STEPS = 100 };

/* A loop on X. Its step checks its own results. */
typedef struct loop {
    rig on;
    gradient work;
    void (*step)(const struct loop *self);
    known other;
    double chain_sum;
} loop;

static void gradient_step(const loop *self) {
    fill_constant(self->work.g.matrix, NAN);
    write_matrix(self->work.v.matrix, self->work.v.values); /* a solver has a new one each time */
    submit_gradient(&self->work, BERTH_FORCE_GPU);
    assert_known(&self->work.g);
}

static berth_matrix *blank_like(const rig *on, const known *like) {
    return make_matrix(on->runtime, like->kind.dtype, like->kind.layout, like->rows, like->cols,
                       NULL);
}

static berth_matrix *blank_scalar(const loop *self) {
    return make_matrix(self->on.runtime, self->work.x.kind.dtype, BERTH_COL_MAJOR, 1, 1, NULL);
}

/* The sum of |X - 1|. */
static void chain_step(const loop *self) {
    berth_matrix *shifted = blank_like(&self->on, &self->work.x);
    berth_matrix *size = blank_like(&self->on, &self->work.x), *sum = blank_scalar(self);
    assert_ok(berth_binary_scalar(shifted, self->work.x.matrix, BERTH_SUB, 1, BERTH_FORCE_GPU));
    assert_ok(berth_unary(size, BERTH_ABS, shifted, BERTH_FORCE_GPU));
    assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, size, BERTH_FORCE_GPU));
    destroy_matrices(shifted, size);
    assert_matrix(sum, &self->chain_sum, 0);
    destroy_matrices(sum);
}

/* X takes `share` of all the contexts' memory. */
static loop open_loop(rig on, form kind, double share, void (*step)(const loop *)) {
    int64_t rows = rows_for(share * (double)on.total_bytes, kind, COLS);
    loop made = {on, make_gradient(&on, kind, rows, COLS), .step = step};
    for (int64_t i = 0; i < rows * COLS; i++) made.chain_sum += fabs(made.work.x.values[i] - 1);
    made.chain_sum = round_to_dtype(kind.dtype, made.chain_sum);
    return made;
}

static void close_loop(const loop *self) {
    assert_known(&self->work.x);
    assert_int_equal(settled_counter(self->on.runtime, "fallbacks"), 0);
    assert_int_equal(read_counter(self->on.runtime, "ops_cpu"), 0);
    free_gradient(&self->work);
    known_free(&self->other);
    close_rig(&self->on);
}

/* Steps until several in a row have each moved no more than `most_bytes` by some measure, and gives
 * the least of those. A pause may keep any one step from being fused, and that upsets the next. */
static uint64_t settle_to(const loop *self, uint64_t (*measure)(const rig *), double most_bytes) {
    uint64_t bytes = 0, least_bytes = UINT64_MAX;
    for (int step = 0, in_a_row = 0; in_a_row < STEPS_IN_A_ROW; step++) {
        if (step == MOST_STEPS)
            fail_msg("a step still moves %" PRIu64 " bytes, over %.0f; X has %" PRIu64, bytes,
                     most_bytes, known_bytes(&self->work.x));
        uint64_t before = measure(&self->on);
        self->step(self);
        bytes = measure(&self->on) - before;
        in_a_row = (double)bytes <= most_bytes ? in_a_row + 1 : 0;
        if (in_a_row == 1 || bytes < least_bytes) least_bytes = bytes;
    }
    return least_bytes;
}

static double of_x(const loop *self, double share) {
    return share * (double)known_bytes(&self->work.x);
}

/* Less than any band: v for each context, and a partial result from each band. */
static double vectors_bytes(const loop *self) { return 10.0 * COLS * 8 * self->on.contexts; }

static void expect_a_quarter_at_most(const char *fuse, void (*step)(const loop *)) {
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run = open_loop(open_rig(1, unit_bytes(), "FUSE=%s", fuse), form_at(i), 1.1, step);
        uint64_t bytes = settle_to(&run, uploaded_bytes, of_x(&run, 0.25));
        assert_true(bytes >= known_bytes(&run.work.x) - run.on.total_bytes);
        assert_int_equal(read_counter(run.on.runtime, "ops_fused") == 0, strcmp(fuse, "off") == 0);
        close_loop(&run);
    }
}

static void a_tenth_over_the_limit_a_fused_gradient_uploads_a_quarter_at_most(void **state) {
    (void)state;
    expect_a_quarter_at_most("auto", gradient_step);
}

static void a_tenth_over_the_limit_two_products_upload_a_fifth_at_most_each(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run = open_loop(open_rig(1, unit_bytes(), "FUSE=off"), form_at(i), 1.1, gradient_step);
        settle_to(&run, uploaded_bytes, 2 * of_x(&run, 0.2));
        close_loop(&run);
    }
}

static void a_tenth_over_the_limit_a_fused_chain_uploads_a_quarter_at_most(void **state) {
    (void)state;
    expect_a_quarter_at_most("auto", chain_step);
}

static void what_is_uploaded_grows_with_what_does_not_fit(void **state) {
    (void)state;
    const double shares[] = {0.5, 1.5, 2, 4};
    for (int i = 0; i < (int)COUNT_OF(shares); i++) {
        loop run = open_loop(open_rig(1, unit_bytes(), NULL), form_at(i), shares[i], gradient_step);
        double beyond_bytes = fmax(shares[i] - 0.85, 0) * (double)unit_bytes();
        settle_to(&run, uploaded_bytes, beyond_bytes + vectors_bytes(&run));
        close_loop(&run);
    }
}

static void check_largest(const loop *self, berth_matrix *matrix, double expected) {
    berth_matrix *largest = blank_scalar(self);
    assert_ok(berth_reduce(largest, BERTH_MAX, BERTH_ALL, matrix, BERTH_FORCE_GPU));
    assert_matrix(largest, &expected, 0);
    destroy_matrices(largest);
}

static void step_with_a_second_matrix(const loop *self) {
    gradient_step(self);
    check_largest(self, self->other.matrix, 3);
}

static void a_second_matrix_stays_beside_x(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run = open_loop(open_rig(1, unit_bytes(), NULL), form_at(i), 1.1, gradient_step);
        if (i % 2) settle_to(&run, uploaded_bytes, of_x(&run, 0.25)); /* X was there first */
        int64_t rows = rows_for(0.3 * (double)unit_bytes(), form_at(i), COLS);
        run.other = known_integers(&run.on, form_at(i), rows, COLS, 3);
        run.step = step_with_a_second_matrix;
        settle_to(&run, uploaded_bytes, of_x(&run, 0.25) + (double)known_bytes(&run.other));
        for (int step = 0; step < 3 * STEPS_IN_A_ROW; step++) {
            gradient_step(&run);
            uint64_t before = uploaded_bytes(&run.on);
            check_largest(&run, run.other.matrix, 3);
            assert_int_equal(uploaded_bytes(&run.on), before);
        }
        close_loop(&run);
    }
}

static void a_matrix_that_is_no_longer_used_gives_way_to_x(void **state) {
    (void)state;
    form kind = form_at(0);
    loop run = open_loop(open_rig(1, unit_bytes(), NULL), kind, 1.1, step_with_a_second_matrix);
    run.other =
        known_integers(&run.on, kind, rows_for(0.4 * (double)unit_bytes(), kind, COLS), COLS, 3);
    for (int step = 0; step < 40; step++) run.step(&run);
    run.step = gradient_step;
    settle_to(&run, uploaded_bytes, of_x(&run, 0.25));
    assert_known(&run.other);
    close_loop(&run);
}

static void two_matrices_that_fit_only_apart_share_the_room_until_one_is_left(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run =
            open_loop(open_rig(1, unit_bytes(), NULL), form_at(i), 0.67, step_with_a_second_matrix);
        run.other = known_integers(&run.on, form_at(i), run.work.x.rows, COLS, 3);
        settle_to(&run, uploaded_bytes, of_x(&run, 0.8));
        run.step = gradient_step;
        settle_to(&run, moved_bytes, vectors_bytes(&run));
        assert_known(&run.other);
        close_loop(&run);
    }
}

/* Adds 1 to the other matrix, which is a wrap. */
static void update_step(const loop *self) {
    const known *y = &self->other;
    double largest = -INFINITY;
    for (int64_t i = 0; i < y->rows * COLS; i++) largest = fmax(largest, ++y->values[i]);
    assert_ok(berth_binary_scalar(y->matrix, y->matrix, BERTH_ADD, 1, BERTH_FORCE_GPU));
    check_largest(self, y->matrix, largest);
}

static void a_wrap_over_the_limit_that_is_updated_in_place_stays_mostly_resident(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        form kind = form_at(i);
        loop run = open_loop(open_rig(1, unit_bytes(), NULL), kind, 1.05, update_step);
        int64_t rows = run.work.x.rows, ld = kind.layout == BERTH_COL_MAJOR ? rows : COLS;
        void *buffer = allocate_zeroed(rows * COLS, element_bytes(kind.dtype));
        run.other = (known){NULL, kind, rows, COLS, allocate_zeroed(rows * COLS, sizeof(double))};
        assert_ok(berth_matrix_wrap(run.on.runtime, kind.dtype, kind.layout, rows, COLS, buffer, ld,
                                    &run.other.matrix));
        memcpy(run.other.values, run.work.x.values, (size_t)rows * COLS * sizeof(double));
        known_publish(&run.other);
        settle_to(&run, uploaded_bytes, of_x(&run, 0.4));
        assert_known(&run.other);
        close_loop(&run);
        free(buffer);
    }
}

/* There are more of them than a matrix may have pieces. */
static void shuffled_minibatches_become_resident(void **state) {
    (void)state;
    enum { BATCHES = 2000, BATCH = 8, FEATURES = 32, ROWS = BATCHES * BATCH, EPOCHS = 3 };
    rig on = open_rig(1, 64 * MIB, NULL);
    known x = known_integers(&on, form_at(2), ROWS, FEATURES, 1);
    known w = known_integers(&on, x.kind, FEATURES, 1, 2), y = known_zeros(&on, x.kind, BATCH, 1);
    int64_t order[BATCHES];
    for (int i = 0; i < BATCHES; i++) order[i] = i;
    generator random = {3};
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        uint64_t before = uploaded_bytes(&on);
        for (int i = 0; i < BATCHES; i++) {
            int64_t drawn = i + random_below(&random, BATCHES - i), first = order[drawn] * BATCH;
            order[drawn] = order[i];
            order[i] = first / BATCH;
            berth_matrix *batch = view_of(x.matrix, first, 0, BATCH, FEATURES);
            assert_ok(berth_matmul(y.matrix, 1, batch, BERTH_NO_TRANS, w.matrix, BERTH_NO_TRANS, 1,
                                   BERTH_FORCE_GPU));
            destroy_matrices(batch);
            for (int at = 0; at < BATCH * FEATURES; at++)
                y.values[at / FEATURES] += known_at(&x, first, 0)[at] * w.values[at % FEATURES];
        }
        assert_known(&y);
        if (epoch > 0) assert_int_equal(uploaded_bytes(&on), before);
    }
    known_free(&x);
    known_free(&w);
    known_free(&y);
    close_rig(&on);
}

static void step_with_a_temporary(const loop *self) {
    gradient_step(self);
    berth_matrix *temporary = blank_like(&self->on, &self->other);
    assert_ok(berth_fill(temporary, 5, BERTH_FORCE_GPU));
    assert_ok(berth_matrix_wait(temporary, -1));
    check_largest(self, temporary, 5);
    destroy_matrices(temporary);
}

static void a_large_temporary_in_each_step_does_not_evict_x_each_time(void **state) {
    (void)state;
    enum { STEPS = 48 };
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run =
            open_loop(open_rig(1, unit_bytes(), NULL), form_at(i), 1.1, step_with_a_temporary);
        int64_t rows = rows_for(0.3 * (double)unit_bytes(), form_at(i), COLS);
        run.other = known_zeros(&run.on, form_at(i), rows, COLS);
        for (int step = 0; step < STEPS; step++) run.step(&run);
        settle_to(&run, moved_bytes, of_x(&run, 0.25) + (double)known_bytes(&run.other));
        int evicting_steps = 0;
        for (int step = 0; step < STEPS; step++) {
            uint64_t before = settled_counter(run.on.runtime, "evictions");
            run.step(&run);
            evicting_steps += settled_counter(run.on.runtime, "evictions") > before;
        }
        assert_in_range(evicting_steps, 0, STEPS / 4);
        close_loop(&run);
    }
}

static void contexts_hold_x_between_them_and_none_of_it_moves(void **state) {
    (void)state;
    for (int i = 0; i < 12; i++) {
        rig on = open_rig(2 + i % 3, unit_bytes(), "FUSE=%s", i / 4 == 1 ? "off" : "auto");
        loop run = open_loop(on, form_at(i), 0.75, i / 4 == 2 ? chain_step : gradient_step);
        assert_true(known_bytes(&run.work.x) > on.largest_bytes);
        settle_to(&run, moved_bytes, vectors_bytes(&run));
        gradient_step(&run);
        assert_true(check_every_context_worked(&on, run.work.g.matrix) == 0);
        assert_int_equal(describe_matrix(run.work.x.matrix).on_contexts, 0); /* none has it whole */
        close_loop(&run);
    }
}

static void a_larger_context_takes_a_larger_share(void **state) {
    (void)state;
    skip_unless_sim();
    loop run = open_loop(open_rig(4, unit_bytes(), NULL), form_at(0), 0.75, gradient_step);
    settle_to(&run, moved_bytes, vectors_bytes(&run));
    berth_decision made = decision_of(run.work.g.matrix);
    for (int i = 0; i < run.on.contexts; i++) {
        uint64_t bytes = describe_context(berth_runtime_pool(run.on.runtime), i).available_bytes;
        assert_close(made.context_shares[i], (double)bytes / (double)run.on.total_bytes, 0.03);
    }
    close_loop(&run);
}

/* Y = 2 X and its row sums exist only on the GPUs, and are used there with X. */
static void results_stay_with_the_rows_they_came_from(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        rig on = open_rig(4, unit_bytes(), "FUSE=off");
        loop run = open_loop(on, form_at(i), 0.35, gradient_step);
        const known *x = &run.work.x;
        settle_to(&run, moved_bytes, vectors_bytes(&run));
        known y = known_zeros(&on, x->kind, x->rows, COLS);
        known sums = known_zeros(&on, x->kind, x->rows, 1);
        uint64_t before = moved_bytes(&on);
        assert_ok(berth_binary_scalar(y.matrix, x->matrix, BERTH_MUL, 2, BERTH_FORCE_GPU));
        assert_ok(berth_reduce(sums.matrix, BERTH_SUM, BERTH_EACH_ROW, y.matrix, BERTH_FORCE_GPU));
        assert_ok(berth_binary(y.matrix, y.matrix, BERTH_ADD, x->matrix, BERTH_FORCE_GPU));
        assert_ok(berth_binary(y.matrix, y.matrix, BERTH_SUB, sums.matrix, BERTH_FORCE_GPU));
        assert_ok(berth_binary_scalar(sums.matrix, sums.matrix, BERTH_ADD, 1, BERTH_FORCE_GPU));
        assert_int_equal(moved_bytes(&on), before);
        check_every_context_worked(&on, y.matrix);
        check_every_context_worked(&on, sums.matrix);
        for (int64_t at = 0; at < x->rows * COLS; at++) sums.values[at / COLS] += 2 * x->values[at];
        for (int64_t at = 0; at < x->rows * COLS; at++)
            y.values[at] = 3 * x->values[at] - sums.values[at / COLS];
        for (int64_t row = 0; row < x->rows; row++) sums.values[row]++;
        assert_known(&y);
        assert_known(&sums);
        known_free(&y);
        known_free(&sums);
        close_loop(&run);
    }
}

static uint64_t moved_on_eight_gpus(int variant, uint64_t mean_bytes, double share) {
    rig on = open_rig(8, mean_bytes, "FUSE=%s", variant == 0 || variant == 3 ? "auto" : "off");
    loop run = open_loop(on, form_at(variant), share, gradient_step);
    uint64_t bytes = settle_to(&run, moved_bytes, vectors_bytes(&run));
    check_every_context_worked(&on, run.work.g.matrix);
    close_loop(&run);
    return bytes;
}

static void on_eight_gpus_that_grow_with_the_rows_a_step_moves_the_same_bytes(void **state) {
    (void)state;
    skip_unless_sim();
    for (int i = 0; i < FORM_COUNT; i++)
        assert_int_equal(moved_on_eight_gpus(i, 256 * KIB, 0.6),
                         moved_on_eight_gpus(i, 768 * KIB, 0.6));
}

static void on_the_same_eight_gpus_a_step_moves_the_same_bytes_for_any_rows(void **state) {
    (void)state;
    skip_unless_sim();
    for (int i = 0; i < FORM_COUNT; i++) {
        uint64_t few = moved_on_eight_gpus(i, 256 * KIB, 0.2);
        uint64_t more = moved_on_eight_gpus(i, 256 * KIB, 0.4);
        uint64_t most = moved_on_eight_gpus(i, 256 * KIB, 0.8);
        assert_int_equal(more, few);
        assert_int_equal(most, few);
    }
}

typedef struct holder {
    berth_pool *pool;
    uint64_t bytes;
    blocker turn;
} holder;

static berth_status hold_memory(void *argument) {
    holder *self = argument;
    berth_lease *lease = NULL;
    void *memory = NULL;
    berth_status status = berth_lease_acquire(self->pool, self->bytes, -1, BERTH_ON(0), &lease);
    if (status == BERTH_OK) status = berth_lease_alloc(lease, self->bytes, &memory);
    sem_post(&self->turn.entered);
    while (sem_wait(&self->turn.opened) != 0) continue;
    if (status == BERTH_OK) status = berth_lease_free(lease, memory);
    if (status == BERTH_OK) status = berth_lease_release(lease);
    sem_post(&self->turn.entered);
    return status;
}

static void a_lease_shrinks_the_resident_share_and_it_grows_back(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run = open_loop(open_rig(1, unit_bytes(), NULL), form_at(i), 1.1, gradient_step);
        settle_to(&run, uploaded_bytes, of_x(&run, 0.25));
        holder engine = {berth_runtime_pool(run.on.runtime), .bytes = unit_bytes() / 2};
        assert_int_equal(sem_init(&engine.turn.entered, 0, 0), 0);
        assert_int_equal(sem_init(&engine.turn.opened, 0, 0), 0);
        aside other;
        aside_start(&other, hold_memory, &engine);
        assert_int_equal(sem_wait(&engine.turn.entered), 0);
        uint64_t bytes = settle_to(&run, uploaded_bytes, of_x(&run, 0.25) + (double)engine.bytes);
        assert_true(bytes >= known_bytes(&run.work.x) - engine.bytes);
        blocker_open(&engine.turn);
        assert_ok(aside_finish(&other));
        settle_to(&run, uploaded_bytes, of_x(&run, 0.25));
        close_loop(&run);
    }
}

static void a_row_that_the_host_rewrites_is_all_that_is_uploaded_again(void **state) {
    (void)state;
    for (int i = 0; i < FORM_COUNT; i++) {
        loop run =
            open_loop(open_rig(2, unit_bytes(), "FUSE=off"), form_at(i), 0.75, gradient_step);
        settle_to(&run, moved_bytes, vectors_bytes(&run));
        int64_t at = run.work.x.rows / 3;
        double *values = known_at(&run.work.x, at, 0), product = 0;
        for (int col = 0; col < COLS; col++) product += values[col] * run.work.v.values[col];
        for (int col = 0; col < COLS; col++) {
            run.work.g.values[col] += 3 * values[col] * product;
            values[col] *= 2;
        }
        uint64_t before = moved_bytes(&run.on);
        berth_matrix *row = view_of(run.work.x.matrix, at, 0, 1, COLS);
        write_matrix(row, values);
        destroy_matrices(row);
        gradient_step(&run);
        assert_in_range(moved_bytes(&run.on) - before, 1, 2 * (uint64_t)vectors_bytes(&run));
        close_loop(&run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_over_the_limit_a_fused_gradient_uploads_a_quarter_at_most),
        cmocka_unit_test(a_tenth_over_the_limit_two_products_upload_a_fifth_at_most_each),
        cmocka_unit_test(a_tenth_over_the_limit_a_fused_chain_uploads_a_quarter_at_most),
        cmocka_unit_test(what_is_uploaded_grows_with_what_does_not_fit),
        cmocka_unit_test(a_second_matrix_stays_beside_x),
        cmocka_unit_test(a_matrix_that_is_no_longer_used_gives_way_to_x),
        cmocka_unit_test(two_matrices_that_fit_only_apart_share_the_room_until_one_is_left),
        cmocka_unit_test(a_wrap_over_the_limit_that_is_updated_in_place_stays_mostly_resident),
        cmocka_unit_test(shuffled_minibatches_become_resident),
        cmocka_unit_test(a_large_temporary_in_each_step_does_not_evict_x_each_time),
        cmocka_unit_test(contexts_hold_x_between_them_and_none_of_it_moves),
        cmocka_unit_test(a_larger_context_takes_a_larger_share),
        cmocka_unit_test(results_stay_with_the_rows_they_came_from),
        cmocka_unit_test(on_eight_gpus_that_grow_with_the_rows_a_step_moves_the_same_bytes),
        cmocka_unit_test(on_the_same_eight_gpus_a_step_moves_the_same_bytes_for_any_rows),
        cmocka_unit_test(a_lease_shrinks_the_resident_share_and_it_grows_back),
        cmocka_unit_test(a_row_that_the_host_rewrites_is_all_that_is_uploaded_again),
    };
    return run_on_backend(tests);
}
