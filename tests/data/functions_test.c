/* The accuracy and the special values of the element-wise functions and operators. */
#include <float.h>

#include "data/exact.h"

/* Special, or where a formula is likely to change or to overflow. Each is tried with both signs. */
static const long double landmarks[] = {0,
                                        INFINITY,
                                        NAN,
                                        DBL_TRUE_MIN,
                                        DBL_MIN,
                                        DBL_MAX,
                                        FLT_TRUE_MIN,
                                        FLT_MIN,
                                        FLT_MAX,
                                        1e-20L,
                                        0.5L,
                                        1,
                                        1.5L,
                                        2,
                                        2.5L,
                                        3,
                                        M_PI_2l,
                                        M_PIl,
                                        20,
                                        88.7L,
                                        89,
                                        709.7L,
                                        710,
                                        1e22L,
                                        0x1p23L - 0.5L,
                                        0x1p23L + 1,
                                        0x1p31L + 0.5L,
                                        0x1p52L - 0.5L,
                                        0x1p52L + 1,
                                        0x1p63L,
                                        0x1p63L - 1024,
                                        0.5L - 0x1p-54L,
                                        0.5L - 0x1p-25L};

enum { LANDMARKS = 2 * COUNT_OF(landmarks) };

static long double landmark(berth_dtype dtype, int64_t index) {
    return converted_to(dtype, index % 2 ? -landmarks[index / 2] : landmarks[index / 2]);
}

static int64_t argument_count(void) { return backend_is("cuda") ? 40000 : 1500; }

/* Moderate, of any size, or near a zero or a pole. */
static long double draw_argument(generator *random, berth_dtype dtype) {
    static const double centres[] = {-1, 1, 2, M_PI, -M_PI_2, 100 * M_PI};
    int widest = dtype == BERTH_F64 ? 1000 : 126;
    double x = random_between(random, -1, 1);
    switch (random_below(random, 5)) {
    case 0:
        return ldexp(x, (int)random_below(random, 2 * widest + 1) - widest);
    case 1:
        return ldexp(x, (int)random_below(random, 50) - 25);
    case 2:
        return centres[random_below(random, COUNT_OF(centres))] +
               ldexp(x, -(int)random_below(random, 24));
    default:
        return 12 * x;
    }
}

/* The landmarks, then random ones. For free(). */
static long double *draw_arguments(berth_dtype dtype, uint64_t seed) {
    generator random = {seed};
    long double *values = new_values(argument_count());
    for (int64_t i = 0; i < argument_count(); i++)
        values[i] =
            i < LANDMARKS ? landmark(dtype, i) : converted_to(dtype, draw_argument(&random, dtype));
    return values;
}

static berth_matrix *column_of(const place *where, berth_dtype dtype, int64_t count,
                               const long double *values) {
    return exact_matrix(where->runtime, (kind){dtype, BERTH_COL_MAJOR}, count, 1, values);
}

/* For free(). */
static long double *applied(const place *where, berth_function function, berth_dtype dtype,
                            int64_t count, const long double *values) {
    berth_matrix *column = column_of(where, dtype, count, values);
    assert_ok(berth_unary(column, function, column, where->flags));
    long double *results = read_exactly(column);
    destroy_matrices(column);
    return results;
}

/* C99 gives an exact zero its sign. */
static bool is_accurate(berth_function function, berth_dtype dtype, long double x,
                        long double found) {
    long double precise = precise_function(function, x);
    if (precise == 0 && function != BERTH_SIGN && function != BERTH_LGAMMA)
        return is_identical(found, precise);
    return is_close(found, converted_to(dtype, precise), function_tolerance(function, dtype, x));
}

static void each_function_is_within_its_bound_and_keeps_the_special_values(void **state) {
    int faults = 0;
    for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++) {
        for (berth_function function = BERTH_NEG; function <= BERTH_NOT; function++) {
            long double *x = draw_arguments(dtype, function);
            long double *found = applied(*state, function, dtype, argument_count(), x);
            for (int64_t i = 0, shown = 0; i < argument_count() && shown < 3; i++) {
                if (is_accurate(function, dtype, x[i], found[i])) continue;
                print_error("function %d of the %s %.17Lg is %.17Lg, not %.17Lg\n", (int)function,
                            dtype_name(dtype), x[i], found[i], precise_function(function, x[i]));
                shown++, faults++;
            }
            free(x), free(found);
        }
    }
    assert_int_equal(faults, 0);
}

static void special_neighbours_change_no_bit_of_a_function(void **state) {
    enum { COUNT = 600 };
    generator random = {1};
    for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++) {
        for (berth_function function = BERTH_LOG1P; function <= BERTH_LGAMMA; function++) {
            long double x[COUNT];
            for (int i = 0; i < COUNT; i++) x[i] = random_between(&random, -0.9, 9);
            long double *plain = applied(*state, function, dtype, COUNT, x);
            for (int i = 0; i < COUNT; i += 3) x[i] = landmark(dtype, i / 3 % LANDMARKS);
            long double *mixed = applied(*state, function, dtype, COUNT, x);
            for (int i = 0; i < COUNT; i++)
                if (i % 3) assert_close(mixed[i], plain[i], 0);
            free(plain), free(mixed);
        }
    }
}

