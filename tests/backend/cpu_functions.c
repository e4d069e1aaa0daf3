/* The values that the CPU's steps give, in each instruction set: special, exact and rounded ones.
 */
#include <float.h>

#include "backend/cpu/loops.h"
#include "cpu_fixture.h"

enum { MAX_ULP = 4, VARIANTS = 6 /* two types in three instruction sets */ };

static const double specials[] = {0,      -0.0,  1,      -1,       2,         -2,   3,   -3,
                                  0.5,    -0.75, 7.25,   -100,     100,       -730, 730, 1e-40,
                                  1e-310, 1e38,  -1e308, INFINITY, -INFINITY, NAN,  -NAN};

static block column(int variant, int64_t count) {
    return random_block(dtypes[variant & 1], count, 1, false, 0);
}

/* An operand of one element repeats. */
static void run_loop(int variant, block out, map_kind map, block a, block b) {
    const step_loops *sets[] = {best_steps(out.dtype),
                                &loops_of_type(best_loops(), out.dtype)->steps,
                                &loops_of_type(&portable_loops, out.dtype)->steps};
    sets[variant % VARIANTS / 2]->step(&(expression_step){map, .scalar = -0.5}, out.rows, out.data,
                                       &(operand){a.data, a.rows == 1},
                                       &(operand){b.data, b.rows == 1}, out.data);
}

static long double rounded(long double x, berth_dtype dtype) {
    return dtype == BERTH_F64 ? (double)x : (float)x;
}

static long double ulp(long double x, berth_dtype dtype) {
    long double least_normal = dtype == BERTH_F64 ? DBL_MIN : FLT_MIN;
    return ldexpl(epsilon(dtype), ilogbl(fmaxl(fabsl(x), least_normal)));
}

static void assert_within_ulp(block out, map_kind map, block a, block b, int allowed) {
    for (int64_t i = 0; i < out.rows; i++) {
        long double wanted = plain_step(map, get(a, i, 0), get(b, i, 0), -0.5);
        long double near = rounded(wanted, out.dtype), got = get(out, i, 0);
        bool is_special = wanted == 0 || !isfinite(near);
        assert_near(got, is_special ? near : wanted,
                    is_special ? 0 : allowed * ulp(near, out.dtype));
        if (wanted == 0 && map != MAP_MINIMUM && map != MAP_MAXIMUM)
            assert_int_equal(!signbit(got), !signbit(wanted));
    }
}

/* Every pair of special values. */
static void make_pairs(int variant, block *a, block *b) {
    const int64_t count = COUNT_OF(specials);
    *a = column(variant, count * count);
    *b = column(variant, count * count);
    for (int64_t i = 0; i < a->rows; i++) {
        set(*a, i, 0, specials[i % count]);
        set(*b, i, 0, specials[i / count]);
    }
}

static void every_map_follows_c99_on_special_values(void **unused) {
    (void)unused;
    for (int v = 0; v < VARIANTS * MAP_COUNT; v++) {
        map_kind map = (map_kind)(v / VARIANTS);
        if (map > MAP_ADD_SCALED) continue;
        block a, b;
        make_pairs(v, &a, &b);
        block out = copy_of(a);
        run_loop(v, out, map, a, b);
        assert_within_ulp(out, map, a, b, MAX_ULP);
        release_blocks();
    }
}

static void an_element_has_the_same_bits_alone_repeated_and_among_others(void **unused) {
    (void)unused;
    for (int v = 0; v < VARIANTS * MAP_COUNT; v++) {
        map_kind map = (map_kind)(v / VARIANTS);
        block a, b;
        make_pairs(v, &a, &b);
        block together = copy_of(a), apart = copy_of(a);
        run_loop(v, together, map, a, b);
        for (int64_t i = 0; i < a.rows; i++)
            run_loop(v, block_part(apart, i, 0, 1, 1), map, block_part(a, i, 0, 1, 1),
                     block_part(b, i, 0, 1, 1));
        assert_same_bits(together, apart);
        for (int64_t i = 0, count = COUNT_OF(specials); i < a.rows; i += count)
            run_loop(v, block_part(apart, i, 0, count, 1), map, block_part(a, i, 0, count, 1),
                     block_part(b, i, 0, 1, 1));
        assert_same_bits(together, apart);
        release_blocks();
    }
}

