/* What the example programs share: starting up, stopping on an error, and seeded numbers. */
#include "common/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void check(berth_status status) {
    if (status != BERTH_OK) {
        fprintf(stderr, "%s: %s\n", berth_status_name(status), berth_last_error());
        exit(EXIT_FAILURE);
    }
}

void check_close(const char *what, double actual, double expected, double tolerance) {
    if (!(fabs(actual - expected) <= tolerance)) {
        fprintf(stderr, "%s is %.17g, but should be %.17g\n", what, actual, expected);
        exit(EXIT_FAILURE);
    }
}

static berth_pool_info describe_pool(berth_runtime *runtime) {
    berth_pool_info pool = {.size = sizeof pool};
    check(berth_pool_describe(berth_runtime_pool(runtime), &pool));
    return pool;
}

void require_gpu(berth_runtime *runtime) {
    if (berth_pool_context_count(berth_runtime_pool(runtime)) > 0) return;
    berth_pool_info pool = describe_pool(runtime);
    fprintf(stderr, "This run needs a GPU (%s). BERTH_BACKEND=sim simulates one.\n", pool.problem);
    check(berth_runtime_destroy(runtime));
    exit(EXIT_SKIPPED);
}

berth_runtime *start_runtime(void) {
    berth_runtime *runtime = NULL;
    check(berth_runtime_create(NULL, &runtime));
    const char *backend = getenv("BERTH_BACKEND");
    if (backend && strcasecmp(backend, "cuda") == 0) require_gpu(runtime);
    return runtime;
}

int is_simulated(berth_runtime *runtime) {
    berth_pool_info pool = describe_pool(runtime);
    return strcmp(pool.backend, "sim") == 0;
}

void print_place(berth_runtime *runtime, const berth_decision *decision) {
    if (decision->place == BERTH_PLACE_CPU) {
        printf("the CPU");
        return;
    }
    int several = (decision->contexts & (decision->contexts - 1)) != 0;
    printf("%sGPU%s", is_simulated(runtime) ? "simulated " : "", several ? "s" : "");
    const char *separator = " ";
    for (int context = 0; context < 64; context++) {
        if (decision->contexts >> context & 1) {
            printf("%s%d", separator, context);
            separator = ", ";
        }
    }
}

/* Knuth's 64-bit linear congruential generator, of which only the high bits are good. */
double random_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(*state >> 12) + 0.5) * 0x1p-52;
}

double *random_array(size_t count, uint64_t *state) {
    double *numbers = calloc(count, sizeof *numbers);
    if (!numbers) {
        fprintf(stderr, "no memory for %zu numbers\n", count);
        exit(EXIT_FAILURE);
    }
    for (size_t i = 0; i < count; i++) numbers[i] = random_uniform(state);
    return numbers;
}
