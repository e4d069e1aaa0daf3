/* The element-wise kernels on the CPU, against plain loops. */
#include "backend/cpu/loops.h"
#include "cpu_fixture.h"

static long double reference(map_kind map, long double a, long double b, long double c,
                             long double alpha) {
    /* clang-format off */
    switch (map) {
    case MAP_COPY:       return a;
    case MAP_ABS:        return fabsl(a);
    case MAP_SQRT:       return sqrtl(a);
    case MAP_EXP:        return expl(a);
    case MAP_LOG:        return logl(a);
    case MAP_ADD:        return a + b;
    case MAP_SUB:        return a - b;
    case MAP_MUL:        return a * b;
    case MAP_DIV:        return a / b;
    case MAP_POW:        return powl(a, b);
    case MAP_MINIMUM:    return isunordered(a, b) ? NAN : fminl(a, b);
    case MAP_MAXIMUM:    return isunordered(a, b) ? NAN : fmaxl(a, b);
    case MAP_LT:         return a < b;
    case MAP_LE:         return a <= b;
    case MAP_GT:         return a > b;
    case MAP_GE:         return a >= b;
    case MAP_EQ:         return a == b;
    case MAP_NE:         return a != b;
    case MAP_ADD_SCALED: return a + alpha * b;
    default:             return a + alpha * b * c;
    }
    /* clang-format on */
}

static long double input(block b, int64_t i, int64_t j, double alpha) {
    return b.data ? get(b, b.rows == 1 ? 0 : i, b.cols == 1 ? 0 : j) : alpha;
}

static void assert_mapped(block out, const kernel_call *call) {
    for (int64_t j = 0; j < out.cols; j++) {
        for (int64_t i = 0; i < out.rows; i++) {
            double alpha = call->alpha;
            long double wanted =
                reference(call->map, input(call->a, i, j, alpha), input(call->b, i, j, alpha),
                          input(call->c, i, j, alpha), alpha);
            assert_near(get(out, i, j), wanted, 2 * epsilon(out.dtype) * (1 + fabsl(wanted)));
        }
    }
}

/* Every pair of special values, in an array long enough for vectors and a remainder. */
static kernel_call special_call(berth_dtype dtype, map_kind map) {
    const double values[] = {0, -0.0, 1, -2, 3, 0.5, -0.75, 7.25, INFINITY, -INFINITY, NAN};
    const int64_t count = COUNT_OF(values);
    kernel_call call = {KERNEL_MAP, random_block(dtype, count * count, 1, false, 0), .alpha = -0.5,
                        .map = map};
    call.a = copy_of(call.out);
    call.b = copy_of(call.out);
    call.c = copy_of(call.out);
    for (int64_t i = 0; i < count * count; i++) {
        set(call.a, i, 0, values[i % count]);
        set(call.b, i, 0, values[i / count]);
    }
    return call;
}

static void every_map_follows_c99_on_special_values_in_each_instruction_set(void **unused) {
    (void)unused;
    for (int variant = 0; variant < 2 * MAP_COUNT; variant++) {
        kernel_call call = special_call(dtypes[variant & 1], (map_kind)(variant / 2));
        run(&one_thread, call);
        assert_mapped(call.out, &call);

        fill(call.out, 99);
        map_loop loop = variant & 1 ? portable_loops.map_f32 : portable_loops.map_f64;
        const void *inputs[] = {call.a.data, call.b.data, call.c.data};
        loop(call.map, call.out.rows, call.out.data, inputs, call.alpha);
        assert_mapped(call.out, &call);
        release_blocks();
    }
}

typedef enum form { PACKED, PADDED, TRANSPOSED, COLUMN, ROW, SINGLE, SCALAR, FORM_COUNT } form;

static block operand(form wanted, berth_dtype dtype, int64_t rows, int64_t cols) {
    if (wanted == SCALAR) return (block){0};
    return random_block(dtype, wanted == ROW || wanted == SINGLE ? 1 : rows,
                        wanted == COLUMN || wanted == SINGLE ? 1 : cols, wanted == TRANSPOSED,
                        wanted == PACKED ? 0 : 2);
}

