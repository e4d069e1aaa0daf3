/* Shows the GPUs that berth found, then where it runs a small and a large product, and why. */
#include <berth/berth.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/support.h"

enum {
    SMALL_SIZE = 32,
    LARGE_SIZE_ON_GPU = 4096,
    LARGE_SIZE_ON_HOST = 1500, /* a fraction of a second on two cores */
    TIMED_RUNS = 3
};

struct run {
    berth_decision decision;
    double seconds;
};

static double gibibytes(uint64_t bytes) { return (double)bytes / (1 << 30); }

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void print_machine(berth_runtime *runtime) {
    berth_pool *pool = berth_runtime_pool(runtime);
    berth_pool_info machine = {.size = sizeof machine};
    check(berth_pool_describe(pool, &machine));
    int count = berth_pool_context_count(pool);
    if (count == 0) {
        printf("No GPU: %s\nThe CPU does all the work. Threads: %d\n", machine.problem,
               machine.threads);
        return;
    }
    for (int context = 0; context < count; context++) {
        berth_device_info device = {.size = sizeof device};
        check(berth_pool_describe_context(pool, context, &device));
        printf("%s %d: %s, %.1f of %.1f GiB available\n",
               is_simulated(runtime) ? "Simulated GPU" : "GPU", context, device.name,
               gibibytes(device.available_bytes), gibibytes(device.total_bytes));
    }
    printf("Initial budget: %.1f GiB. CPU threads: %d\n",
           gibibytes(berth_pool_initial_budget(pool)), machine.threads);
}

/* C = AB from host memory to host memory. The wraps are new, so no GPU has a copy yet. */
static struct run multiply(berth_runtime *runtime, int64_t n, const double *a_data,
                           const double *b_data, double *c_data) {
    berth_matrix *a = NULL, *b = NULL, *c = NULL;
    check(berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_COL_MAJOR, n, n, a_data, n, &a));
    check(berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_COL_MAJOR, n, n, b_data, n, &b));
    check(berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, n, n, c_data, n, &c));

    struct run run = {.decision.size = sizeof run.decision};
    void *result = NULL;
    double start = now_seconds();
    check(berth_matmul(c, 1.0, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 0.0, BERTH_AUTO));
    check(berth_matrix_acquire(c, BERTH_READ, &result, NULL));
    run.seconds = now_seconds() - start;
    check(berth_matrix_release(c));
    check(berth_matrix_decision(c, &run.decision));

    check(berth_matrix_destroy(c));
    check(berth_matrix_destroy(b));
    check(berth_matrix_destroy(a));
    return run;
}

static void multiply_vector(size_t n, const double *matrix, const double *x, double *y) {
    for (size_t row = 0; row < n; row++) y[row] = 0;
    for (size_t col = 0; col < n; col++) {
        for (size_t row = 0; row < n; row++) y[row] += matrix[col * n + row] * x[col];
    }
}

/* If Cx = A(Bx) for a random x, then C = AB, and plain loops can afford to find out. */
static void check_product(size_t n, const double *a, const double *b, const double *c,
                          uint64_t *seed) {
    double *x = random_array(4 * n, seed), *bx = x + n, *abx = bx + n, *cx = abx + n;
    multiply_vector(n, b, x, bx);
    multiply_vector(n, a, bx, abx);
    multiply_vector(n, c, x, cx);
    for (size_t row = 0; row < n; row++) {
        check_close("an element of Cx", cx[row], abx[row], 1e-12 * fabs(abx[row]));
    }
    free(x);
}

static void print_run(berth_runtime *runtime, int64_t n, const struct run *run) {
    printf("\n%d x %d product, float64, host memory in and out\n  where: ", (int)n, (int)n);
    print_place(runtime, &run->decision);
    printf("\n  why:   %s\n  time:  %.3f ms", run->decision.reason, 1e3 * run->seconds);
    if (run->decision.place == BERTH_PLACE_GPU && is_simulated(runtime)) {
        printf(" in simulation, which says nothing of a real GPU");
    } else {
        printf(", %.1f GFLOP/s", 2e-9 * pow((double)n, 3) / run->seconds);
    }
    printf(" (best of %d after a warm-up; result checked)\n", TIMED_RUNS);
}

static void show_product(berth_runtime *runtime, int64_t n) {
    uint64_t seed = 1;
    size_t count = (size_t)n * (size_t)n;
    double *a = random_array(count, &seed), *b = random_array(count, &seed);
    double *c = random_array(count, &seed);

    multiply(runtime, n, a, b, c); /* the first run pays for threads, buffers and kernel loading */
    struct run best = {.seconds = INFINITY};
    for (int i = 0; i < TIMED_RUNS; i++) {
        for (size_t element = 0; element < count; element++) c[element] = NAN;
        struct run run = multiply(runtime, n, a, b, c);
        check_product((size_t)n, a, b, c, &seed);
        if (run.seconds < best.seconds) best = run;
    }
    print_run(runtime, n, &best);
    free(c);
    free(b);
    free(a);
}

int main(void) {
    berth_runtime *runtime = start_runtime();
    print_machine(runtime);
    int real_gpu =
        berth_pool_context_count(berth_runtime_pool(runtime)) > 0 && !is_simulated(runtime);
    show_product(runtime, SMALL_SIZE);
    show_product(runtime, real_gpu ? LARGE_SIZE_ON_GPU : LARGE_SIZE_ON_HOST);
    check(berth_runtime_destroy(runtime));
    return EXIT_SUCCESS;
}
