/* Random programs on tall matrices that no context can hold, through views of every kind.
 *
 *   test-pieces-property [SEED [ROUNDS]]
 *
 * The programs of tests/sched have more kinds of call, on many threads, but their matrices are
 * square and make few bands. These also know which matrices a lost context cannot have touched. */
#include <inttypes.h>
#include <math.h>

#include "pieces/fixture.h"
#include "sched/workload/workload.h"

enum { COLS = 8, TALL_COUNT = 3, STEPS = 80, ROUNDS_THAT_REACH_EVERYTHING = 8 };
static const double LARGEST = 16; /* keeps every sum exact in float32 */

typedef enum trouble { NO_TROUBLE, FAILED_CALLS, LOST_CONTEXT } trouble;

typedef struct subject {
    known data;
    bool is_at_risk; /* a GPU may have the only copy of some of it, or of what it came from */
} subject;

typedef struct program {
    uint64_t seed;
    int step;
    generator random;
    rig on;
    trouble faults;
    subject tall[TALL_COUNT], small;
    uint64_t spread_count, marked_count;
} program;

typedef struct part {
    subject *owner;
    berth_matrix *view;
    int64_t row, col, rows, cols;
} part;

static uint64_t first_seed = 1, round_count;

static int64_t draw(program *self, int64_t bound) { return random_below(&self->random, bound); }

static double *cell(const part *of, int64_t row, int64_t col) {
    return known_at(&of->owner->data, of->row + row, of->col + col);
}

static part whole_of(subject *owner) {
    return (part){owner, owner->data.matrix, 0, 0, owner->data.rows, owner->data.cols};
}

static part place_part(program *self, subject *owner, int64_t rows, int64_t cols) {
    part made = {owner, .rows = rows, .cols = cols};
    int64_t slack = owner->data.rows - rows;
    made.row = draw(self, 2) ? slack * draw(self, 2) : draw(self, slack + 1);
    made.col = draw(self, owner->data.cols - cols + 1);
    made.view = view_of(owner->data.matrix, made.row, made.col, rows, cols);
    return made;
}

static part tall_part(program *self, int64_t rows, int64_t cols) {
    return place_part(self, &self->tall[draw(self, TALL_COUNT)], rows, cols);
}

/* Halves are often disjoint, and long views always overlap. */
static part any_tall_part(program *self) {
    int64_t all = self->tall[0].data.rows;
    const int64_t lengths[] = {all, all, all, all - 37, all / 2, all / 2, all / 5, 3};
    int64_t rows = lengths[draw(self, COUNT_OF(lengths))];
    return tall_part(self, rows, draw(self, 3) ? COLS : 1 + draw(self, COLS));
}

/* A program that loses a context does not name one, nor force work if it has no other. */
static berth_flags draw_flags(program *self) {
    int64_t choice = draw(self, 8);
    bool may_lose = self->faults == LOST_CONTEXT;
    if (choice == 0) return BERTH_FORCE_CPU;
    if (choice == 1 || (may_lose && self->on.contexts == 1)) return BERTH_AUTO;
    return choice == 2 && !may_lose ? BERTH_ON(draw(self, self->on.contexts)) : BERTH_FORCE_GPU;
}

static void note_write(const part *out, berth_flags flags, const part *a, const part *b) {
    out->owner->is_at_risk |=
        flags != BERTH_FORCE_CPU || a->owner->is_at_risk || b->owner->is_at_risk;
}

static void mend(program *self, subject *marked) {
    if (!marked->is_at_risk || !read_counter(self->on.runtime, "devices_lost"))
        fail_msg("seed %" PRIu64 ", step %d: a mark, though nothing is gone: %s", self->seed,
                 self->step, berth_last_error());
    self->marked_count++;
    known_publish(&marked->data);
    marked->is_at_risk = false;
}

