/* X'f(Xv) is one pass in bands even if Xv and f(Xv) keep their handles, and so are stored. */
#include <math.h>

#include "pieces/fixture.h"

enum { COLS = 64, FEW_COLS = 8, STEPS_IN_A_ROW = 4, MOST_STEPS = 100, FAULTY_CALLS = 30 };
enum { OVERWRITES_Y = 1, OVERWRITES_V = 2, FUSED_VARIANT_COUNT = 3, VARIANT_COUNT = 4 };

/* z = Xv, r = z - y and g = X'r. The variant says whether r goes into y, and g into v.
 * With both it is not one pass, since that could not be taken apart again. */
typedef struct chain {
    rig on;
    int variant;
    known x, v, y, z, r, g;
} chain;

static chain open_chain(rig on, form kind, int64_t rows, int64_t cols, int variant) {
    return (chain){on,
                   variant,
                   known_integers(&on, kind, rows, cols, 1),
                   known_integers(&on, kind, cols, 1, 2),
                   known_integers(&on, kind, rows, 1, 3),
                   known_zeros(&on, kind, rows, 1),
                   known_zeros(&on, kind, rows, 1),
                   known_zeros(&on, kind, cols, 1)};
}

/* X takes `share` of all the contexts' memory. */
static chain open_tall_chain(rig on, form kind, double share, int64_t cols, int variant) {
    return open_chain(on, kind, rows_for(share * (double)on.total_bytes, kind, cols), cols,
                      variant);
}

static void close_chain(const chain *self) {
    assert_known(&self->x);
    const known *all[] = {&self->x, &self->v, &self->y, &self->z, &self->r, &self->g};
    for (size_t i = 0; i < COUNT_OF(all); i++) known_free(all[i]);
    close_rig(&self->on);
}

static berth_matrix *r_of(const chain *self) {
    return self->variant & OVERWRITES_Y ? self->y.matrix : self->r.matrix;
}

static berth_matrix *g_of(const chain *self) {
    return self->variant & OVERWRITES_V ? self->v.matrix : self->g.matrix;
}

/* Each step has a new v, so that no result of the last can pass for its own. */
static void submit_step(const chain *self, int step, berth_flags flags) {
    const known *x = &self->x;
    generator random = {(uint64_t)step + 4};
    for (int64_t col = 0; col < x->cols; col++) {
        self->v.values[col] = (double)random_below(&random, 3) - 1;
        self->g.values[col] = 0;
    }
    for (int64_t row = 0; row < x->rows; row++) {
        double product = 0;
        for (int64_t col = 0; col < x->cols; col++)
            product += *known_at(x, row, col) * self->v.values[col];
        self->z.values[row] = product;
        self->r.values[row] = product - self->y.values[row];
        for (int64_t col = 0; col < x->cols; col++)
            self->g.values[col] += *known_at(x, row, col) * self->r.values[row];
    }
    known_publish(&self->v);
    if (self->variant & OVERWRITES_Y) known_publish(&self->y);
    berth_matrix *z = self->z.matrix, *v = self->v.matrix, *r = r_of(self);
    assert_ok(berth_matmul(z, 1, x->matrix, BERTH_NO_TRANS, v, BERTH_NO_TRANS, 0, flags));
    assert_ok(berth_binary(r, z, BERTH_SUB, self->y.matrix, flags));
    assert_ok(berth_matmul(g_of(self), 1, x->matrix, BERTH_TRANS, r, BERTH_NO_TRANS, 0, flags));
}

/* Whether it was one pass. A pause may keep any one step from being that. */
static bool run_step(const chain *self, int step, berth_flags flags) {
    uint64_t before = settled_counter(self->on.runtime, "ops_fused");
    submit_step(self, step, flags);
    assert_matrix(g_of(self), self->g.values, 0);
    assert_known(&self->z);
    assert_matrix(r_of(self), self->r.values, 0);
    return settled_counter(self->on.runtime, "ops_fused") - before == 2;
}

/* Steps until several in a row were one pass on all contexts, and uploaded at most a share of X. */
static void settle_to(const chain *self, double share) {
    for (int step = 0, in_a_row = 0; in_a_row < STEPS_IN_A_ROW; step++) {
        uint64_t before = uploaded_bytes(&self->on);
        bool was_fused = run_step(self, step, BERTH_FORCE_GPU);
        double taken = (double)(uploaded_bytes(&self->on) - before) / (double)known_bytes(&self->x);
        in_a_row = was_fused && taken <= share ? in_a_row + 1 : 0;
        if (step == MOST_STEPS)
            fail_msg("variant %d still uploads %.3f X; fused: %d", self->variant, taken, was_fused);
    }
    assert_true(check_every_context_worked(&self->on, g_of(self)) == 0);
    check_every_context_worked(&self->on, self->z.matrix);
    assert_int_equal(read_counter(self->on.runtime, "fallbacks"), 0);
}

static void settle_every_variant(int contexts, double x_share, double uploaded_share) {
    for (int i = 0; i < FORM_COUNT * FUSED_VARIANT_COUNT; i++) {
        chain run = open_tall_chain(open_rig(contexts, unit_bytes(), NULL), form_at(i), x_share,
                                    COLS, i / FORM_COUNT);
        settle_to(&run, uploaded_share);
        close_chain(&run);
    }
}

static void a_tenth_over_the_limit_it_uploads_a_quarter_at_most(void **state) {
    (void)state;
    settle_every_variant(1, 1.1, 0.25);
}

static void unequal_contexts_hold_x_between_them(void **state) {
    (void)state;
    settle_every_variant(4, 0.6, 1.5 / COLS); /* y, if it was overwritten, and v */
}

static void unequal_contexts_stream_what_they_cannot_hold(void **state) {
    (void)state;
    settle_every_variant(3, 1.2, 0.35);
}

