/* Calibration: runs each family of operations at growing sizes in every kind of place, and lets the
 * cost model learn from them as it does from any run. */
#include <stdio.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "matrix/matrix.h"
#include "runtime/runtime.h"

#define LONGEST_RUN_SECONDS 8e-3 /* a family stops growing once a run takes this long */
#define LARGEST_BYTES (128 * MIB)
enum { RUNS = 4, THIN = 16, FIRST_SIDE = 32 };

typedef enum probe_kind {
    SQUARE,
    THIN_PRODUCT,
    GEMV,
    DOT,
    GRAM,
    REDUCE,
    MAP,
    FUNCTION,
    TRANSPOSE,
    SOLVE,
    QR_SOLVE,
    COPY,
    PROBES
} probe_kind;

static const char *const probe_names[PROBES] = {
    "square products",   "thin products", "matrix-vector products",
    "dot products",      "gram",          "reductions",
    "element-wise work", "functions",     "transposition",
    "tall solves",       "square solves", "copies"};

typedef struct probe {
    probe_kind kind;
    berth_dtype dtype;
    berth_flags place;
    berth_matrix *matrices[3]; /* the output, then two inputs */
} probe;

/* Rows and columns of each matrix, for a first input of side^2 elements. */
static void choose_shapes(probe_kind kind, int64_t side, int64_t shapes[6]) {
    int64_t all = side * side, tall = 4 * side, narrow = side / 4;
    const int64_t by_kind[PROBES][6] = {
        [SQUARE] = {side, side, side, side, side, side},
        [THIN_PRODUCT] = {all / THIN, THIN, all / THIN, THIN, THIN, THIN},
        [GEMV] = {tall, 1, tall, narrow, narrow, 1},
        [DOT] = {1, 1, 1, all, all, 1},
        [GRAM] = {narrow, narrow, tall, narrow, 1, 1},
        [REDUCE] = {1, side, side, side, 1, 1},
        [MAP] = {side, side, side, side, side, side},
        [FUNCTION] = {side, side, side, side, 1, 1},
        [TRANSPOSE] = {side, side, side, side, 1, 1},
        [SOLVE] = {narrow, 1, tall, narrow, tall, 1},
        [QR_SOLVE] = {side, 1, side, side, side, 1},
        [COPY] = {side, side, side, side, 1, 1}};
    for (int i = 0; i < 6; i++) shapes[i] = by_kind[kind][i];
}

/* Writes it on the host, with noise unless `seed` is NULL: zeros would flatter a GPU's power use.
 */
static berth_status touch(berth_matrix *matrix, uint64_t *seed) {
    void *data;
    TRY(berth_matrix_acquire(matrix, BERTH_READ_WRITE, &data, NULL));
    for (int64_t i = 0; seed && i < matrix->window.rows * matrix->window.cols; i++) {
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        element_set(data, window_dtype(matrix->window), i, (float)(*seed >> 40) * 0x1p-24F - 0.5F);
    }
    return berth_matrix_release(matrix);
}

static berth_status run_once(const probe *self) {
    berth_matrix *out = self->matrices[0], *a = self->matrices[1], *b = self->matrices[2];
    switch (self->kind) {
    case GRAM:
        return berth_gram(out, a, BERTH_TRANS, self->place);
    case REDUCE:
        return berth_reduce(out, BERTH_SUM, BERTH_EACH_COL, a, self->place);
    case MAP:
        return berth_binary(out, a, BERTH_ADD, b, self->place);
    case FUNCTION:
        return berth_unary(out, BERTH_EXP, a, self->place);
    case TRANSPOSE:
        return berth_transpose(out, a, self->place);
    case SOLVE:
    case QR_SOLVE:
        return berth_solve(out, a, b, NULL, self->place);
    case COPY:
        TRY(touch(a, NULL));
        TRY(berth_unary(out, BERTH_COPY, a, self->place));
        return touch(out, NULL);
    default:
        return berth_matmul(out, 1, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 0, self->place);
    }
}

static berth_status run_size(berth_runtime *runtime, probe *self, int64_t side, double *seconds) {
    int64_t shapes[6];
    uint64_t seed = 1;
    choose_shapes(self->kind, side, shapes);
    for (size_t i = 0; i < 3; i++) {
        TRY(berth_matrix_create(runtime, self->dtype, BERTH_COL_MAJOR, shapes[2 * i],
                                shapes[2 * i + 1], &self->matrices[i]));
        if (i) TRY(touch(self->matrices[i], &seed));
    }
    for (int run = 0; run < RUNS && !(run > 1 && *seconds > 4 * LONGEST_RUN_SECONDS); run++) {
        int64_t start_ns = clock_ns();
        TRY(run_once(self));
        TRY(berth_matrix_wait(self->matrices[0], -1));
        TRY(berth_runtime_wait(runtime));
        *seconds = seconds_since(start_ns);
    }
    return BERTH_OK;
}

static berth_status run_family(berth_runtime *runtime, probe self, uint64_t largest_bytes) {
    if (self.kind == COPY && (self.place == BERTH_FORCE_CPU || self.dtype == BERTH_F32))
        return BERTH_OK;
    /* Past this a GPU is at its steady rate, and making the data is all that takes time. */
    if (self.kind != COPY) largest_bytes /= 4;
    berth_status status = BERTH_OK;
    double seconds = 0;
    for (int64_t side = FIRST_SIDE; status == BERTH_OK && seconds < LONGEST_RUN_SECONDS &&
                                    (uint64_t)(side * side) * sizeof(double) <= largest_bytes;
         side *= 2) {
        status = run_size(runtime, &self, side, &seconds);
        for (int i = 0; i < 3; i++) {
            berth_matrix_destroy(self.matrices[i]);
            self.matrices[i] = NULL;
        }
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
    int done = 0, total = PROBES * __builtin_popcountll(places);
    FOR_EACH_PLACE(place, places) {
        const berth_device_info *gpu = place == HOST ? NULL : &runtime->pool->contexts[place]->info;
        uint64_t largest_bytes =
            gpu ? size_min(LARGEST_BYTES, gpu->available_bytes / 8) : LARGEST_BYTES;
        for (probe_kind kind = 0; kind < PROBES; kind++) {
            char step[320];
            snprintf(step, sizeof step, "%s on %s", probe_names[kind], gpu ? gpu->name : "the CPU");
            if (tell) tell(step, done++, total, user);
            for (berth_dtype dtype = BERTH_F64; dtype <= BERTH_F32; dtype++)
                TRY(run_family(
                    runtime, (probe){kind, dtype, .place = gpu ? BERTH_ON(place) : BERTH_FORCE_CPU},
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
