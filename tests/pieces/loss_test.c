/* Faults in the middle of work that is spread, at one call after another. A result may be marked
 * only if some of its data is really gone. */
#include "pieces/fixture.h"

enum { COLS = 8, GRAM_SIZE = COLS * COLS };
#define CONTEXT_BYTES (64 * KIB)

typedef struct trial {
    rig on;
    gradient work;
    char fault[32];
} trial;

/* Whether the result is right; if not, it is marked because a context was lost. */
static bool survives(const trial *self, const known *result) {
    void *data = NULL;
    berth_status status = berth_matrix_acquire(result->matrix, BERTH_READ, &data, NULL);
    if (status == BERTH_OK) {
        assert_ok(berth_matrix_release(result->matrix));
        assert_known(result);
        return true;
    }
    assert_error(status, BERTH_ERR_DEVICE, "context");
    assert_int_equal(read_counter(self->on.runtime, "devices_lost"), 1);
    return false;
}

static void expect_right(const trial *self, const known *result, double tolerance) {
    if (berth_matrix_wait(result->matrix, -1) != BERTH_OK)
        fail_msg("with %s on %d contexts: %s", self->fault, self->on.contexts, berth_last_error());
    assert_matrix(result->matrix, result->values, tolerance);
}

/* Later calls are tried ever more sparsely, the more so in a long program. */
enum { SHORT = 5, LONG = 2 };

/* Goes on until the program makes too few calls to meet the fault. */
static void sweep(const char *kind, const char *settings, void (*program)(const trial *),
                  int density) {
    for (int variant = 0; variant < 2; variant++) {
        int call = 1;
        for (int quiet = 0; quiet < 2; call += SWEEP_STEP + call / density) {
            trial self;
            snprintf(self.fault, sizeof self.fault, "%s:%d", kind, call);
            self.on = open_rig(2 + variant, CONTEXT_BYTES, "LOG=off PEER=off SIM_FAULTS=%s %s",
                               self.fault, settings);
            form shape = form_at(2 * variant);
            double bytes = (variant ? 0.6 : 1.1) * (double)self.on.total_bytes;
            self.work = make_gradient(&self.on, shape, rows_for(bytes, shape, COLS), COLS);
            program(&self);
            assert_known(&self.work.x); /* the host has had it all along */
            bool was_met = settled_counter(self.on.runtime, "devices_lost") ||
                           read_counter(self.on.runtime, "fallbacks");
            quiet = was_met ? 0 : quiet + 1;
            free_gradient(&self.work);
            close_rig(&self.on);
        }
        assert_true(call > 16);
    }
}

static void gradients(const trial *self) {
    for (int step = 0; step < 2; step++) {
        submit_gradient(&self->work, BERTH_FORCE_GPU);
        expect_right(self, &self->work.g, 0);
    }
}

static void folds(const trial *self) {
    const known *x = &self->work.x;
    known sums = known_zeros(&self->on, x->kind, 1, COLS);
    known c = known_integers(&self->on, x->kind, COLS, COLS, 3);
    assert_ok(berth_reduce(sums.matrix, BERTH_SUM, BERTH_EACH_COL, x->matrix, BERTH_FORCE_GPU));
    assert_ok(berth_syrk(c.matrix, BERTH_LOWER, 1, x->matrix, BERTH_TRANS, 1, BERTH_FORCE_GPU));
    for (int64_t row = 0; row < x->rows; row++) {
        for (int i = 0; i < COLS; i++) {
            sums.values[i] += *known_at(x, row, i);
            for (int j = 0; j <= i; j++)
                *known_at(&c, i, j) += *known_at(x, row, i) * *known_at(x, row, j);
        }
    }
    expect_right(self, &sums, 0);
    expect_right(self, &c, 0);
    known_free(&sums);
    known_free(&c);
}

static void a_fold_of_host_data_outlives_a_context(void **state) {
    (void)state;
    sweep("lost", "", folds, SHORT);
    sweep("lost", "DETERMINISTIC=1", folds, SHORT);
}

static void solve(const trial *self) {
    const known *x = &self->work.x, *v = &self->work.v;
    known b = known_zeros(&self->on, x->kind, x->rows, 1);
    known answer = known_zeros(&self->on, x->kind, COLS, 1);
    for (int64_t at = 0; at < x->rows * COLS; at++)
        b.values[at / COLS] += x->values[at] * v->values[at % COLS];
    known_publish(&b);
    memcpy(answer.values, v->values, COLS * sizeof(double));
    assert_ok(berth_solve(answer.matrix, x->matrix, b.matrix, NULL, BERTH_FORCE_GPU));
    expect_right(self, &answer, 1e-12);
    known_free(&answer);
    known_free(&b);
}

static void a_solve_of_host_data_outlives_a_context(void **state) {
    (void)state;
    sweep("lost", "", solve, LONG);
    sweep("lost", "SOLVE=qr", solve, LONG);
}

/* The frozen model knows that a wrapped result is wanted on the host, however the calls are timed.
 */
