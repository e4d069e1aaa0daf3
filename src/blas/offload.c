#include "blas/offload.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "blas/host.h"
#include "blas/route.h"

/* A guess at one thread's rate of delivering a result, with the page faults of its scratch. */
#define DELIVERY_BYTES_A_SECOND 3e9

static berth_runtime *runtime; /* lives until the process ends */

static void warn_once(void) {
    static atomic_bool warned;
    if (!route_settings()->quiet && !atomic_exchange(&warned, true))
        fprintf(stderr, "berth-blas: a call runs on the CPU instead: %s\n", berth_last_error());
}

/* Unless the user names one, berth gets the host's BLAS, which saves loading a second. */
static void create_runtime(void) {
    berth_config *config = route_settings()->config;
    char named[2];
    if (berth_config_get(config, "BLAS_LIBRARY", named, sizeof named) == BERTH_OK && !*named) {
        berth_config_set(config, "BLAS_LIBRARY", host_library());
        if (berth_runtime_create(config, &runtime) == BERTH_OK) return;
        berth_config_set(config, "BLAS_LIBRARY", "");
    }
    if (berth_runtime_create(config, &runtime) != BERTH_OK) warn_once();
}

static bool is_open(const offload *self) { return self->outcome == ROUTE_OPEN; }

static bool succeeds(offload *self, berth_status status) {
    if (status == BERTH_OK) return true;
    warn_once();
    self->outcome = ROUTE_FAILED;
    return false;
}

void offload_begin(offload *self) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *self = (offload){.outcome = ROUTE_OPEN};
    feholdexcept(&self->callers_environment);
    pthread_once(&once, create_runtime);
    if (!runtime)
        self->outcome = ROUTE_FAILED;
    else if (berth_pool_context_count(berth_runtime_pool(runtime)) == 0)
        self->outcome = ROUTE_NO_GPU;
}

static berth_matrix **next_matrix(offload *self) { return &self->matrices[self->matrix_count++]; }

void offload_input(offload *self, array source) {
    if (!is_open(self)) return;
    succeeds(self, berth_matrix_wrap_const(runtime, source.dtype, BERTH_COL_MAJOR, source.rows,
                                           source.cols, source.data, source.ld, next_matrix(self)));
}

void offload_output(offload *self, array target) {
    if (!is_open(self)) return;
    berth_matrix **added = next_matrix(self);
    if (!succeeds(self, berth_matrix_wrap(runtime, target.dtype, BERTH_COL_MAJOR, target.rows,
                                          target.cols, (void *)target.data, target.ld, added)))
        return;
    /* A matrix that was last read on the host is downloaded while it is being computed. */
    offload_fetch(self, self->matrix_count - 1);
    if (is_open(self)) succeeds(self, berth_matrix_release(*added));
}

void offload_scratch(offload *self, array like) {
    if (!is_open(self)) return;
    self->scratch_bytes += array_bytes(like);
    succeeds(self, berth_matrix_create(runtime, like.dtype, BERTH_COL_MAJOR, like.rows, like.cols,
                                       next_matrix(self)));
}

/* Reads the plan that was just explained, which knows nothing of the delivery. */
static bool plan_favours_gpu(const offload *self) {
    berth_decision decision = {.size = sizeof decision};
    if (berth_explained_decision(&decision) != BERTH_OK) return false;
    if (route_settings()->by_budget) return decision.place == BERTH_PLACE_GPU;
    double cpu_seconds = 0, gpu_seconds = INFINITY;
    for (int i = 0; i < decision.candidate_count; i++) {
        berth_candidate each = {.size = sizeof each};
        if (berth_explained_candidate(i, &each) != BERTH_OK) return false;
        if (each.place == BERTH_PLACE_CPU)
            cpu_seconds = each.total_seconds;
        else
            gpu_seconds = fmin(gpu_seconds, each.total_seconds);
    }
    return gpu_seconds + self->scratch_bytes / DELIVERY_BYTES_A_SECOND < cpu_seconds;
}

void offload_run(offload *self, offload_operation operation, const void *call) {
    if (is_open(self) && !route_settings()->gpu_forced &&
        succeeds(self, operation(self->matrices, call, BERTH_EXPLAIN)) && !plan_favours_gpu(self))
        self->outcome = ROUTE_CPU;
    if (is_open(self)) succeeds(self, operation(self->matrices, call, BERTH_FORCE_GPU));
}

array offload_fetch(offload *self, int index) {
    berth_matrix *matrix = self->matrices[index];
    berth_matrix_info info = {.size = sizeof info};
    void *data = NULL;
    int64_t ld = 0;
    if (is_open(self) && succeeds(self, berth_matrix_describe(matrix, &info)))
        succeeds(self, berth_matrix_acquire(matrix, BERTH_READ, &data, &ld));
    return (array){info.dtype, info.rows, info.cols, ld, data};
}

void offload_deliver(const offload *self, array target, part which, array result, double beta) {
    berth_dtype dtype = target.dtype;
    for (int64_t col = 0; col < target.cols && is_open(self); col++) {
        int64_t first = which == LOWER_TRIANGLE ? col : 0;
        int64_t count = (which == UPPER_TRIANGLE ? col + 1 : target.rows) - first;
        void *to = array_at(target, first, col);
        const void *from = array_at(result, first, col);
        if (beta == 0) {
            memcpy(to, from, (size_t)count * element_bytes(dtype));
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            store_real(dtype, to, i, load_real(dtype, from, i) + beta * load_real(dtype, to, i));
    }
}

route offload_end(offload *self) {
    /* What was wanted has been fetched, so a failure here changes nothing. Destroying a wrap waits
     * until berth has stopped using the caller's memory. */
    for (int i = 0; i < self->matrix_count; i++) berth_matrix_destroy(self->matrices[i]);
    fesetenv(&self->callers_environment);
    return is_open(self) ? ROUTE_MOVED : self->outcome;
}
