/* Sequences, random numbers and choices are steps of the pass that reads them, however that pass is
 * turned or cut, and give the bits that they give by themselves. */
#include "fuse/fixture.h"

enum { ROWS = 2001, COLS = 15 };

/* The matrices of one expression. All but its result lose their handles before the batch closes. */
typedef struct sheet {
    berth_runtime *runtime;
    berth_dtype dtype;
    berth_layout layout;
    berth_matrix *x; /* ROWS x COLS, of small whole numbers */
    int count;
    berth_matrix *made[32];
} sheet;

static berth_matrix *noted(sheet *self, berth_matrix *matrix) {
    assert_in_range(self->count, 0, COUNT_OF(self->made) - 1);
    return self->made[self->count++] = matrix;
}

static berth_matrix *blank(sheet *self, int64_t rows, int64_t cols) {
    return noted(self, make_matrix(self->runtime, self->dtype, self->layout, rows, cols, NULL));
}

static berth_matrix *blank_like(sheet *self, berth_matrix *a) {
    berth_matrix_info info = describe_matrix(a);
    return blank(self, info.rows, info.cols);
}

static berth_matrix *turned(sheet *self, berth_matrix *a) {
    berth_matrix *view = NULL;
    assert_ok(berth_matrix_view_transposed(a, &view));
    return noted(self, view);
}

static berth_matrix *counted(sheet *self, int64_t rows, int64_t cols) {
    berth_matrix *out = blank(self, rows, cols);
    assert_ok(berth_sequence(out, self->count - 1000, 1, BERTH_AUTO));
    return out;
}

static berth_matrix *drawn(sheet *self, berth_distribution distribution, int64_t rows,
                           int64_t cols) {
    berth_matrix *out = blank(self, rows, cols);
    assert_ok(berth_random(out, distribution, (uint64_t)self->count, 5, BERTH_AUTO));
    return out;
}

static berth_matrix *applied(sheet *self, berth_function function, berth_matrix *a) {
    berth_matrix *out = blank_like(self, a);
    assert_ok(berth_unary(out, function, a, BERTH_AUTO));
    return out;
}

static berth_matrix *joined(sheet *self, berth_matrix *a, berth_operator op, berth_matrix *b) {
    berth_matrix *out = blank_like(self, a);
    assert_ok(berth_binary(out, a, op, b, BERTH_AUTO));
    return out;
}

static berth_matrix *chosen(sheet *self, berth_matrix *condition, berth_matrix *a,
                            berth_matrix *b) {
    berth_matrix *out = blank_like(self, a);
    assert_ok(berth_where(out, condition, a, b, BERTH_AUTO));
    return out;
}

static berth_matrix *times(sheet *self, berth_matrix *a, berth_matrix *vector) {
    berth_matrix *out = blank(self, describe_matrix(a).rows, 1);
    assert_ok(berth_matmul(out, 1, a, BERTH_NO_TRANS, vector, BERTH_NO_TRANS, 0, BERTH_AUTO));
    return out;
}

/* The result of each expression is the last matrix that it makes. */
typedef void expression(sheet *self);

static void dropout(sheet *self) {
    berth_matrix *mask = applied(self, BERTH_ROUND, drawn(self, BERTH_UNIFORM, ROWS, COLS));
    berth_matrix *noise = drawn(self, BERTH_NORMAL, ROWS, COLS);
    chosen(self, mask, applied(self, BERTH_TANH, self->x), noise);
}

static void generators_turned_both_ways(sheet *self) {
    berth_matrix *noise = turned(self, drawn(self, BERTH_NORMAL, COLS, ROWS));
    berth_matrix *sum = turned(self, joined(self, self->x, BERTH_ADD, noise));
    joined(self, sum, BERTH_SUB, turned(self, counted(self, ROWS, COLS)));
}

/* A maximum does not depend on the cut. */
static void extremes_of_generators_alone(sheet *self) {
    berth_matrix *noise = drawn(self, BERTH_NORMAL, ROWS, COLS);
    berth_matrix *product = joined(self, noise, BERTH_MUL, turned(self, counted(self, COLS, ROWS)));
    assert_ok(berth_reduce(blank(self, 1, COLS), BERTH_MAX, BERTH_EACH_COL, product, BERTH_AUTO));
}

static void broadcast_generators(sheet *self) {
    berth_matrix *shifted = joined(self, self->x, BERTH_ADD, counted(self, ROWS, 1));
    joined(self, shifted, BERTH_MUL, drawn(self, BERTH_UNIFORM, 1, COLS));
}

static void six_generators(sheet *self) {
    berth_matrix *sum = self->x;
    for (int i = 0; i < 6; i++) {
        berth_matrix *next =
            i % 3 == 2 ? counted(self, ROWS, COLS) : drawn(self, BERTH_UNIFORM + i % 3, ROWS, COLS);
        sum = joined(self, sum, BERTH_SUB, next);
    }
}