/* Compares a part with its model if it is read, and draws new values if it is written. */
static void visit(program *self, const part *of, berth_access access) {
    void *data = NULL;
    int64_t ld = 0;
    form kind = of->owner->data.kind;
    berth_status status = berth_matrix_acquire(of->view, access, &data, &ld);
    if (status != BERTH_OK) {
        mend(self, of->owner);
        assert_int_equal(status, BERTH_ERR_DEVICE);
        return;
    }
    for (int64_t at = 0; at < of->rows * of->cols; at++) {
        int64_t row = at / of->cols, col = at % of->cols;
        int64_t offset = element_offset(kind.layout, ld, row, col);
        double *expected = cell(of, row, col);
        if (access != BERTH_WRITE && load_element(data, kind.dtype, offset) != *expected)
            fail_msg("seed %" PRIu64 ", step %d: element (%d, %d) is %g, not %g", self->seed,
                     self->step, (int)(of->row + row), (int)(of->col + col),
                     load_element(data, kind.dtype, offset), *expected);
        if (access != BERTH_READ)
            store_element(data, kind.dtype, offset, *expected = (double)draw(self, 7) - 3);
    }
    assert_ok(berth_matrix_release(of->view));
    if (of->rows == of->owner->data.rows && of->cols == of->owner->data.cols)
        of->owner->is_at_risk = false;
}

static void visit_whole(program *self, subject *owner, berth_access access) {
    part whole = whole_of(owner);
    visit(self, &whole, access);
}

/* Takes the model's results, which are apart since an input may overlap the output, and keeps them
 * small. */
static void commit(const part *out, double *results, berth_flags flags) {
    bool is_large = false;
    for (int64_t at = 0; at < out->rows * out->cols; at++) {
        is_large |= fabs(results[at]) > LARGEST;
        *cell(out, at / out->cols, at % out->cols) = fmax(fmin(results[at], LARGEST), -LARGEST);
    }
    free(results);
    if (!is_large) return;
    assert_ok(berth_binary_scalar(out->view, out->view, BERTH_MINIMUM, LARGEST, flags));
    assert_ok(berth_binary_scalar(out->view, out->view, BERTH_MAXIMUM, -LARGEST, flags));
}

static void step_subtract(program *self) {
    part a = any_tall_part(self);
    part b = tall_part(self, draw(self, 6) ? a.rows : 1, draw(self, 6) ? a.cols : 1);
    part out = tall_part(self, a.rows, a.cols);
    berth_flags flags = draw_flags(self);
    double *results = allocate_zeroed(a.rows * a.cols, sizeof *results);
    for (int64_t at = 0; at < a.rows * a.cols; at++)
        results[at] =
            *cell(&a, at / a.cols, at % a.cols) - *cell(&b, at / a.cols % b.rows, at % b.cols);
    assert_ok(berth_binary(out.view, a.view, BERTH_SUB, b.view, flags));
    note_write(&out, flags, &a, &b);
    commit(&out, results, flags);
    destroy_matrices(a.view, b.view, out.view);
}

static void step_increment(program *self) {
    part a = any_tall_part(self);
    berth_flags flags = draw_flags(self);
    double *results = allocate_zeroed(a.rows * a.cols, sizeof *results);
    for (int64_t at = 0; at < a.rows * a.cols; at++)
        results[at] = *cell(&a, at / a.cols, at % a.cols) + 1;
    assert_ok(berth_binary_scalar(a.view, a.view, BERTH_ADD, 1, flags));
    note_write(&a, flags, &a, &a);
    commit(&a, results, flags);
    destroy_matrices(a.view);
}

/* out += A S, which keeps the rows. */
static void step_apply(program *self) {
    part a = any_tall_part(self);
    part s = place_part(self, &self->small, a.cols, 1 + draw(self, COLS));
    part out = tall_part(self, a.rows, s.cols);
    berth_flags flags = draw_flags(self);
    double beta = (double)draw(self, 2);
    double *results = allocate_zeroed(out.rows * out.cols, sizeof *results);
    for (int64_t at = 0; at < out.rows * out.cols; at++) {
        int64_t row = at / out.cols, col = at % out.cols;
        results[at] = beta * *cell(&out, row, col);
        for (int64_t i = 0; i < a.cols; i++) results[at] += *cell(&a, row, i) * *cell(&s, i, col);
    }
    assert_ok(
        berth_matmul(out.view, 1, a.view, BERTH_NO_TRANS, s.view, BERTH_NO_TRANS, beta, flags));
    note_write(&out, flags, &a, &s);
    commit(&out, results, flags);
    destroy_matrices(a.view, s.view, out.view);
}

