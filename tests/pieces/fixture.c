#include "pieces/fixture.h"

#include <inttypes.h>

uint64_t unit_bytes(void) { return backend_is("cuda") ? 8 * MIB : 512 * KIB; }

static uint64_t simulated_bytes(int index, int contexts, uint64_t mean_bytes) {
    static const uint64_t eighths[] = {6, 10, 9, 7};
    bool has_no_partner = index == contexts - 1 && index % 2 == 0;
    return has_no_partner ? mean_bytes : mean_bytes / 8 * eighths[index % 4];
}

rig open_rig(int contexts, uint64_t mean_bytes, const char *settings, ...) {
    char devices[256] = "", others[256] = "";
    for (int i = 0, used = 0; i < contexts; i++)
        used += snprintf(devices + used, sizeof devices - (size_t)used, ",%" PRIu64,
                         backend_is("cuda") ? 0 : simulated_bytes(i, contexts, mean_bytes));
    va_list arguments;
    va_start(arguments, settings);
    if (settings) vsnprintf(others, sizeof others, settings, arguments);
    va_end(arguments);

    rig made = {.contexts = contexts};
    made.runtime = backend_is("cuda")
                       ? make_runtime("DEVICES=%s MEMORY_LIMIT=%" PRIu64 " %s", devices + 1,
                                      mean_bytes, others)
                       : make_runtime("SIM_DEVICES=%s MEMORY_FRACTION=1 %s", devices + 1, others);
    for (int i = 0; i < contexts; i++) {
        uint64_t bytes = describe_context(berth_runtime_pool(made.runtime), i).available_bytes;
        made.total_bytes += bytes;
        if (bytes > made.largest_bytes) made.largest_bytes = bytes;
    }
    return made;
}

void close_rig(const rig *self) {
    assert_in_range(settled_counter(self->runtime, "peak_device_bytes"), 0, self->largest_bytes);
    for (int i = 0; i < self->contexts; i++) {
        berth_device_info info = describe_context(berth_runtime_pool(self->runtime), i);
        assert_in_range(info.live_bytes + info.cached_bytes, 0, info.available_bytes);
    }
    assert_ok(berth_runtime_destroy(self->runtime));
}

form form_at(int index) {
    return (form){index & 1 ? BERTH_F32 : BERTH_F64, index & 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR};
}

int64_t rows_for(double bytes, form kind, int64_t cols) {
    return (int64_t)bytes / (int64_t)element_bytes(kind.dtype) / cols | 1;
}

known known_zeros(const rig *on, form kind, int64_t rows, int64_t cols) {
    return (known){make_matrix(on->runtime, kind.dtype, kind.layout, rows, cols, NULL), kind, rows,
                   cols, allocate_zeroed(rows * cols, sizeof(double))};
}

known known_integers(const rig *on, form kind, int64_t rows, int64_t cols, uint64_t seed) {
    known made = known_zeros(on, kind, rows, cols);
    generator random = {seed};
    for (int64_t i = 0; i < rows * cols; i++) made.values[i] = (double)random_below(&random, 7) - 3;
    write_matrix(made.matrix, made.values);
    return made;
}

void known_publish(const known *self) {
    for (int64_t i = 0; i < self->rows * self->cols; i++)
        self->values[i] = round_to_dtype(self->kind.dtype, self->values[i]);
    write_matrix(self->matrix, self->values);
}

void known_free(const known *self) {
    assert_ok(berth_matrix_destroy(self->matrix));
    free(self->values);
}

uint64_t known_bytes(const known *self) {
    return (uint64_t)(self->rows * self->cols) * element_bytes(self->kind.dtype);
}

berth_matrix *view_of(berth_matrix *matrix, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    berth_matrix *view = NULL;
    assert_ok(berth_matrix_view(matrix, row, col, rows, cols, &view));
    return view;
}

