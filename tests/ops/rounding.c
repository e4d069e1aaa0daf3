/* Quotients and roots are correctly rounded, and a function's bits do not depend on its neighbours.
 */
#include <math.h>
#include <stdlib.h>

#include "places.h"

enum { COUNT = 1 << 16, CUDA_ROUNDS = 24, LIMIT_BYTES = 1 << 20 };

static const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};

/* Runs of ones and of zeros make the quotients and roots that lie nearest to a tie. */
static double hard_number(generator *random, berth_dtype dtype, int exponents) {
    int bits = dtype == BERTH_F64 ? 52 : 23, shift = (int)random_below(random, bits + 1);
    uint64_t ones = (UINT64_C(1) << bits) - 1, some = random_bits(random) & ones;
    const uint64_t fractions[] = {some, ones, some >> shift, ones ^ some >> shift,
                                  some >> shift << shift};
    double significand =
        1 + ldexp((double)fractions[random_below(random, COUNT_OF(fractions))], -bits);
    int exponent = (int)random_below(random, 2 * exponents + 1) - exponents;
    return round_to_dtype(dtype, ldexp(significand, exponent));
}

/* Most rounds keep to the sizes that take a GPU's straight way; the others cover the whole range.
 */
static double *hard_numbers(generator *random, berth_dtype dtype, int round) {
    int widest = dtype == BERTH_F64 ? 1074 : 149;
    double *values = allocate_zeroed(COUNT, sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = hard_number(random, dtype, round % 3 == 2 ? widest : widest * 2 / 5);
    return values;
}

static berth_matrix *column_of(const place *where, berth_dtype dtype, const double *values) {
    return make_matrix(where->runtime, dtype, BERTH_COL_MAJOR, COUNT, 1, values);
}

/* Float64 has more than twice float32's digits, so rounding twice gives the same. */
static void quotients_and_roots_are_correctly_rounded(void **state) {
    const place *where = *state;
    generator random = {7};
    for (int round = 0; round < 2 * (backend_is("cuda") ? CUDA_ROUNDS : 3); round++) {
        berth_dtype dtype = dtypes[round % 2];
        double *a = hard_numbers(&random, dtype, round), *b = hard_numbers(&random, dtype, round);
        berth_matrix *top = column_of(where, dtype, a), *bottom = column_of(where, dtype, b);
        assert_ok(berth_binary(top, top, BERTH_DIV, bottom, where->flags));
        assert_ok(berth_unary(bottom, BERTH_SQRT, bottom, where->flags));
        for (int i = 0; i < COUNT; i++) {
            a[i] = round_to_dtype(dtype, a[i] / b[i]);
            b[i] = round_to_dtype(dtype, sqrt(b[i]));
        }
        assert_matrix(top, a, 0);
        assert_matrix(bottom, b, 0);
        destroy_matrices(top, bottom);
        free(a);
        free(b);
    }
}

static double *function_of(const place *where, berth_function function, berth_dtype dtype,
                           const double *values) {
    berth_matrix *column = column_of(where, dtype, values);
    assert_ok(berth_unary(column, function, column, where->flags));
    double *results = read_matrix(column);
    destroy_matrices(column);
    return results;
}

static void special_neighbours_change_no_bit_of_a_function(void **state) {
    const place *where = *state;
    const double specials[] = {0, -1, NAN, INFINITY, -INFINITY, 1e-320, 745, -745};
    generator random = {8};
    double *values = allocate_zeroed(COUNT, sizeof *values);
    for (int v = 0; v < 4; v++) {
        berth_function function = v / 2 ? BERTH_EXP : BERTH_LOG;
        for (int i = 0; i < COUNT; i++) values[i] = random_between(&random, 0.01, 80);
        double *plain = function_of(where, function, dtypes[v % 2], values);
        for (int i = 0; i < COUNT; i += 3) values[i] = specials[i % COUNT_OF(specials)];
        double *mixed = function_of(where, function, dtypes[v % 2], values);
        for (int i = 0; i < COUNT; i++)
            if (i % 3) assert_close(mixed[i], plain[i], 0);
        free(plain);
        free(mixed);
    }
    free(values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotients_and_roots_are_correctly_rounded),
        cmocka_unit_test(special_neighbours_change_no_bit_of_a_function)};
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