static subject new_result(program *self, int64_t rows, int64_t cols) {
    return (subject){known_integers(&self->on, self->small.data.kind, rows, cols, 1), false};
}

/* Reads a result at once, and frees it. */
static void check_result(program *self, subject *result, berth_flags flags, const part *a,
                         const part *b) {
    part whole = whole_of(result);
    note_write(&whole, flags, a, b);
    berth_decision made = {.size = sizeof made};
    if (berth_matrix_decision(whole.view, &made) == BERTH_OK && strstr(made.reason, "in bands"))
        self->spread_count++;
    visit(self, &whole, BERTH_READ);
    known_free(&result->data);
}

/* A'B + C. */
static void step_fold(program *self) {
    part a = any_tall_part(self);
    part b = tall_part(self, a.rows, draw(self, 2) ? 1 : 1 + draw(self, COLS));
    subject c = new_result(self, a.cols, b.cols);
    berth_flags flags = draw_flags(self);
    assert_ok(
        berth_matmul(c.data.matrix, 1, a.view, BERTH_TRANS, b.view, BERTH_NO_TRANS, 1, flags));
    for (int64_t row = 0; row < a.rows; row++)
        for (int64_t at = 0; at < a.cols * b.cols; at++)
            c.data.values[at] += *cell(&a, row, at / b.cols) * *cell(&b, row, at % b.cols);
    check_result(self, &c, flags, &a, &b);
    destroy_matrices(a.view, b.view);
}

/* The sums of the columns of |A|, by way of a temporary. */
static void step_chain(program *self) {
    part a = any_tall_part(self);
    subject sums = new_result(self, 1, a.cols);
    form kind = a.owner->data.kind;
    berth_matrix *size =
        make_matrix(self->on.runtime, kind.dtype, kind.layout, a.rows, a.cols, NULL);
    berth_flags flags = draw_flags(self);
    assert_ok(berth_unary(size, BERTH_ABS, a.view, flags));
    assert_ok(berth_reduce(sums.data.matrix, BERTH_SUM, BERTH_EACH_COL, size, flags));
    destroy_matrices(size);
    for (int64_t col = 0; col < a.cols; col++) {
        sums.data.values[col] = 0;
        for (int64_t row = 0; row < a.rows; row++)
            sums.data.values[col] += fabs(*cell(&a, row, col));
    }
    check_result(self, &sums, flags, &a, &a);
    destroy_matrices(a.view);
}

static void step_acquire(program *self) {
    part a = any_tall_part(self);
    visit(self, &a, draw(self, 2) ? BERTH_READ : BERTH_READ + draw(self, 3));
    destroy_matrices(a.view);
}

/* A lease that evicts bands, and a look at each context's memory. */
static void step_crowd(program *self) {
    berth_pool *pool = berth_runtime_pool(self->on.runtime);
    uint64_t bytes = berth_pool_initial_budget(pool) / 4 * (uint64_t)draw(self, 4);
    berth_lease *lease = NULL;
    berth_status status = berth_lease_acquire(pool, bytes, -1, BERTH_AUTO, &lease);
    if (status == BERTH_OK) status = berth_lease_release(lease);
    if (self->faults == NO_TROUBLE) assert_ok(status);
    for (int i = 0; i < self->on.contexts; i++) {
        berth_device_info info = describe_context(pool, i);
        assert_in_range(info.live_bytes + info.cached_bytes, 0, info.available_bytes);
    }
}