/* The frozen model fuses no products, and the other may come to find the CPU too slow. So the work
 * is forced until X is in bands, and is then freed before the CPU has been timed. */
static void the_cpu_takes_the_rest_of_free_work(void **state) {
    (void)state;
    skip_unless_sim();
    int shared_count = 0;
    for (int i = 0; i < VARIANT_COUNT; i++) {
        int contexts = 1 + i % 2;
        rig on = open_rig(contexts, 8 * MIB / (uint64_t)contexts, "THREADS=1");
        chain run = open_tall_chain(on, form_at(2 * i), 1.2, COLS, i);
        for (int step = 0; step < 4; step++) {
            bool was_fused = run_step(&run, step, step < 2 ? BERTH_FORCE_GPU : BERTH_AUTO);
            berth_decision made = decision_of(g_of(&run));
            check_shares(made.contexts, made.cpu_share, made.context_shares);
            shared_count += was_fused && made.contexts && made.cpu_share > 0;
        }
        close_chain(&run);
    }
    assert_true(shared_count > 0);
}

static void run_a_few_steps(const chain *self) {
    for (int step = 0; step < 3; step++) run_step(self, step, BERTH_FORCE_GPU);
    close_chain(self);
}

/* If it is column-major, its bands are columns, which a chain cannot be cut into. */
static void a_square_x_over_the_limit_is_right_too(void **state) {
    (void)state;
    for (int i = 0; i < 2 * VARIANT_COUNT; i++) {
        rig on = open_rig(1, unit_bytes(), NULL);
        int64_t side = (int64_t)sqrt((double)on.total_bytes * 1.1 / sizeof(double));
        chain run = open_chain(on, form_at(2 * i), side, side, i / 2);
        run_a_few_steps(&run);
    }
}

/* Cut into as many bands as a scan may stream, each would still be larger than the context. */
static void so_is_an_x_that_is_140_times_the_limit(void **state) {
    (void)state;
    skip_unless_sim();
    for (int i = 0; i < VARIANT_COUNT; i++) {
        chain run = open_tall_chain(open_rig(1, 64 * KIB, NULL), form_at(2 * i), 140, FEW_COLS, i);
        run_step(&run, 0, BERTH_FORCE_GPU);
        close_chain(&run);
    }
}

static void expect_right_or_lost(const chain *self, const char *fault, berth_matrix *result,
                                 const known *expected) {
    void *data = NULL;
    berth_status status = berth_matrix_acquire(result, BERTH_READ, &data, NULL);
    if (status == BERTH_OK) {
        assert_ok(berth_matrix_release(result));
        assert_matrix(result, expected->values, 0);
    } else if (status != BERTH_ERR_DEVICE || !read_counter(self->on.runtime, "devices_lost")) {
        fail_msg("variant %d with %s: %s", self->variant, fault, berth_last_error());
    }
}

static void sweep(const char *kind) {
    skip_unless_sim();
    int met_count = 0;
    for (int i = 0; i < FUSED_VARIANT_COUNT * FAULTY_CALLS; i += SWEEP_STEP) {
        char fault[32];
        snprintf(fault, sizeof fault, "%s:%d", kind, 1 + i / FUSED_VARIANT_COUNT);
        bool streams = i % 2;
        rig on = open_rig(streams ? 2 : 3, 64 * KIB, "LOG=off PEER=off SIM_FAULTS=%s", fault);
        chain run = open_tall_chain(on, form_at(i / 2 * 2), streams ? 1.1 : 0.5, FEW_COLS,
                                    i % FUSED_VARIANT_COUNT);
        for (int step = 0; step < 2 && !settled_counter(on.runtime, "devices_lost"); step++) {
            submit_step(&run, step, BERTH_FORCE_GPU);
            expect_right_or_lost(&run, fault, g_of(&run), &run.g);
            expect_right_or_lost(&run, fault, run.z.matrix, &run.z);
            expect_right_or_lost(&run, fault, r_of(&run), &run.r);
        }
        uint64_t lost_count = settled_counter(on.runtime, "devices_lost");
        assert_in_range(lost_count, 0, strcmp(kind, "lost") == 0);
        met_count += lost_count || read_counter(on.runtime, "fallbacks");
        close_chain(&run);
    }
    /* No counter tells of an allocation that succeeds at the second try. */
    assert_true(met_count >= FAULTY_CALLS / SWEEP_STEP || strcmp(kind, "alloc") == 0);
}

static void a_failed_copy_costs_nothing(void **state) {
    (void)state;
    sweep("copy");
}

static void a_failed_kernel_costs_nothing(void **state) {
    (void)state;
    sweep("kernel");
}

static void a_failed_allocation_costs_nothing(void **state) {
    (void)state;
    sweep("alloc");
}

static void a_lost_context_may_leave_a_mark_but_no_wrong_value(void **state) {
    (void)state;
    sweep("lost");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tenth_over_the_limit_it_uploads_a_quarter_at_most),
        cmocka_unit_test(unequal_contexts_hold_x_between_them),
        cmocka_unit_test(unequal_contexts_stream_what_they_cannot_hold),
        cmocka_unit_test(the_cpu_takes_the_rest_of_free_work),
        cmocka_unit_test(a_square_x_over_the_limit_is_right_too),
        cmocka_unit_test(so_is_an_x_that_is_140_times_the_limit),
        cmocka_unit_test(a_failed_copy_costs_nothing),
        cmocka_unit_test(a_failed_kernel_costs_nothing),
        cmocka_unit_test(a_failed_allocation_costs_nothing),
        cmocka_unit_test(a_lost_context_may_leave_a_mark_but_no_wrong_value),
    };
    return run_on_backend(tests);
}
