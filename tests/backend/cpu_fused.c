/* An expression on the CPU gives the very bits of its steps and its reduction run one by one. */
#include "cpu_fixture.h"

typedef struct trial {
    expression formula;
    block inputs[MAX_EXPRESSION_BLOCKS], stores[MAX_EXPRESSION_BLOCKS];
    block values[SCALAR_VALUE + 1]; /* of the separate steps */
    berth_dtype dtype;
    int64_t rows, cols;
} trial;

static const int64_t small_shapes[][2] = {{1, 1},    {1, 77},    {77, 1},  {3, 5},
                                          {3, 1501}, {17, 300},  {31, 9},  {100, 83},
                                          {257, 19}, {1030, 11}, {4200, 3}};
static const int64_t large_shapes[][2] = {{7, 20001}, {20001, 7}, {50, 2000},
                                          {2000, 50}, {1, 70001}, {601, 263}};

static block new_result(const trial *t) { return random_input(PACKED, t->dtype, t->rows, t->cols); }

/* Returns the result. */
static block run_separately(trial *t) {
    const expression *formula = &t->formula;
    for (int i = 0; i < formula->input_count; i++) t->values[i] = t->inputs[i];
    block result = t->inputs[0];
    if (formula->step_count == 0) {
        result = new_result(t);
        run_step(&one_thread, result, MAP_COPY, t->inputs[0], t->inputs[0], 0);
    }
    for (int s = 0; s < formula->step_count; s++) {
        const expression_step *step = &formula->steps[s];
        result = t->values[FIRST_STEP_VALUE + s] = new_result(t);
        run_step(&one_thread, result, step->map, t->values[step->a], t->values[step->b],
                 step->scalar);
    }
    return result;
}

static kernel_call call_of(const trial *t) {
    return (kernel_call){KERNEL_EXPRESSION,   .formula = &t->formula, .inputs = t->inputs,
                         .stores = t->stores, .rows = t->rows,        .cols = t->cols};
}

static void assert_stored(const trial *t) {
    for (int s = 0; s < t->formula.step_count; s++) {
        int store = t->formula.steps[s].store;
        if (store != NO_STORE) assert_same_bits(t->stores[store], t->values[FIRST_STEP_VALUE + s]);
    }
}

static void check_reduction(const trial *t, block result, berth_reduction reduction,
                            berth_axis axis) {
    kernel_call fused = call_of(t);
    fused.reduction = reduction;
    fused.axis = axis;
    fused.out =
        random_block(BERTH_F64, axis == BERTH_EACH_ROW ? t->rows : 1,
                     axis == BERTH_EACH_COL ? t->cols : 1, random_below(2), random_below(2));
    kernel_call plain = fused;
    plain.formula = &(expression){.input_count = 1};
    plain.inputs = &result;
    plain.out = copy_of(fused.out);
    run(random_below(4) ? &many_threads : &one_thread, fused);
    run(&one_thread, plain);
    assert_same_bits(fused.out, plain.out);
}

static void check_every_reduction(trial *t) {
    block result = run_separately(t);
    for (berth_axis axis = BERTH_ALL; axis <= BERTH_EACH_COL; axis++)
        for (berth_reduction reduction = BERTH_SUM; reduction <= BERTH_PROD; reduction++)
            check_reduction(t, result, reduction, axis);
    assert_stored(t);
    release_blocks();
}

/* An input, or a step so recent that no more than MAX_LIVE_STEPS are live. */
static uint8_t random_value(const expression *formula, int step) {
    if (step == 0 || random_below(3) == 0) return (uint8_t)random_below(formula->input_count);
    return (uint8_t)(FIRST_STEP_VALUE + step - 1 -
                     random_below((int)min_i64(step, MAX_LIVE_STEPS)));
}

static trial random_trial(const int64_t *shape, int steps) {
    trial t = {{1 + random_below(5), 0, steps, .steps = {{0}}},
               .dtype = dtypes[random_below(2)],
               shape[0],
               shape[1]};
    expression *formula = &t.formula;
    for (int i = 0; i < formula->input_count; i++)
        t.inputs[i] = random_input((block_form)random_below(FORM_COUNT), t.dtype, t.rows, t.cols);
    for (int s = 0; s < steps; s++) {
        expression_step *step = &formula->steps[s];
        *step =
            (expression_step){(uint8_t)random_below(MAP_ADD_SCALED + 1), random_value(formula, s),
                              random_value(formula, s), NO_STORE, random_below(9) / 2.0 - 1};
        if (step->map != MAP_ADD_SCALED && random_below(4) == 0)
            *(random_below(3) ? &step->b : &step->a) = SCALAR_VALUE;
        if (step->map < MAP_ADD) step->b = step->a;
        bool has_room = formula->input_count + formula->store_count < MAX_EXPRESSION_BLOCKS;
        if (!has_room || random_below(steps - s) > 1) continue;
        step->store = (uint8_t)formula->store_count++;
        t.stores[step->store] =
            random_input(random_below(2) ? PACKED : PADDED, t.dtype, t.rows, t.cols);
    }
    return t;
}