static void exp_log_and_pow_are_within_four_ulp_over_their_whole_range(void **unused) {
    (void)unused;
    for (int v = 0; v < VARIANTS; v++) {
        block x = column(v, 20000), base = column(v, x.rows), exponent = copy_of(x),
              out = copy_of(x);
        for (int64_t i = 0; i < x.rows; i++) {
            long double range = i % 2 ? 1 : x.dtype == BERTH_F64 ? 750 : 105;
            set(x, i, 0, range * get(x, i, 0));
            set(base, i, 0, expl(range * get(base, i, 0)));
            set(exponent, i, 0, get(x, i - i % 4 / 3, 0) / logl(get(base, i, 0)));
            if (i % 5 > 0) continue;
            set(base, i, 0, -get(base, i, 0));
            set(exponent, i, 0, roundl(get(exponent, i, 0)));
        }
        run_loop(v, out, MAP_EXP, x, x);
        assert_within_ulp(out, MAP_EXP, x, x, MAX_ULP);
        run_loop(v, out, MAP_LOG, base, base);
        assert_within_ulp(out, MAP_LOG, base, base, MAX_ULP);
        run_loop(v, out, MAP_POW, base, exponent);
        assert_within_ulp(out, MAP_POW, base, exponent, MAX_ULP);
        release_blocks();
    }
}

static void assert_exact_powers(int variant, block bases, block exponents) {
    block out = copy_of(bases);
    run_loop(variant, out, MAP_POW, bases, exponents);
    for (int64_t i = 0; i < out.rows; i++) {
        long double wanted = powl(get(bases, i, 0), get(exponents, i, 0));
        if (wanted == rounded(wanted, out.dtype)) assert_near(get(out, i, 0), wanted, 0);
    }
    release_blocks();
}

static void a_power_that_the_type_can_hold_is_exact(void **unused) {
    (void)unused;
    enum { COUNT = 2200 };
    const double bases[] = {2, -2, 0.5, 3, -3, 4, 9, 10, 1.5, 81, 625, 0x3p40, 0x1p-20};
    for (int v = 0; v < VARIANTS * COUNT_OF(bases); v++) {
        block a = column(v, COUNT), b = column(v, COUNT);
        fill(a, bases[v / VARIANTS]);
        for (int i = 0; i < COUNT; i++)
            set(b, i, 0, (i - COUNT / 2.0) / (v < 3 * VARIANTS ? 1 : 4));
        assert_exact_powers(v, a, b);
    }
    for (int v = 0; v < VARIANTS; v++) {
        block a = column(v, COUNT), b = column(v, COUNT);
        for (int i = 0; i < COUNT; i++) set(a, i, 0, ldexpl(get(a, i, 0), i - COUNT / 2));
        fill(b, 1);
        assert_exact_powers(v, a, b);
    }
}

static void a_square_is_a_product_and_a_quotient_is_not(void **unused) {
    (void)unused;
    const double divisors[] = {2, -0.25, 1.5, 0x1p99, 0x1p-140, 0x1p-1070};
    for (int v = 0; v < VARIANTS * COUNT_OF(divisors); v++) {
        block a = column(v, 1001), b = copy_of(a), wanted = copy_of(a), got = copy_of(a);
        for (int i = 0; i < a.rows; i++) set(a, i, 0, ldexpl(get(a, i, 0), i % 2 ? 0 : -i));
        fill(b, 2);
        run_loop(v, wanted, MAP_MUL, a, a);
        run_loop(v, got, MAP_POW, a, b);
        assert_same_bits(got, wanted);
        fill(b, divisors[v / VARIANTS]);
        run_loop(v, wanted, MAP_DIV, a, b);
        run_loop(v, got, MAP_DIV, a, block_part(b, 0, 0, 1, 1));
        assert_same_bits(got, wanted);
        release_blocks();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_map_follows_c99_on_special_values),
        cmocka_unit_test(an_element_has_the_same_bits_alone_repeated_and_among_others),
        cmocka_unit_test(exp_log_and_pow_are_within_four_ulp_over_their_whole_range),
        cmocka_unit_test(a_power_that_the_type_can_hold_is_exact),
        cmocka_unit_test(a_square_is_a_product_and_a_quotient_is_not),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
