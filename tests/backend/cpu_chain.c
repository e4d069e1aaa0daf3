/* The product chain on the CPU, against plain loops. */
#include "backend/cpu/loops.h"
#include "cpu_fixture.h"

/* Stores s = ab + y, and gives max(s, 0) times a single element. */
static const expression hinge = {
    3, 1, 3,
    .steps = {{MAP_ADD, 0, 1, 0, 0},
              {MAP_MAXIMUM, FIRST_STEP_VALUE, SCALAR_VALUE, NO_STORE, 0},
              {MAP_MUL, FIRST_STEP_VALUE + 1, 2, NO_STORE, 0}}};

static block random_column(berth_dtype dtype, int64_t rows) {
    return random_block(dtype, rows, 1, random_below(2), random_below(3));
}

static void assert_chained(const kernel_call *call, block old_out, block f) {
    block turned = block_transposed(call->a);
    long double tolerance = 4 * epsilon(turned.dtype) * (f.rows + turned.rows) * sqrtl(turned.rows);
    for (int64_t j = 0; j < turned.rows; j++) {
        long double kept = call->beta == 0 ? 0 : call->beta * get(old_out, j, 0);
        assert_near(get(call->out, j, 0), call->alpha * product_element(turned, f, j, 0) + kept,
                    tolerance);
    }
}

static void check_chain(berth_dtype dtype, int64_t rows, int64_t cols, bool transposed) {
    block y = random_column(dtype, rows), f = random_block(BERTH_F64, rows, 1, false, 0);
    block inputs[] = {{0}, y, random_column(dtype, 1)};
    block store = random_column(dtype, rows);
    kernel_call call = {KERNEL_PRODUCT_CHAIN,
                        random_column(dtype, cols),
                        random_block(dtype, rows, cols, transposed, random_below(2)),
                        random_column(dtype, cols),
                        .alpha = -0.5,
                        .beta = random_below(2) * 2,
                        .formula = &hinge,
                        .inputs = inputs,
                        .stores = &store,
                        .rows = rows,
                        .cols = 1};
    if (call.beta == 0) fill(call.out, NAN);
    block old_out = copy_of(call.out);
    run(&many_threads, call);
    for (int64_t i = 0; i < rows; i++) {
        long double s = product_element(call.a, call.b, i, 0) + get(y, i, 0);
        assert_near(get(store, i, 0), s, 2 * epsilon(dtype) * (cols + 1));
        set(f, i, 0, fmaxl(s, 0) * get(inputs[2], 0, 0));
    }
    assert_chained(&call, old_out, f);

    /* Again, on one thread, from other addresses, and with the store in place. */
    block shared_out = call.out, first_store = store;
    call.out = old_out;
    call.a = copy_of(call.a);
    store = y;
    run(&one_thread, call);
    assert_same_bits(call.out, shared_out);
    assert_same_bits(store, first_store);
    release_blocks();
}

static void small_chains_match_plain_loops_in_both_layouts_and_types(void **unused) {
    (void)unused;
    const int64_t sizes[] = {1, 2, 3, 8, 13, 67, 130};
    for (int m = 0; m < COUNT_OF(sizes); m++)
        for (int n = 0; n < COUNT_OF(sizes); n++)
            for (int v = 0; v < 4; v++) check_chain(dtypes[v / 2], sizes[m], sizes[n], v & 1);
}

static void chains_of_many_panels_and_pieces_match_plain_loops(void **unused) {
    (void)unused;
    const int64_t shapes[][2] = {{30011, 3}, {2000, 50}, {211, 1001}, {139, MAX_CHAIN_COLS}};
    for (int v = 0; v < 4 * COUNT_OF(shapes); v++)
        check_chain(dtypes[v / 2 & 1], shapes[v / 4][0], shapes[v / 4][1], v & 1);
}

static void a_formula_of_no_steps_gives_the_gram_matrix_times_the_vector(void **unused) {
    (void)unused;
    block a = block_of(BERTH_F64, 3, 2, (double[]){1, 2, 3, 4, 5, 6});
    block b = block_of(BERTH_F64, 2, 1, (double[]){1, -1}), out = copy_of(b);
    run(&one_thread,
        (kernel_call){KERNEL_PRODUCT_CHAIN, out, a, b, .alpha = 1,
                      .formula = &(expression){.input_count = 1}, .rows = 3, .cols = 1});
    assert_same_elements(out, block_of(BERTH_F64, 2, 1, (double[]){-9, -12}));
    release_blocks();
}

/* The kernel uses these loops only on processors that have no better ones. */
static void the_portable_loops_match_plain_loops(void **unused) {
    (void)unused;
    for (int t = 0; t < 2; t++) {
        const typed_loops *loops = loops_of_type(&portable_loops, dtypes[t]);
        block a = random_block(dtypes[t], 23, 19, false, 2),
              x = random_block(dtypes[t], 23, 1, false, 0);
        block out = random_block(dtypes[t], 32, 1, false, 0);
        panel_lines lines = {a.data, a.rows, a.cols, .stride = a.ld};
        loops->dots(out.data, &lines, x.data);
        for (int64_t j = 0; j < a.cols; j++)
            assert_near(get(out, j, 0), product_element(block_transposed(a), x, j, 0),
                        50 * epsilon(a.dtype));
        loops->combination(out.data, &lines, x.data);
        for (int64_t i = 0; i < a.rows; i++)
            assert_near(get(out, i, 0), product_element(a, x, i, 0), 50 * epsilon(a.dtype));
        release_blocks();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_chains_match_plain_loops_in_both_layouts_and_types),
        cmocka_unit_test(chains_of_many_panels_and_pieces_match_plain_loops),
        cmocka_unit_test(a_formula_of_no_steps_gives_the_gram_matrix_times_the_vector),
        cmocka_unit_test(the_portable_loops_match_plain_loops),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