/* Every value is a whole number that float32 holds, so the products are exact. */
static void gradient_of_a_sample(sheet *self) {
    berth_matrix *v = NULL;
    assert_ok(berth_matrix_view(self->x, 0, 0, COLS, 1, &v));
    berth_matrix *z = times(self, self->x, noted(self, v));
    berth_matrix *mask = applied(self, BERTH_ROUND, drawn(self, BERTH_UNIFORM, ROWS, 1));
    berth_matrix *r = chosen(self, mask, z, counted(self, ROWS, 1));
    times(self, turned(self, self->x), r);
}

static berth_matrix *evaluate(sheet *self, expression *calls) {
    self->count = 0;
    calls(self);
    destroy_matrix_list(self->made, (size_t)self->count - 1);
    return self->made[self->count - 1];
}

/* The low bits of `variety` choose the type and the layout. */
static sheet open_sheet(berth_runtime *runtime, int variety) {
    static double values[ROWS * COLS];
    generator random = {1};
    for (int i = 0; i < ROWS * COLS; i++) values[i] = (double)random_below(&random, 5) - 2;
    sheet self = {runtime, BERTH_F64 + variety % 2, .layout = BERTH_COL_MAJOR + variety / 2};
    self.x = make_matrix(runtime, self.dtype, self.layout, ROWS, COLS, values);
    return self;
}

static double *separate_result(berth_runtime *runtime, int variety, expression *calls) {
    sheet self = open_sheet(runtime, variety);
    berth_matrix *out = evaluate(&self, calls);
    double *values = read_matrix(out);
    destroy_matrices(out, self.x);
    return values;
}

/* Gives the number of calls that were fused into others. */
static uint64_t check_fused(berth_runtime *runtime, int variety, expression *calls,
                            const double *expected) {
    sheet self = open_sheet(runtime, variety);
    gathering batch = {.runtime = runtime};
    for (bool was_one = false; !was_one;) {
        begin_batch(&batch);
        berth_matrix *out = evaluate(&self, calls);
        was_one = end_batch(&batch);
        assert_matrix(out, expected, 0);
        destroy_matrices(out);
    }
    destroy_matrices(self.x);
    return fused_in(&batch);
}

static berth_runtime *off, *whole, *split;

static int open_runtimes(void **state) {
    (void)state;
    off = make_runtime("FUSE=off %s", one_place());
    whole = make_runtime("%s", one_place());
    split = backend_is("none") ? NULL : runtime_with_memory(96 * KIB, "");
    return 0;
}

static int close_runtimes(void **state) {
    (void)state;
    return berth_runtime_destroy(off) || berth_runtime_destroy(whole) ||
           berth_runtime_destroy(split);
}

static void assert_fuses(expression *calls, uint64_t least_fused) {
    for (int variety = 0; variety < 4; variety++) {
        double *expected = separate_result(off, variety, calls);
        assert_in_range(check_fused(whole, variety, calls, expected), least_fused, UINT32_MAX);
        if (split) assert_in_range(check_fused(split, variety, calls, expected), 1, UINT32_MAX);
        free(expected);
    }
}

static void assert_fuses_and_splits(expression *calls, uint64_t least_fused) {
    assert_fuses(calls, least_fused);
    if (split) assert_true(settled_counter(split, "ops_split") > 0);
}

static void a_choice_between_functions_and_random_numbers_is_one_pass(void **state) {
    (void)state;
    assert_fuses_and_splits(dropout, 4);
}

static void a_generator_that_is_read_transposed_keeps_its_positions(void **state) {
    (void)state;
    assert_fuses_and_splits(generators_turned_both_ways, 3);
}

static void a_reduction_of_generators_needs_no_input(void **state) {
    (void)state;
    assert_fuses(extremes_of_generators_alone, 3);
}

static void a_generator_that_is_broadcast_keeps_its_own_shape(void **state) {
    (void)state;
    assert_fuses_and_splits(broadcast_generators, 1);
}

static void more_generators_than_one_pass_has_room_for_are_right(void **state) {
    (void)state;
    assert_fuses_and_splits(six_generators, 7);
}

/* On the CPU, the three calls that need only a column may take the short cut. */
static void generators_and_choices_are_steps_of_a_product_chain(void **state) {
    (void)state;
    assert_fuses_and_splits(gradient_of_a_sample, backend_is("none") ? 2 : 5);
}

#define runtime_test(name) cmocka_unit_test_setup_teardown(name, open_runtimes, close_runtimes)

int main(void) {
    const struct CMUnitTest tests[] = {
        runtime_test(a_choice_between_functions_and_random_numbers_is_one_pass),
        runtime_test(a_generator_that_is_read_transposed_keeps_its_positions),
        runtime_test(a_reduction_of_generators_needs_no_input),
        runtime_test(a_generator_that_is_broadcast_keeps_its_own_shape),
        runtime_test(more_generators_than_one_pass_has_room_for_are_right),
        runtime_test(generators_and_choices_are_steps_of_a_product_chain),
    };
    return run_on_backend(tests);
}
