/* Expressions of one step on the CPU, in every layout, against plain loops. */
#include "cpu_fixture.h"

/* One more form of an operand, after those of a block. */
enum { SCALAR = FORM_COUNT };

static const int64_t shapes[][2] = {{1, 1},   {5, 3},   {1, 1100}, {1100, 1}, {3, 700},
                                    {700, 3}, {70, 45}, {1030, 2}, {40, 41}};

static block operand_of(int form, berth_dtype dtype, const int64_t *shape) {
    return form == SCALAR ? (block){0} : random_input((block_form)form, dtype, shape[0], shape[1]);
}

static long double element(block b, int64_t i, int64_t j, double scalar) {
    return b.data ? get(b, b.rows == 1 ? 0 : i, b.cols == 1 ? 0 : j) : scalar;
}

static void assert_step(block out, map_kind map, block a, block b, double scalar) {
    for (int64_t j = 0; j < out.cols; j++) {
        for (int64_t i = 0; i < out.rows; i++) {
            long double wanted =
                plain_step(map, element(a, i, j, scalar), element(b, i, j, scalar), scalar);
            assert_near(get(out, i, j), wanted, 2 * epsilon(out.dtype) * (1 + fabsl(wanted)));
        }
    }
}

static void check_step(map_kind map, berth_dtype dtype, const int64_t *shape, int out_form,
                       int a_form, int b_form) {
    block out = operand_of(out_form, dtype, shape);
    block a = operand_of(a_form, dtype, shape), b = operand_of(b_form, dtype, shape);
    run_step(&many_threads, out, map, a, b, 0.25);
    assert_step(out, map, a, b, 0.25);
    release_blocks();
}

static void inputs_of_any_layout_are_broadcast_together(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(shapes); s++)
        for (int a = PACKED; a <= SCALAR; a++)
            for (int b = PACKED; b <= SCALAR; b++)
                for (int v = 0; v < 4; v++)
                    check_step(MAP_SUB, dtypes[v / 2], shapes[s], v & 1 ? PADDED : PACKED, a, b);
}

static void a_store_that_is_a_vector_may_be_transposed(void **unused) {
    (void)unused;
    const int64_t vectors[][2] = {{1, 1}, {1, 1100}, {1100, 1}};
    for (int v = 0; v < 2 * COUNT_OF(vectors); v++)
        check_step(v & 1 ? MAP_COPY : MAP_DIV, BERTH_F64, vectors[v / 2], TRANSPOSED, PADDED,
                   SCALAR);
}

static void large_steps_are_shared_among_threads_whatever_their_shape(void **unused) {
    (void)unused;
    const int64_t large[][2] = {{8, 13001}, {13001, 8}, {1, 100003}, {331, 317}};
    for (int s = 0; s < COUNT_OF(large); s++) {
        check_step(MAP_ADD_SCALED, BERTH_F64, large[s], PACKED, PACKED, PACKED);
        check_step(MAP_DIV, BERTH_F32, large[s], PADDED, TRANSPOSED, COLUMN);
        check_step(MAP_MUL, BERTH_F64, large[s], PACKED, ROW, PADDED);
        check_step(MAP_COPY, BERTH_F64, large[s], PACKED, TRANSPOSED, SCALAR);
    }
}

static void a_copy_converts_between_the_types(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        for (int v = 0; v < 8 * (SCALAR + 1); v++) {
            block out = operand_of(v & 1 ? PADDED : PACKED, dtypes[v / 2 & 1], shapes[s]);
            block a = operand_of(v / 8, dtypes[v / 4 & 1], shapes[s]);
            run_step(&one_thread, out, MAP_COPY, a, a, 0.1);
            assert_step(out, MAP_COPY, a, a, 0.1);
            release_blocks();
        }
    }
}

static void an_input_may_be_the_store(void **unused) {
    (void)unused;
    for (int v = 0; v < 2 * COUNT_OF(shapes); v++) {
        block x = operand_of(v & 1 ? PADDED : PACKED, BERTH_F64, shapes[v / 2]);
        block old = copy_of(x);
        run_step(&many_threads, x, MAP_ADD_SCALED, x, x, 2);
        assert_step(x, MAP_ADD_SCALED, old, old, 2);
        release_blocks();
    }
}

static void a_scalar_is_rounded_to_the_type_of_the_expression(void **unused) {
    (void)unused;
    block x = block_of(BERTH_F32, 1, 1, (double[]){0.1});
    run_step(&one_thread, x, MAP_EQ, x, (block){0}, 0.1);
    assert_near(get(x, 0, 0), 1, 0);
}

static void a_product_is_rounded_before_it_is_added(void **unused) {
    (void)unused;
    for (int t = 0; t < 2; t++) {
        block a = random_block(dtypes[t], 37, 1, false, 0), b = copy_of(a);
        double x = 1 + (double)epsilon(dtypes[t]);
        fill(a, 1 - 2 * (long double)x);
        fill(b, x);
        run_step(&one_thread, a, MAP_ADD_SCALED, a, b, x);
        for (int64_t i = 0; i < a.rows; i++) assert_near(get(a, i, 0), 0, 0);
    }
    release_blocks();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_of_any_layout_are_broadcast_together),
        cmocka_unit_test(a_store_that_is_a_vector_may_be_transposed),
        cmocka_unit_test(large_steps_are_shared_among_threads_whatever_their_shape),
        cmocka_unit_test(a_copy_converts_between_the_types),
        cmocka_unit_test(an_input_may_be_the_store),
        cmocka_unit_test(a_scalar_is_rounded_to_the_type_of_the_expression),
        cmocka_unit_test(a_product_is_rounded_before_it_is_added),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