/* Each row is a, b and the result. */
static void check_table(const place *where, berth_dtype dtype, berth_operator op,
                        const long double (*table)[3], int64_t count) {
    berth_matrix *rows =
        exact_matrix(where->runtime, (kind){dtype, BERTH_ROW_MAJOR}, count, 3, table[0]);
    berth_matrix *a = NULL, *b = NULL, *out = column_of(where, dtype, count, NULL);
    assert_ok(berth_matrix_view(rows, 0, 0, count, 1, &a));
    assert_ok(berth_matrix_view(rows, 0, 1, count, 1, &b));
    assert_ok(berth_binary(out, a, op, b, where->flags));
    long double *found = read_exactly(out);
    for (int64_t i = 0; i < count; i++) assert_close(found[i], table[i][2], 0);
    destroy_matrices(rows, a, b, out);
    free(found);
}

static void a_remainder_has_the_sign_of_its_divisor(void **state) {
    static const long double reals[][3] = {{7, 3, 1},          {-7, 3, 2},
                                           {7, -3, -2},        {-7, -3, -1},
                                           {5.5L, 0.25L, 0},   {-0.25L, 2, 1.75L},
                                           {0x1p100L, 3, 1},   {-0x1p100L, 7, 5},
                                           {1, 0, NAN},        {0, 0, NAN},
                                           {INFINITY, 2, NAN}, {2, NAN, NAN},
                                           {2, INFINITY, 2},   {-2, INFINITY, INFINITY}};
    static const long double integers[][3] = {{7, 3, 1},
                                              {-7, 3, 2},
                                              {7, -3, -2},
                                              {-7, -3, -1},
                                              {7, 0, 0},
                                              {INT64_MIN, -1, 0},
                                              {INT64_MAX, 10, 7},
                                              {INT64_MIN, INT64_MAX, INT64_MAX - 1},
                                              {1, INT64_MIN, INT64_MIN + 1}};
    check_table(*state, BERTH_F64, BERTH_MOD, reals, COUNT_OF(reals));
    check_table(*state, BERTH_F32, BERTH_MOD, reals, COUNT_OF(reals));
    check_table(*state, BERTH_I64, BERTH_MOD, integers, COUNT_OF(integers));
}

static void remainders_and_logic_are_right_for_every_pair_of_landmarks(void **state) {
    const place *where = *state;
    for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++) {
        long double *x = draw_arguments(dtype, 0);
        kind of = {dtype, BERTH_COL_MAJOR};
        berth_matrix *a = exact_matrix(where->runtime, of, LANDMARKS, 1, x);
        berth_matrix *b = exact_matrix(where->runtime, of, 1, LANDMARKS, x);
        berth_matrix *out = exact_matrix(where->runtime, of, LANDMARKS, LANDMARKS, NULL);
        for (berth_operator op = BERTH_MOD; op <= BERTH_OR; op++) {
            assert_ok(berth_binary(out, a, op, b, where->flags));
            long double *found = read_exactly(out);
            for (int i = 0; i < LANDMARKS * LANDMARKS; i++) {
                long double right =
                    converted_to(dtype, precise_operator(op, x[i / LANDMARKS], x[i % LANDMARKS]));
                assert_close(found[i], right, dtype_epsilon(dtype) * fabsl(right));
            }
            free(found);
        }
        destroy_matrices(a, b, out);
        free(x);
    }
}

static void check_conversion(const place *where, berth_dtype to, berth_dtype from,
                             const long double *values, const long double *expected,
                             int64_t count) {
    berth_matrix *a = column_of(where, from, count, values),
                 *out = column_of(where, to, count, NULL);
    assert_ok(berth_unary(out, BERTH_COPY, a, where->flags));
    assert_exactly(out, expected);
    destroy_matrices(a, out);
}

/* The last integer would round the other way if it went through float64. */
static void a_copy_truncates_to_int64_and_rounds_once_from_it(void **state) {
    static const long double reals[] = {2.75L,   -2.75L, -0.5L,    0x1p62L,  -0x1p63L,
                                        0x1p63L, NAN,    INFINITY, -INFINITY};
    static const long double truncated[] = {2,         -2,        0,         0x1p62L,  INT64_MIN,
                                            INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN};
    static const long double integers[] = {-3, INT64_MAX, 0x1p53L + 1, 0x1p60L + 0x1p36L + 1};
    check_conversion(*state, BERTH_I64, BERTH_F64, reals, truncated, COUNT_OF(reals));
    check_conversion(*state, BERTH_I64, BERTH_F32, reals, truncated, COUNT_OF(reals));
    check_conversion(*state, BERTH_F64, BERTH_I64, integers,
                     (long double[]){-3, 0x1p63L, 0x1p53L, 0x1p60L + 0x1p36L}, COUNT_OF(integers));
    check_conversion(*state, BERTH_F32, BERTH_I64, integers,
                     (long double[]){-3, 0x1p63L, 0x1p53L, 0x1p60L + 0x1p37L}, COUNT_OF(integers));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_is_within_its_bound_and_keeps_the_special_values),
        cmocka_unit_test(special_neighbours_change_no_bit_of_a_function),
        cmocka_unit_test(a_remainder_has_the_sign_of_its_divisor),
        cmocka_unit_test(remainders_and_logic_are_right_for_every_pair_of_landmarks),
        cmocka_unit_test(a_copy_truncates_to_int64_and_rounds_once_from_it),
    };
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
