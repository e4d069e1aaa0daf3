#include "fuse/gradient.h"

#include <math.h>

enum { CLIP = 3, STEPS_OF_F = 4 };

typedef struct trial {
    gradient wanted;
    berth_runtime *runtime;
    double *x_values, *v_values, *w_values, *y_values, *g_values;
    berth_matrix *x, *v, *w, *y, *g, *z, *r, *loss;
} trial;

static double *draw_values(const gradient *wanted, generator *random, int64_t count, double bound) {
    double *values = allocate_zeroed(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = wanted->is_exact
                        ? (double)(random_below(random, 3) - 1)
                        : round_to_dtype(wanted->dtype, random_between(random, -bound, bound));
    return values;
}

static berth_matrix *make_vector(const trial *self, int64_t length, const double *values) {
    bool is_row = self->wanted.form == FORM_AS_ROWS;
    return make_matrix(self->runtime, self->wanted.dtype, self->wanted.layout, is_row ? 1 : length,
                       is_row ? length : 1, values);
}

/* The margins are NaN, which would spoil any result that they reached. */
static berth_matrix *make_x(const trial *self) {
    const gradient *wanted = &self->wanted;
    int64_t margin = wanted->margin;
    berth_matrix *x,
        *whole = make_matrix(self->runtime, wanted->dtype, wanted->layout,
                             wanted->rows + 2 * margin, wanted->cols + 2 * margin, NULL);
    if (margin) fill_constant(whole, NAN);
    assert_ok(berth_matrix_view(whole, margin, margin, wanted->rows, wanted->cols, &x));
    destroy_matrices(whole);
    write_matrix(x, self->x_values);
    return x;
}

static berth_matrix *times_x(const trial *self, berth_matrix *vector) {
    berth_matrix *out = make_vector(self, self->wanted.rows, NULL);
    bool is_row = self->wanted.form == FORM_AS_ROWS;
    assert_ok(berth_matmul(out, self->wanted.scale, is_row ? vector : self->x, BERTH_NO_TRANS,
                           is_row ? self->x : vector, is_row ? BERTH_TRANS : BERTH_NO_TRANS, 0,
                           BERTH_AUTO));
    return out;
}

static berth_status step_of_f(const trial *self, int step, berth_matrix *out, berth_matrix *in) {
    if (step == STEPS_OF_F - 1) return berth_binary(out, in, BERTH_SUB, self->y, BERTH_AUTO);
    if (step == 1) return berth_binary_scalar(out, in, BERTH_ADD, 1, BERTH_AUTO);
    if (self->wanted.is_exact)
        return step ? berth_binary_scalar(out, in, BERTH_MAXIMUM, -CLIP, BERTH_AUTO)
                    : berth_binary_scalar(out, in, BERTH_MINIMUM, CLIP, BERTH_AUTO);
    return step ? berth_scalar_binary(out, 1, BERTH_DIV, in, BERTH_AUTO)
                : berth_unary(out, BERTH_EXP, in, BERTH_AUTO);
}

static long double plain_f(const trial *self, long double z, int64_t row) {
    return (self->wanted.is_exact ? fmaxl(fminl(z, CLIP) + 1, -CLIP) : 1 / (expl(z) + 1)) -
           self->y_values[row];
}

static berth_matrix *apply_f(const trial *self, berth_matrix *z) {
    berth_matrix *in = z;
    for (int step = 0; step < STEPS_OF_F; step++) {
        berth_matrix *out =
            self->wanted.form == FORM_IN_PLACE ? in : make_vector(self, self->wanted.rows, NULL);
        assert_ok(step_of_f(self, step, out, in));
        if (in != out && in != self->z) destroy_matrices(in);
        in = out;
    }
    return in;
}

static void make_calls(trial *self) {
    const gradient *wanted = &self->wanted;
    form own = wanted->form;
    berth_matrix *z = times_x(self, self->v);
    if (own == FORM_TWO_PRODUCTS) {
        berth_matrix *second = times_x(self, self->w);
        assert_ok(berth_binary(z, z, BERTH_ADD, second, BERTH_AUTO));
        destroy_matrices(second);
    }
    self->z = own == FORM_KEEPS_BOTH ? z : NULL;
    berth_matrix *r = apply_f(self, z), *out = own == FORM_OVER_V ? self->v : self->g;
    if (own == FORM_V_CHANGES) assert_ok(berth_fill(self->v, NAN, BERTH_AUTO));
    if (own == FORM_X_CHANGES)
        assert_ok(berth_binary_scalar(self->x, self->x, BERTH_MUL, -1, BERTH_AUTO));
    if (own == FORM_LOSS_BEFORE)
        assert_ok(berth_reduce(self->loss, BERTH_SUM_SQ, BERTH_ALL, r, BERTH_AUTO));
    assert_ok(own == FORM_AS_ROWS ? berth_matmul(out, wanted->alpha, r, BERTH_NO_TRANS, self->x,
                                                 BERTH_NO_TRANS, wanted->beta, BERTH_AUTO)
                                  : berth_matmul(out, wanted->alpha, self->x, BERTH_TRANS, r,
                                                 BERTH_NO_TRANS, wanted->beta, BERTH_AUTO));
    if (own == FORM_LOSS_AFTER)
        assert_ok(berth_reduce(self->loss, BERTH_SUM_SQ, BERTH_ALL, r, BERTH_AUTO));
    self->r = own == FORM_KEEPS_BOTH ? r : NULL;
    if (!self->r) destroy_matrices(r);
}

/* Every term of a sum here is about 1 at most, and their errors are independent. */
static void check_results(const trial *self) {
    const gradient *wanted = &self->wanted;
    int64_t rows = wanted->rows, cols = wanted->cols;
    double *z = allocate_zeroed(rows, sizeof *z), *r = allocate_zeroed(rows, sizeof *r);
    double *g = allocate_zeroed(cols, sizeof *g);
    long double *sums = allocate_zeroed(cols, sizeof *sums), loss = 0;
    for (int64_t row = 0; row < rows; row++) {
        const double *x = self->x_values + row * cols;
        long double product = 0;
        for (int64_t col = 0; col < cols; col++)
            product += x[col] * ((long double)self->v_values[col] +
                                 (wanted->form == FORM_TWO_PRODUCTS ? self->w_values[col] : 0));
        long double value = plain_f(self, wanted->scale * product, row);
        for (int64_t col = 0; col < cols; col++) sums[col] += x[col] * value;
        loss += value * value;
        z[row] = (double)(wanted->scale * product);
        r[row] = (double)value;
    }
    bool is_over_v = wanted->form == FORM_OVER_V;
    double alpha = wanted->form == FORM_X_CHANGES ? -wanted->alpha : wanted->alpha;
    for (int64_t col = 0; col < cols; col++) {
        double old = wanted->beta ? (is_over_v ? self->v_values : self->g_values)[col] : 0;
        g[col] = (double)(alpha * sums[col] + wanted->beta * old);
    }
    double unit = wanted->is_exact ? 0 : dtype_epsilon(wanted->dtype);
    assert_matrix(is_over_v ? self->v : self->g, g, unit * (double)(100 + cols + 4 * rows));
    if (self->z) assert_matrix(self->z, z, unit * (double)(20 + cols));
    if (self->r) assert_matrix(self->r, r, unit * (double)(20 + cols));
    if (wanted->form == FORM_LOSS_BEFORE || wanted->form == FORM_LOSS_AFTER)
        assert_close(read_element(self->loss, 0, 0), loss, unit * (double)(100 + cols + 8 * rows));
    free(z), free(r), free(g), free(sums);
}

static void begin_trial(trial *self) {
    const gradient *wanted = &self->wanted;
    generator random = {(uint64_t)(wanted->rows * 10007 + wanted->cols)};
    double v_bound = 2 / sqrt((double)wanted->cols);
    self->x_values = draw_values(wanted, &random, wanted->rows * wanted->cols, 1);
    self->v_values = draw_values(wanted, &random, wanted->cols, v_bound);
    self->w_values = draw_values(wanted, &random, wanted->cols, v_bound);
    self->y_values = draw_values(wanted, &random, wanted->rows, 1);
    self->g_values = draw_values(wanted, &random, wanted->cols, 1);
    self->x = make_x(self);
    self->v = make_vector(self, wanted->cols, NULL);
    self->w = make_vector(self, wanted->cols, self->w_values);
    self->y = make_vector(self, wanted->rows, self->y_values);
    self->g = make_vector(self, wanted->cols, NULL);
    self->loss = make_vector(self, 1, NULL);
}

/* With a beta of 0, not even a NaN in g may count. */
static void reset_trial(trial *self, bool is_first) {
    if (!is_first && self->wanted.form == FORM_X_CHANGES) write_matrix(self->x, self->x_values);
    write_matrix(self->v, self->v_values);
    write_matrix(self->g, self->g_values);
    if (!self->wanted.beta) fill_constant(self->g, NAN);
}

bool check_gradient(berth_runtime *runtime, gradient wanted) {
    trial self = {wanted, .runtime = runtime};
    begin_trial(&self);
    gathering batch = {runtime, .held = backend_is("none") ? self.x : NULL};
    for (bool was_one = false; !was_one;) {
        reset_trial(&self, batch.tries == 0);
        begin_batch(&batch);
        make_calls(&self);
        was_one = end_batch(&batch);
        check_results(&self);
        destroy_matrices(self.z, self.r);
    }
    destroy_matrices(self.x, self.v, self.w, self.y, self.g, self.loss);
    free(self.x_values), free(self.v_values), free(self.w_values);
    free(self.y_values), free(self.g_values);
    return fused_in(&batch) >= STEPS_OF_F + 1 + (uint64_t)(wanted.form == FORM_TWO_PRODUCTS);
}
