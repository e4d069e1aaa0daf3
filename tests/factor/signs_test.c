/* Vectors have fixed signs, so every place gives the same ones. Each trial of eigh and svd checks
 * the rule; these make sure that it meets ties. */
#include <math.h>

#include "factor/sweep.h"

/* Vectors whose largest magnitude is reached with both signs. */
static int count_ties(precise vectors) {
    int ties = 0;
    for (int64_t col = 0; col < vectors.cols; col++) {
        long double least = 0, greatest = 0;
        for (int64_t row = 0; row < vectors.rows; row++) {
            least = fminl(least, *precise_at(vectors, row, col));
            greatest = fmaxl(greatest, *precise_at(vectors, row, col));
        }
        ties += least == -greatest;
    }
    return ties;
}

/* Each 2 x 2 block has the eigenvectors (1, 1) and (1, -1). */
static precise block_diagonal(int64_t n) {
    precise a = zeros(n, n);
    for (int64_t i = 0; i < n; i++) {
        *precise_at(a, i, i) = 4 * (i - i % 2);
        *precise_at(a, i, i ^ 1) = i % 4 < 2 ? 1 : -1;
    }
    return a;
}

static void the_first_of_a_tie_is_positive_in_an_eigenvector(void **state) {
    generator random = {1};
    int misses = 0, ties = 0;
    for (int i = 0; i < 8; i++) {
        int64_t n = i < 4 ? 2 : 40;
        trial t = random_trial(&eigh, given(both_dtypes[i % 2], (shape){n, n}), &random);
        pose(&t);
        t.values[2] = block_diagonal(n);
        run(&t, *state);
        judge(&t);
        ties += count_ties(t.values[1]);
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
    /* LAPACK solves these blocks in closed form. cuSOLVER's rounding may break the ties. */
    if (!is_real_gpu(*state)) assert_true(ties > 0);
}

/* The largest entries are three, far apart, and the first has the opposite sign to the others. */
static precise column_with_a_tie(int64_t rows, long double first) {
    precise a = constant(rows, 1, 0x1p-10L);
    a.data[rows / 4] = first;
    a.data[rows / 2] = a.data[rows - 1] = -first;
    return a;
}

static void the_first_of_a_tie_is_positive_in_a_singular_vector(void **state) {
    const place *where = *state;
    generator random = {2};
    int misses = 0, ties = 0;
    for (int i = 0; i < 4; i++) {
        berth_dtype dtype = both_dtypes[i % 2];
        shape size = {i < 2 ? 5 : 5000, 1};
        if (where->limit_bytes) size.rows = oversized_tall(dtype).rows * oversized_tall(dtype).cols;
        trial t = random_trial(&svd, given(dtype, size), &random);
        pose(&t);
        t.values[3] = column_with_a_tie(size.rows, i % 3 ? 1 : -1);
        run(&t, where);
        judge(&t);
        ties += count_ties(t.values[0]);
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
    /* Panels may round the three entries differently. */
    if (!where->limit_bytes) assert_true(ties > 0);
}

static int compare_with_the_cpu(trial on_gpu, const place *gpu, const place *cpu) {
    pose(&on_gpu);
    trial on_cpu = on_gpu;
    run(&on_gpu, gpu);
    run(&on_cpu, cpu);
    for (int i = 0; i < on_gpu.routine->output_count; i++) {
        long double apart = largest_magnitude(minus(on_gpu.values[i], on_cpu.values[i]));
        long double tolerance = 4 * sqrtl(dtype_epsilon(on_gpu.specimen.dtype));
        expect(&on_gpu, apart <= tolerance * largest_magnitude(on_cpu.values[i]),
               "output %d is %.3Lg from the CPU's", i, apart);
    }
    return on_cpu.misses + conclude(&on_gpu);
}

static void a_gpu_gives_the_factors_that_the_cpu_does(void **state) {
    static const shape shapes[] = {{6, 6}, {33, 33}, {400, 8}, {7, 20}};
    const routine *routines[] = {&svd, &qr_thin, &eigh, &lu, &cholesky};
    const place *gpu = *state;
    place cpu = {"cpu", BERTH_FORCE_CPU, 0, make_runtime("BACKEND=none")};
    generator random = {3};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(both_dtypes) * (gpu->limit_bytes ? 1 : COUNT_OF(shapes)); i++) {
        berth_dtype dtype = both_dtypes[i % 2];
        specimen s = benign(dtype, gpu->limit_bytes ? oversized_tall(dtype) : shapes[i / 2]);
        for (size_t j = 0; j < (gpu->limit_bytes ? 2 : COUNT_OF(routines)); j++) {
            if (suits(routines[j], s))
                misses += compare_with_the_cpu(random_trial(routines[j], s, &random), gpu, &cpu);
        }
    }
    assert_ok(berth_runtime_destroy(cpu.runtime));
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_GPU(the_first_of_a_tie_is_positive_in_an_eigenvector),
        ON_CPU_AND_GPU(the_first_of_a_tie_is_positive_in_a_singular_vector),
        BY_PANELS(the_first_of_a_tie_is_positive_in_a_singular_vector),
        ON_GPU(a_gpu_gives_the_factors_that_the_cpu_does),
        BY_PANELS(a_gpu_gives_the_factors_that_the_cpu_does),
    };
    return run_on_backend(tests);
}