static void random_expressions_give_the_bits_of_their_separate_steps(void **unused) {
    (void)unused;
    for (int v = 0; v < 30 * COUNT_OF(small_shapes); v++) {
        trial t =
            random_trial(small_shapes[v % COUNT_OF(small_shapes)], 1 + random_below(MAX_STEPS));
        block result = run_separately(&t);
        if (v % 2)
            check_reduction(&t, result, BERTH_SUM + random_below(7), BERTH_ALL + random_below(3));
        else
            run(&many_threads, call_of(&t));
        assert_stored(&t);
        release_blocks();
    }
}

/* The results are near 1, so that every reduction of them is finite and rounds. */
static trial smooth_trial(const int64_t *shape, berth_dtype dtype, block_form a, block_form b) {
    trial t = {
        {2, 0, 3,
         .steps = {{MAP_SUB, 0, 1, NO_STORE, 0},
                   {MAP_DIV, FIRST_STEP_VALUE, SCALAR_VALUE, NO_STORE, 300},
                   {MAP_EXP, FIRST_STEP_VALUE + 1, FIRST_STEP_VALUE + 1, NO_STORE, 0}}},
        {random_input(a, dtype, shape[0], shape[1]), random_input(b, dtype, shape[0], shape[1])},
        .dtype = dtype,
        shape[0],
        shape[1]};
    return t;
}

static void every_reduction_of_an_expression_is_that_of_its_stored_result(void **unused) {
    (void)unused;
    for (int v = 0; v < FORM_COUNT * COUNT_OF(small_shapes); v++) {
        trial t = smooth_trial(small_shapes[v / FORM_COUNT], dtypes[random_below(2)],
                               (block_form)random_below(COLUMN), (block_form)(v % FORM_COUNT));
        check_every_reduction(&t);
    }
    for (int v = 0; v < 2 * COUNT_OF(large_shapes); v++) {
        trial t = smooth_trial(large_shapes[v / 2], dtypes[v & 1], (block_form)random_below(COLUMN),
                               v % 4 < 2 ? COLUMN : ROW);
        check_every_reduction(&t);
    }
}

static void a_plain_reduction_has_the_same_bits_in_every_layout(void **unused) {
    (void)unused;
    for (int v = 0; v < FORM_COUNT * COUNT_OF(small_shapes) + COUNT_OF(large_shapes); v++) {
        int large = v - FORM_COUNT * COUNT_OF(small_shapes);
        const int64_t *shape = large < 0 ? small_shapes[v / FORM_COUNT] : large_shapes[large];
        trial t = {{.input_count = 1}, .dtype = dtypes[random_below(2)], shape[0], shape[1]};
        t.inputs[0] = random_input(large < 0 ? (block_form)(v % FORM_COUNT) : PADDED, t.dtype,
                                   t.rows, t.cols);
        check_every_reduction(&t);
    }
}

/* Means that overflow and products of extreme factors look at their elements a second time. */
static void a_store_in_place_is_written_once_though_a_reduction_looks_twice(void **unused) {
    (void)unused;
    for (int v = 0; v < 6 * COUNT_OF(small_shapes); v++) {
        const int64_t *shape = small_shapes[v / 6];
        trial t = {{1, 1, 1, .steps = {{MAP_MUL, 0, SCALAR_VALUE, 0, 0x1p20}}},
                   .dtype = BERTH_F64,
                   shape[0],
                   shape[1]};
        block x = t.inputs[0] = t.stores[0] = new_result(&t);
        for (int64_t j = 0; j < x.cols; j++)
            for (int64_t i = 0; i < x.rows; i++)
                set(x, i, j, ldexpl(get(x, i, j), (i + j) % 2 ? 1003 : -1040));
        check_reduction(&t, run_separately(&t), v & 1 ? BERTH_MEAN : BERTH_PROD, BERTH_ALL + v % 3);
        assert_stored(&t);
        release_blocks();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_expressions_give_the_bits_of_their_separate_steps),
        cmocka_unit_test(every_reduction_of_an_expression_is_that_of_its_stored_result),
        cmocka_unit_test(a_plain_reduction_has_the_same_bits_in_every_layout),
        cmocka_unit_test(a_store_in_place_is_written_once_though_a_reduction_looks_twice),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
