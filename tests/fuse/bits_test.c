/* In one place and unsplit, fusion changes no bit. TEST_ROUNDS multiplies the seeds. */
#include "fuse/program/program.h"

static berth_runtime *runtime_with(const char *fuse) {
    return make_runtime("FUSE=%s %s", fuse, one_place());
}

/* Each program comes from `draw`, with the next seed. */
static void compare_drawn(program *(*draw)(recipe), recipe wanted, int count) {
    berth_runtime *off = runtime_with("off");
    berth_runtime *fusing[] = {runtime_with("interpret"), runtime_with("auto")};
    manner how = {.starts_on_gpu = !backend_is("none")};
    for (int i = 0; i < scaled(count + SEED_DIVISOR - 1) / SEED_DIVISOR; i++, wanted.seed++) {
        program *drawn = draw(wanted);
        results *expected = run_checked(off, drawn, how);
        for (size_t n = 0; n < COUNT_OF(fusing); n++) {
            how.starts_blocked = !how.starts_on_gpu && n == 0;
            assert_same_results(drawn, run_program_in(fusing[n], drawn, how), expected);
        }
        free_results(expected);
        free(drawn);
    }
    assert_int_equal(settled_counter(off, "ops_fused"), 0);
    assert_int_equal(settled_counter(fusing[0], "kernels_compiled"), 0);
    for (size_t n = 0; n < COUNT_OF(fusing); n++) {
        assert_true(settled_counter(fusing[n], "ops_fused") > 0);
        assert_int_equal(settled_counter(fusing[n], "ops_split"), 0);
        assert_int_equal(settled_counter(fusing[n], "ops_failed"), 0);
        assert_ok(berth_runtime_destroy(fusing[n]));
    }
    assert_ok(berth_runtime_destroy(off));
}

static void compare_programs(recipe wanted, int count) {
    compare_drawn(draw_program, wanted, count);
}

static int by_backend(int on_host, int on_cuda) { return backend_is("cuda") ? on_cuda : on_host; }

static void fusion_changes_no_bit_of_short_programs_on_small_shapes(void **state) {
    (void)state;
    compare_programs((recipe){1000000, 1, 1500, .most_calls = 14}, by_backend(500, 1000));
}

static void fusion_changes_no_bit_of_programs_too_long_for_one_pass(void **state) {
    (void)state;
    compare_programs((recipe){2000000, 30, 3000, .most_calls = 140}, by_backend(40, 60));
}

static void fusion_changes_no_bit_on_middling_shapes(void **state) {
    (void)state;
    compare_programs((recipe){3000000, 3000, 70000, .most_calls = 14}, by_backend(50, 150));
}

static void fusion_changes_no_bit_on_large_shapes(void **state) {
    (void)state;
    compare_programs((recipe){4000000, 100000, 400000, .most_calls = 6}, by_backend(5, 30));
    if (backend_is("cuda"))
        compare_programs((recipe){5000000, 1000000, 3600000, .most_calls = 5}, 5);
}

static program *draw_next_tour(recipe wanted) {
    static const int64_t shapes[][2] = {{33, 70}, {1300, 3}, {2, 5001}, {1000, 257}};
    const int64_t *shape = shapes[wanted.seed / TOUR_COUNT % COUNT_OF(shapes)];
    return draw_tour((int)(wanted.seed % TOUR_COUNT), shape[0], shape[1]);
}

static void fusion_changes_no_bit_of_any_function_or_generator(void **state) {
    (void)state;
    compare_drawn(draw_next_tour, (recipe){0}, TOUR_COUNT * by_backend(1, 4));
}

static void fused_products_of_whole_numbers_are_exact(void **state) {
    (void)state;
    compare_programs((recipe){7000000, 4, 3000, .most_calls = 24, .is_exact = true}, 600);
    compare_programs((recipe){8000000, 3000, 100000, .most_calls = 16, .is_exact = true},
                     by_backend(20, 100));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fusion_changes_no_bit_of_short_programs_on_small_shapes),
        cmocka_unit_test(fusion_changes_no_bit_of_programs_too_long_for_one_pass),
        cmocka_unit_test(fusion_changes_no_bit_on_middling_shapes),
        cmocka_unit_test(fusion_changes_no_bit_on_large_shapes),
        cmocka_unit_test(fusion_changes_no_bit_of_any_function_or_generator),
        cmocka_unit_test(fused_products_of_whole_numbers_are_exact),
    };
    return run_on_backend(tests);
}
