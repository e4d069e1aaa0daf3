/* The streams of random numbers. */
#include "data/exact.h"

enum { SEED = 2027, ROWS = 701, COLS = 101, COUNT = ROWS * COLS, SMALL_LIMIT_BYTES = 192 << 10 };

/* For free(). */
static double *drawn(berth_runtime *runtime, berth_flags flags, kind of,
                     berth_distribution distribution, uint64_t seed, int64_t rows, int64_t cols) {
    berth_matrix *out = exact_matrix(runtime, of, rows, cols, NULL);
    assert_ok(berth_random(out, distribution, seed, 0, flags));
    double *values = read_matrix(out);
    destroy_matrices(out);
    return values;
}

/* The words that Philox4x32-10 is known to give for a key and a counter of zeros. */
static void the_first_numbers_of_seed_zero_are_those_of_philox(void **state) {
    const place *where = *state;
    static const uint32_t words[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    double *values = drawn(where->runtime, where->flags, kind_at(0), BERTH_UNIFORM, 0, 2, 1);
    for (size_t i = 0; i < 2; i++)
        assert_close(values[i], (words[2 * i] >> 5) * 0x1p-27 + (words[2 * i + 1] >> 6) * 0x1p-53,
                     0);
    free(values);
}

static void one_seed_gives_the_same_numbers_in_any_place_shape_and_layout(void **state) {
    const place *where = *state;
    berth_runtime *cpu = make_runtime("BACKEND=none THREADS=1");
    for (int i = 0; i < 2 * REAL_KINDS; i++) {
        kind of = kind_at(i / 2);
        berth_distribution distribution = BERTH_UNIFORM + i % 2;
        double *stream = drawn(cpu, BERTH_AUTO, of, distribution, SEED, COUNT, 1);
        berth_matrix *out = exact_matrix(where->runtime, of, ROWS, COLS, NULL);
        assert_ok(berth_random(out, distribution, SEED, 0, where->flags));
        double epsilons = distribution == BERTH_NORMAL ? NORMAL_EPSILONS : 0;
        assert_matrix(out, stream, epsilons * dtype_epsilon(of.dtype));
        destroy_matrices(out);
        free(stream);
    }
    if (where->limit_bytes) assert_true(read_counter(where->runtime, "ops_split") > 0);
    assert_ok(berth_runtime_destroy(cpu));
}

/* The parts begin at every place in a block of the generator. */
static void first_continues_a_stream(void **state) {
    static const int64_t starts[] = {0, 1, 2, 3, 4, 9, 30, 31, 200};
    enum { WIDTH = 7, HEIGHT = 200 };
    const place *where = *state;
    for (int i = 0; i < 2 * REAL_KINDS; i++) {
        kind of = kind_at(i / 2);
        berth_distribution distribution = BERTH_UNIFORM + i % 2;
        double *stream = drawn(where->runtime, where->flags, of, distribution, SEED, HEIGHT, WIDTH);
        berth_matrix *out = exact_matrix(where->runtime, of, HEIGHT, WIDTH, NULL), *part = NULL;
        for (size_t n = 0; n + 1 < COUNT_OF(starts); n++) {
            assert_ok(
                berth_matrix_view(out, starts[n], 0, starts[n + 1] - starts[n], WIDTH, &part));
            assert_ok(
                berth_random(part, distribution, SEED, (uint64_t)starts[n] * WIDTH, where->flags));
            destroy_matrices(part);
        }
        assert_matrix(out, stream, 0);
        destroy_matrices(out);
        free(stream);
    }
}

static int64_t sample_size(void) { return backend_is("cuda") ? 2000000 : COUNT; }

static double *sample(const place *where, berth_dtype dtype, berth_distribution distribution,
                      uint64_t seed) {
    return drawn(where->runtime, where->flags, (kind){dtype, BERTH_COL_MAJOR}, distribution, seed,
                 sample_size(), 1);
}

/* The mean of each power is within five standard errors of its moment. */
static void assert_moments(const double *values, const double moments[9]) {
    double sums[5] = {0}, count = (double)sample_size();
    for (int64_t i = 0; i < sample_size(); i++) {
        double power = 1;
        for (size_t n = 1; n <= 4; n++) sums[n] += power *= values[i];
    }
    for (size_t n = 1; n <= 4; n++) {
        double variance = moments[2 * n] - moments[n] * moments[n];
        assert_close(sums[n] / count, moments[n], 5 * sqrt(variance / count));
    }
}

static void assert_share_between(const double *values, double low, double high, double share) {
    double inside = 0, count = (double)sample_size();
    for (int64_t i = 0; i < sample_size(); i++) inside += values[i] >= low && values[i] < high;
    assert_close(inside / count, share, 5 * sqrt(share * (1 - share) / count));
}

/* `a` has mean 0 and variance 1; `b` has the given ones. */
static void assert_uncorrelated(const double *a, const double *b, double mean, double variance) {
    double sum = 0, count = (double)sample_size() - 4;
    for (int64_t i = 0; i < sample_size() - 4; i++) sum += a[i] * (b[i] - mean);
    assert_close(sum / count, 0, 5 * sqrt(variance / count));
}

static void the_streams_have_their_distributions_and_are_independent(void **state) {
    static const double of_uniform[] = {1,      1. / 2, 1. / 3, 1. / 4, 1. / 5,
                                        1. / 6, 1. / 7, 1. / 8, 1. / 9};
    static const double of_normal[] = {1, 0, 1, 0, 3, 0, 15, 0, 105};
    for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++) {
        double *uniform = sample(*state, dtype, BERTH_UNIFORM, SEED);
        double *normal = sample(*state, dtype, BERTH_NORMAL, SEED);
        double *other = sample(*state, dtype, BERTH_NORMAL,
                               SEED + (dtype == BERTH_F64 ? 1 : UINT64_C(1) << 32));
        assert_moments(uniform, of_uniform);
        assert_share_between(uniform, 0, 1, 1);
        assert_moments(normal, of_normal);
        for (int edge = -3; edge <= 3; edge++)
            assert_share_between(normal, edge, INFINITY, erfc(edge / sqrt(2)) / 2);
        for (int lag = 1; lag <= 4; lag++) assert_uncorrelated(normal, normal + lag, 0, 1);
        assert_uncorrelated(normal, other, 0, 1);
        assert_uncorrelated(normal, uniform, 0.5, 1. / 12);
        free(uniform), free(normal), free(other);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_numbers_of_seed_zero_are_those_of_philox),
        cmocka_unit_test(one_seed_gives_the_same_numbers_in_any_place_shape_and_layout),
        cmocka_unit_test(first_continues_a_stream),
        cmocka_unit_test(the_streams_have_their_distributions_and_are_independent),
    };
    return run_in_every_place(tests, COUNT_OF(tests), SMALL_LIMIT_BYTES);
}