gradient make_gradient(const rig *on, form kind, int64_t rows, int64_t cols) {
    gradient made = {on->runtime, known_integers(on, kind, rows, cols, 1),
                     known_integers(on, kind, cols, 1, 2), known_zeros(on, kind, cols, 1)};
    for (int64_t row = 0; row < rows; row++) {
        double product = 0;
        for (int64_t col = 0; col < cols; col++)
            product += *known_at(&made.x, row, col) * made.v.values[col];
        for (int64_t col = 0; col < cols; col++)
            made.g.values[col] += *known_at(&made.x, row, col) * product;
    }
    return made;
}

void submit_gradient(const gradient *self, berth_flags flags) {
    berth_matrix *x = self->x.matrix;
    berth_matrix *xv =
        make_matrix(self->runtime, self->x.kind.dtype, BERTH_COL_MAJOR, self->x.rows, 1, NULL);
    assert_ok(berth_matmul(xv, 1, x, BERTH_NO_TRANS, self->v.matrix, BERTH_NO_TRANS, 0, flags));
    assert_ok(berth_matmul(self->g.matrix, 1, x, BERTH_TRANS, xv, BERTH_NO_TRANS, 0, flags));
    assert_ok(berth_matrix_destroy(xv));
}

void free_gradient(const gradient *self) {
    known_free(&self->x);
    known_free(&self->v);
    known_free(&self->g);
}

uint64_t uploaded_bytes(const rig *on) { return settled_counter(on->runtime, "bytes_to_device"); }

uint64_t moved_bytes(const rig *on) {
    uint64_t uploaded = uploaded_bytes(on);
    return uploaded + read_counter(on->runtime, "bytes_to_host") +
           read_counter(on->runtime, "bytes_between_devices");
}

void check_shares(uint64_t contexts, double cpu_share, const double *context_shares) {
    double sum = cpu_share;
    assert_true(cpu_share >= 0);
    for (int i = 0; i < 32; i++) {
        assert_true(contexts >> i & 1 ? context_shares[i] > 0 : context_shares[i] == 0);
        sum += context_shares[i];
    }
    assert_close(sum, 1, 1e-6);
}

double check_every_context_worked(const rig *on, berth_matrix *result) {
    berth_decision made = decision_of(result);
    assert_int_equal(made.place, BERTH_PLACE_GPU);
    assert_int_equal(made.contexts, (UINT64_C(1) << on->contexts) - 1);
    check_shares(made.contexts, made.cpu_share, made.context_shares);
    return made.cpu_share;
}

int spread_count(void) { return backend_is("sim") ? SPREAD_COUNT : 3; }

/* The frozen model with one CPU thread always gives the CPU the same part, if X is large enough. */
spread open_spread(int index, const char *settings) {
    static const struct {
        int contexts;
        double share;
        bool has_cpu;
    } machines[SPREAD_COUNT] = {
        {2, 0.75, false}, {3, 1.2, false}, {4, 0.6, false}, {2, 1.2, true}, {3, 1.2, true}};
    int contexts = machines[index].contexts;
    bool has_cpu = machines[index].has_cpu;
    rig on = has_cpu ? open_rig(contexts, 4 * MIB / (uint64_t)contexts,
                                "DETERMINISTIC=1 THREADS=1 %s", settings)
                     : open_rig(contexts, unit_bytes(), "%s", settings);
    return (spread){on, machines[index].share * (double)on.total_bytes, has_cpu,
                    has_cpu ? BERTH_AUTO : BERTH_FORCE_GPU};
}

void deal_out(const spread *self, berth_matrix *x) {
    berth_dtype dtype = describe_matrix(x).dtype;
    berth_matrix *sum = make_matrix(self->on.runtime, dtype, BERTH_COL_MAJOR, 1, 1, NULL);
    assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, x, BERTH_FORCE_GPU));
    check_every_context_worked(&self->on, sum);
    destroy_matrices(sum);
}

void check_spread(const spread *self, berth_matrix *result) {
    assert_int_equal(check_every_context_worked(&self->on, result) > 0, self->has_cpu);
}

void close_spread(const spread *self) {
    assert_int_equal(settled_counter(self->on.runtime, "fallbacks"), 0);
    close_rig(&self->on);
}
