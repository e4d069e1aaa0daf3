/* A frame is a matrix's elements in host memory, with a margin of guards on every side. */
#include "factor/housing.h"

#include <stdlib.h>

enum { MARGIN = 1, GUARD = -77 };

typedef struct frame {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols, margin; /* the sizes include the margin */
    void *data;
    int64_t ld;
} frame;

const char *form_name(form which) {
    static const char *const names[] = {"plain", "views", "pitched wraps", "computed",
                                        "computed views"};
    return names[which];
}

static double load(const frame *f, int64_t row, int64_t col) {
    int64_t offset = element_offset(f->layout, f->ld, row, col);
    if (f->dtype == BERTH_I64) return (double)((const int64_t *)f->data)[offset];
    return load_element(f->data, f->dtype, offset);
}

static void store(const frame *f, int64_t row, int64_t col, double value) {
    int64_t offset = element_offset(f->layout, f->ld, row, col);
    if (f->dtype == BERTH_I64) {
        ((int64_t *)f->data)[offset] = (int64_t)value;
    } else {
        store_element(f->data, f->dtype, offset, value);
    }
}

static bool is_guard(const frame *f, int64_t row, int64_t col) {
    return smaller(row, col) < f->margin || row >= f->rows - f->margin ||
           col >= f->cols - f->margin;
}

static void fill_frame(const frame *f, precise values) {
    for (int64_t col = 0; col < f->cols; col++) {
        for (int64_t row = 0; row < f->rows; row++) {
            if (is_guard(f, row, col)) {
                store(f, row, col, GUARD);
            } else {
                store(f, row, col, (double)*precise_at(values, row - f->margin, col - f->margin));
            }
        }
    }
}

static bool guards_are_intact(const frame *f) {
    for (int64_t col = 0; col < f->cols && f->margin > 0; col++) {
        for (int64_t row = 0; row < f->rows; row++) {
            if (is_guard(f, row, col) && load(f, row, col) != GUARD) return false;
        }
    }
    return true;
}

static frame frame_around(berth_matrix_info inside, int64_t margin) {
    frame f = {inside.dtype, inside.layout, inside.rows + 2 * margin, inside.cols + 2 * margin,
               .margin = margin};
    f.ld = f.layout == BERTH_COL_MAJOR ? f.rows : f.cols;
    return f;
}

static housing wrap_frame(const place *where, frame f, precise values) {
    size_t bytes_each = f.dtype == BERTH_F32 ? sizeof(float) : sizeof(double);
    f.data = allocate_zeroed(f.rows * f.cols, bytes_each);
    fill_frame(&f, values);
    housing made = {.buffer = f.data, .margin = f.margin};
    char *corner = (char *)f.data + (size_t)(f.margin * (f.ld + 1)) * bytes_each;
    assert_ok(berth_matrix_wrap(where->runtime, f.dtype, f.layout, values.rows, values.cols, corner,
                                f.ld, &made.matrix));
    return made;
}

static berth_matrix *own_frame(const place *where, frame f, precise values, bool computed) {
    berth_matrix *written = make_matrix(where->runtime, f.dtype, f.layout, f.rows, f.cols, NULL);
    assert_ok(berth_matrix_acquire(written, BERTH_WRITE, &f.data, &f.ld));
    fill_frame(&f, values);
    assert_ok(berth_matrix_release(written));
    if (!computed) return written;
    berth_matrix *copy = make_matrix(where->runtime, f.dtype, f.layout, f.rows, f.cols, NULL);
    assert_ok(berth_unary(copy, BERTH_COPY, written, where->flags));
    destroy_matrices(written);
    return copy;
}

housing house(const place *where, precise values, berth_dtype dtype, berth_layout layout,
              form how) {
    berth_matrix_info inside = {
        .dtype = dtype, .layout = layout, .rows = values.rows, .cols = values.cols};
    frame f = frame_around(inside, how == PLAIN || how == COMPUTED ? 0 : MARGIN);
    if (how == PITCHED_WRAP) return wrap_frame(where, f, values);
    berth_matrix *whole = own_frame(where, f, values, how >= COMPUTED);
    if (f.margin == 0) return (housing){.matrix = whole};
    housing made = {.owner = whole, .margin = f.margin};
    assert_ok(berth_matrix_view(whole, f.margin, f.margin, values.rows, values.cols, &made.matrix));
    return made;
}

bool demolish(housing self) {
    if (!self.matrix) return true;
    frame f = frame_around(describe_matrix(self.matrix), self.margin);
    f.data = self.buffer;
    bool readable = berth_matrix_destroy(self.matrix) == BERTH_OK;
    if (self.owner)
        readable = berth_matrix_acquire(self.owner, BERTH_READ, &f.data, &f.ld) == BERTH_OK;
    bool intact = !readable || !f.data || guards_are_intact(&f);
    destroy_matrices(self.owner);
    free(self.buffer);
    return intact;
}

berth_matrix *matrix_of(const place *where, berth_dtype dtype, precise values) {
    return house(where, values, dtype, BERTH_COL_MAJOR, PLAIN).matrix;
}

berth_status read_values(berth_matrix *matrix, precise *out) {
    frame f = frame_around(describe_matrix(matrix), 0);
    berth_status status = berth_matrix_acquire(matrix, BERTH_READ, &f.data, &f.ld);
    if (status != BERTH_OK) return status;
    *out = zeros(f.rows, f.cols);
    for (int64_t col = 0; col < f.cols; col++) {
        for (int64_t row = 0; row < f.rows; row++) *precise_at(*out, row, col) = load(&f, row, col);
    }
    return berth_matrix_release(matrix);
}

precise values_of(berth_matrix *matrix) {
    precise values = {0};
    assert_ok(read_values(matrix, &values));
    return values;
}
