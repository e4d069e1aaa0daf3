/* Calibration: runs each family of operations at growing sizes in every kind of place, and lets the
 * cost model learn from them as it does from any run. */
#include <stdio.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "runtime/probes.h"
#include "runtime/runtime.h"

#define LONGEST_RUN_SECONDS 8e-3 /* a family stops growing once a run takes this long */
#define LARGEST_BYTES (128 * MIB)
enum { RUNS = 4, FIRST_SIDE = 32 };

/* One probe in one type and place. */
typedef struct series {
    berth_runtime *runtime;
    const probe *what;
    berth_dtype dtype;
    berth_flags place;
} series;

static berth_status run_size(const series *self, int64_t side, berth_matrix **operands,
                             double *seconds) {
    TRY(probe_prepare(self->what, self->runtime, self->dtype, side, operands));
    /* The first run is cold. A second that takes this long is the last. */
    double long_seconds = LONGEST_RUN_SECONDS * (self->what->effort == FEW_RUNS ? 0.125 : 4);
    for (int run = 0; run < RUNS && !(run > 1 && *seconds > long_seconds); run++) {
        int64_t start_ns = clock_ns();
        TRY(self->what->run(operands, self->place));
        TRY(berth_matrix_wait(operands[0], -1));
        TRY(berth_runtime_wait(self->runtime));
        *seconds = seconds_since(start_ns);
    }
    return BERTH_OK;
}

static berth_status run_series(series self, uint64_t largest_bytes) {
    probe_effort effort = self.what->effort;
    if (effort == LINK && (self.place == BERTH_FORCE_CPU || self.dtype == BERTH_F32))
        return BERTH_OK;
    /* Past this a GPU is at its steady rate, and making the data is all that takes time. */
    if (effort != LINK) largest_bytes /= effort == SMALL ? 16 : 4;
    berth_status status = BERTH_OK;
    double seconds = 0;
    for (int64_t side = FIRST_SIDE; status == BERTH_OK && seconds < LONGEST_RUN_SECONDS &&
                                    (uint64_t)(side * side) * sizeof(double) <= largest_bytes;
         side *= 2) {
        berth_matrix *operands[PROBE_OPERANDS] = {0};
        status = run_size(&self, side, operands, &seconds);
        for (int i = 0; i < PROBE_OPERANDS; i++) berth_matrix_destroy(operands[i]);
    }
    return status;
}

/* The CPU, and one context of each model of GPU. */
static place_set choose_places(berth_pool *pool) {
    place_set alive = pool_start(pool), chosen = 0;
    FOR_EACH_PLACE(index, alive) {
        bool is_new = true;
        FOR_EACH_PLACE(other, chosen) {
            is_new &=
                !same_word(pool->contexts[index]->info.name, pool->contexts[other]->info.name);
        }
        if (is_new) chosen |= place_bit(index);
    }
    return chosen | HOST_BIT;
}

static berth_status run_all(berth_runtime *runtime, berth_progress_fn tell, void *user) {
    place_set places = choose_places(runtime->pool);
    int done = 0, total = probe_count * __builtin_popcountll(places);
    FOR_EACH_PLACE(place, places) {
        const berth_device_info *gpu = place == HOST ? NULL : &runtime->pool->contexts[place]->info;
        uint64_t largest_bytes =
            gpu ? size_min(LARGEST_BYTES, gpu->available_bytes / 8) : LARGEST_BYTES;
        for (const probe *each = probes; each < probes + probe_count; each++) {
            char step[320];
            snprintf(step, sizeof step, "%s on %s", each->name, gpu ? gpu->name : "the CPU");
            if (tell) tell(step, done++, total, user);
            for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++)
                TRY(run_series(
                    (series){runtime, each, dtype, gpu ? BERTH_ON(place) : BERTH_FORCE_CPU},
                    largest_bytes));
        }
    }
    return BERTH_OK;
}

static void set_calibrating(placer *owner, bool calibrating) {
    store_lock(owner->store);
    if (calibrating) model_clear(&owner->model); /* or an old file's figures would be saved again */
    owner->calibrating = calibrating;
    store_unlock(owner->store);
}

berth_status berth_runtime_calibrate(berth_runtime *runtime, berth_progress_fn tell, void *user,
                                     char *path, size_t path_capacity) {
    if (!runtime) return fail(BERTH_ERR_ARGUMENT, "runtime_calibrate: the runtime is NULL");
    set_calibrating(&runtime->scheduler.placer, true);
    berth_status status = run_all(runtime, tell, user);
    set_calibrating(&runtime->scheduler.placer, false);
    return status == BERTH_OK ? calibration_save(&runtime->scheduler, path, path_capacity) : status;
}