static rig draw_rig(program *self) {
    char faults[64] = "none";
    const char *kinds[] = {"copy", "kernel", "alloc"};
    int64_t first = 1 + draw(self, 400), second = 1 + draw(self, 600);
    const char *first_kind = kinds[draw(self, 3)], *second_kind = kinds[draw(self, 3)];
    if (self->faults == LOST_CONTEXT) snprintf(faults, sizeof faults, "lost:%d", (int)second);
    if (self->faults == FAILED_CALLS)
        snprintf(faults, sizeof faults, "%s:%d,%s:%d", first_kind, (int)first, second_kind,
                 (int)second);
    int64_t lanes = 1 + draw(self, 4), workers = 1 + draw(self, 4), options = draw(self, 64);
    uint64_t bytes = (uint64_t)((backend_is("cuda") ? 48 : 24) + draw(self, 24)) * KIB;
    return open_rig(1 + (int)(self->seed % 4), bytes,
                    "LOG=%s SIM_FAULTS=%s LANES=%d WORKERS=%d PEER=%s FUSE=%s DETERMINISTIC=%d",
                    self->faults == NO_TROUBLE ? "warn" : "off", faults, (int)lanes, (int)workers,
                    options % 4 ? "on" : "off", options / 4 % 4 ? "auto" : "off", options < 16);
}

static void run_program_of(program *self) {
    static void (*const steps[])(program *) = {
        step_subtract, step_subtract, step_increment, step_increment, step_apply,
        step_fold,     step_chain,    step_acquire,   step_acquire,   step_crowd};
    form kind = form_at((int)draw(self, 2));
    double bytes = (double)self->on.largest_bytes * random_between(&self->random, 0.6, 1.6);
    self->small.data = known_integers(&self->on, kind, COLS, COLS, 1);
    for (int i = 0; i < TALL_COUNT; i++) {
        kind.layout = draw(self, 2) ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
        int64_t rows = rows_for(bytes, kind, COLS);
        self->tall[i].data = draw(self, 4)
                                 ? known_integers(&self->on, kind, rows, COLS, (uint64_t)i)
                                 : known_zeros(&self->on, kind, rows, COLS);
    }
    for (; self->step < STEPS; self->step++) steps[draw(self, COUNT_OF(steps))](self);
    for (int i = 0; i <= TALL_COUNT; i++) {
        subject *each = i < TALL_COUNT ? &self->tall[i] : &self->small;
        visit_whole(self, each, BERTH_READ);
        known_free(&each->data);
    }
}

static void run_rounds(trouble faults) {
    static const char *const paths[] = {"ops_shared", "evictions", "fallbacks", "devices_lost"};
    uint64_t reached[COUNT_OF(paths)] = {0}, spread_count = 0, marked_count = 0;
    for (uint64_t seed = first_seed; seed < first_seed + round_count; seed++) {
        program self = {seed, .random = {seed}, .faults = faults};
        self.on = draw_rig(&self);
        run_program_of(&self);
        for (size_t i = 0; i < COUNT_OF(paths); i++)
            reached[i] += settled_counter(self.on.runtime, paths[i]);
        spread_count += self.spread_count;
        marked_count += self.marked_count;
        close_rig(&self.on);
    }
    print_message("%" PRIu64 " folds in bands, %" PRIu64 " marks", spread_count, marked_count);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        print_message(", %s %" PRIu64, paths[i], reached[i]);
    print_message("\n");
    if (round_count < ROUNDS_THAT_REACH_EVERYTHING) return;
    assert_true(spread_count && reached[0] && reached[1]);
    assert_true(faults != FAILED_CALLS || reached[2]);
    assert_true(faults != LOST_CONTEXT || (reached[3] && marked_count));
}

static void every_result_is_right(void **state) {
    (void)state;
    run_rounds(NO_TROUBLE);
}

static void every_result_survives_any_two_failed_calls(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(FAILED_CALLS);
}

static void a_lost_context_marks_only_what_it_may_have_held(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(LOST_CONTEXT);
}

int main(int count, char **arguments) {
    round_count = backend_is("cuda") ? 4 : ROUNDS_THAT_REACH_EVERYTHING / SEED_DIVISOR;
    workload_arguments(count, arguments, "ROUNDS", &first_seed, &round_count);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_result_is_right),
        cmocka_unit_test(every_result_survives_any_two_failed_calls),
        cmocka_unit_test(a_lost_context_marks_only_what_it_may_have_held),
    };
    return run_on_backend(tests);
}