static void check_map(map_kind map, berth_dtype dtype, const int64_t *shape, form out, form a,
                      form b) {
    kernel_call call = {KERNEL_MAP, operand(out, dtype, shape[0], shape[1]), .alpha = 0.25,
                        .map = map};
    call.a = operand(a, dtype, shape[0], shape[1]);
    call.b = operand(b, dtype, shape[0], shape[1]);
    if (map == MAP_ADD_PRODUCT) call.c = operand(a, dtype, shape[0], shape[1]);
    run(&many_threads, call);
    assert_mapped(call.out, &call);
    release_blocks();
}

static const int64_t shapes[][2] = {{1, 1},   {5, 3},   {1, 1100}, {1100, 1}, {3, 700},
                                    {700, 3}, {70, 45}, {1030, 2}, {40, 41}};

static void inputs_of_any_layout_are_broadcast_together(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(shapes); s++)
        for (form a = PACKED; a < FORM_COUNT; a++)
            for (form b = PACKED; b < FORM_COUNT; b++)
                for (int v = 0; v < 4; v++)
                    check_map(MAP_SUB, dtypes[v / 2], shapes[s], v & 1 ? PADDED : PACKED, a, b);
}

static void large_maps_are_shared_among_threads_whatever_their_shape(void **unused) {
    (void)unused;
    const int64_t large[][2] = {{8, 13001}, {13001, 8}, {1, 100003}, {331, 317}};
    for (int s = 0; s < COUNT_OF(large); s++) {
        check_map(MAP_ADD_SCALED, BERTH_F64, large[s], PACKED, PACKED, PACKED);
        check_map(MAP_ADD_PRODUCT, BERTH_F32, large[s], PADDED, TRANSPOSED, COLUMN);
        check_map(MAP_MUL, BERTH_F64, large[s], PACKED, ROW, PADDED);
        check_map(MAP_COPY, BERTH_F64, large[s], PACKED, TRANSPOSED, SCALAR);
    }
}

static void a_copy_converts_between_the_types(void **unused) {
    (void)unused;
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        for (int v = 0; v < 8 * FORM_COUNT; v++) {
            block out =
                operand(v & 1 ? PADDED : PACKED, dtypes[v / 2 & 1], shapes[s][0], shapes[s][1]);
            block a = operand((form)(v / 8), dtypes[v / 4 & 1], out.rows, out.cols);
            kernel_call call = {KERNEL_MAP, out, a, .alpha = 0.1, .map = MAP_COPY};
            run(&one_thread, call);
            assert_mapped(out, &call);
            release_blocks();
        }
    }
}

static void an_input_may_be_the_output(void **unused) {
    (void)unused;
    for (int v = 0; v < 2 * COUNT_OF(shapes); v++) {
        block x = operand(v & 1 ? PADDED : PACKED, BERTH_F64, shapes[v / 2][0], shapes[v / 2][1]);
        block old = copy_of(x);
        run(&many_threads, (kernel_call){KERNEL_MAP, x, x, x, x, 2, .map = MAP_ADD_PRODUCT});
        assert_mapped(x, &(kernel_call){KERNEL_MAP, x, old, old, old, 2, .map = MAP_ADD_PRODUCT});
        release_blocks();
    }
}

static void a_scalar_is_rounded_to_the_type_of_the_output(void **unused) {
    (void)unused;
    block x = block_of(BERTH_F32, 1, 1, (double[]){0.1});
    run(&one_thread, (kernel_call){KERNEL_MAP, x, x, .alpha = 0.1, .map = MAP_EQ});
    assert_near(get(x, 0, 0), 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_map_follows_c99_on_special_values_in_each_instruction_set),
        cmocka_unit_test(inputs_of_any_layout_are_broadcast_together),
        cmocka_unit_test(large_maps_are_shared_among_threads_whatever_their_shape),
        cmocka_unit_test(a_copy_converts_between_the_types),
        cmocka_unit_test(an_input_may_be_the_output),
        cmocka_unit_test(a_scalar_is_rounded_to_the_type_of_the_output),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
