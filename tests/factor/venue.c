/* The places that tests run in. */
#include "factor/venue.h"

#include <math.h>

enum { TALL_COLS = 12 };

/* cuSOLVER's workspace takes megabytes, however small the matrix. */
uint64_t small_gpu_bytes(void) { return backend_is("cuda") ? 8 << 20 : 64 << 10; }

bool is_real_gpu(const place *where) {
    return backend_is("cuda") && where->flags != BERTH_FORCE_CPU;
}

static int64_t oversized_elements(berth_dtype dtype) {
    return (int64_t)(small_gpu_bytes() / element_bytes(dtype)) * 9 / 8;
}

shape oversized_square(berth_dtype dtype) {
    int64_t side = (int64_t)sqrt((double)oversized_elements(dtype)) | 1;
    return (shape){side, side};
}

shape oversized_tall(berth_dtype dtype) {
    return (shape){oversized_elements(dtype) / TALL_COLS | 1, TALL_COLS};
}

static int open_place(void **state, place wanted) {
    static place current;
    current = wanted;
    current.runtime = make_runtime_for(&current, "");
    *state = &current;
    return 0;
}

int open_cpu(void **state) { return open_place(state, (place){"cpu", BERTH_FORCE_CPU, 0, NULL}); }

int open_gpu(void **state) { return open_place(state, (place){"whole", BERTH_FORCE_GPU, 0, NULL}); }

int open_small_gpu(void **state) {
    return open_place(state, (place){"split", BERTH_FORCE_GPU, small_gpu_bytes(), NULL});
}

/* A real GPU must hold the workspaces of a QR and of an SVD at once. An oversized matrix still does
 * not fit beside its working copy. */
int open_gpu_for_panels(void **state) {
    uint64_t limit_bytes = small_gpu_bytes() * (backend_is("cuda") ? 2 : 1);
    return open_place(state, (place){"split", BERTH_FORCE_GPU, limit_bytes, NULL});
}

int close_place(void **state) {
    const place *where = *state;
    free_temporaries();
    assert_ok(berth_runtime_wait(where->runtime));
    const char *elsewhere = where->flags == BERTH_FORCE_CPU ? "ops_gpu" : "ops_cpu";
    uint64_t strays = read_counter(where->runtime, elsewhere);
    uint64_t fallbacks = read_counter(where->runtime, "fallbacks");
    uint64_t peak_bytes = read_counter(where->runtime, "peak_device_bytes");
    assert_ok(berth_runtime_destroy(where->runtime));
    assert_int_equal(strays, 0);
    assert_int_equal(fallbacks, 0);
    if (where->limit_bytes > 0) assert_in_range(peak_bytes, 0, where->limit_bytes);
    return 0;
}