static void update_of_a_wrap(const trial *self) {
    const known *x = &self->work.x;
    int64_t count = x->rows * COLS;
    double *buffer = allocate_zeroed(count, sizeof *buffer);
    known y = {NULL, form_at(2), x->rows, COLS, allocate_zeroed(count, sizeof(double))};
    assert_ok(berth_matrix_wrap(self->on.runtime, BERTH_F64, BERTH_ROW_MAJOR, x->rows, COLS, buffer,
                                COLS, &y.matrix));
    assert_ok(berth_binary_scalar(y.matrix, x->matrix, BERTH_ADD, 1, BERTH_FORCE_GPU));
    assert_ok(berth_binary(y.matrix, y.matrix, BERTH_ADD, x->matrix, BERTH_FORCE_GPU));
    for (int64_t at = 0; at < count; at++) y.values[at] = 2 * x->values[at] + 1;
    expect_right(self, &y, 0);
    known_free(&y);
    free(buffer);
}

static void a_result_that_is_wanted_on_the_host_outlives_a_context(void **state) {
    (void)state;
    sweep("lost", "DETERMINISTIC=1", update_of_a_wrap, SHORT);
}

/* Y's last column is outside the view. Only a loss after the write, as Y is read, may mark it. */
static void write_to_a_view(const trial *self) {
    const known *x = &self->work.x;
    known y = known_zeros(&self->on, x->kind, x->rows, COLS + 1);
    berth_matrix *view = view_of(y.matrix, 0, 0, x->rows, COLS);
    assert_ok(berth_binary_scalar(view, x->matrix, BERTH_ADD, 1, BERTH_FORCE_GPU));
    for (int64_t at = 0; at < x->rows * COLS; at++)
        *known_at(&y, at / COLS, at % COLS) = x->values[at] + 1;
    assert_ok(berth_matrix_wait(y.matrix, -1));
    bool was_lost = read_counter(self->on.runtime, "devices_lost");
    assert_true(survives(self, &y) || !was_lost);
    destroy_matrices(view);
    known_free(&y);
}

static void a_write_to_a_view_outlives_a_context(void **state) {
    (void)state;
    sweep("lost", "", write_to_a_view, LONG);
}

static int marked_count, survivor_count;

/* Y exists only on the GPUs. Whatever becomes of it, it can be written anew. */
static void updates_on_the_gpus(const trial *self) {
    const known *x = &self->work.x;
    known y = known_zeros(&self->on, x->kind, x->rows, COLS);
    assert_ok(berth_binary_scalar(y.matrix, x->matrix, BERTH_ADD, 1, BERTH_FORCE_GPU));
    for (int step = 0; step < 2; step++)
        assert_ok(berth_binary(y.matrix, y.matrix, BERTH_ADD, x->matrix, BERTH_FORCE_GPU));
    for (int64_t at = 0; at < x->rows * COLS; at++) y.values[at] = 3 * x->values[at] + 1;
    if (survives(self, &y)) {
        survivor_count += (int)read_counter(self->on.runtime, "devices_lost");
    } else {
        marked_count++;
        assert_ok(berth_unary(y.matrix, BERTH_COPY, x->matrix, BERTH_FORCE_GPU));
        assert_matrix(y.matrix, x->values, 0);
    }
    known_free(&y);
}

static void pieces_that_only_a_lost_context_held_leave_a_mark_and_no_wrong_value(void **state) {
    (void)state;
    sweep("lost", "FUSE=off", updates_on_the_gpus, SHORT);
    assert_true(marked_count > 0 && survivor_count > 0);
}

/* If it is not fused, Xv exists only on the GPUs. */
static void gradients_that_may_be_marked(const trial *self) {
    submit_gradient(&self->work, BERTH_FORCE_GPU);
    if (!survives(self, &self->work.g)) gradients(self);
}

static void a_loop_goes_on_with_the_contexts_that_are_left(void **state) {
    (void)state;
    sweep("lost", "", gradients_that_may_be_marked, SHORT);
    sweep("lost", "FUSE=off", gradients_that_may_be_marked, SHORT);
}

static void everything(const trial *self) {
    gradients(self);
    folds(self);
    updates_on_the_gpus(self);
    solve(self);
}

static void one_failed_call_costs_nothing_and_no_update_is_applied_twice(void **state) {
    (void)state;
    sweep("kernel", "", everything, LONG);
    sweep("copy", "FUSE=off", everything, LONG);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fold_of_host_data_outlives_a_context),
        cmocka_unit_test(a_solve_of_host_data_outlives_a_context),
        cmocka_unit_test(a_result_that_is_wanted_on_the_host_outlives_a_context),
        cmocka_unit_test(a_write_to_a_view_outlives_a_context),
        cmocka_unit_test(pieces_that_only_a_lost_context_held_leave_a_mark_and_no_wrong_value),
        cmocka_unit_test(a_loop_goes_on_with_the_contexts_that_are_left),
        cmocka_unit_test(one_failed_call_costs_nothing_and_no_update_is_applied_twice),
    };
    return run_on_backend(tests);
}
