/* Operators, by NumPy's rules of promotion, broadcasting and layout. */
#include <math.h>

#include "array.h"

/* An array, or a number. One of Python's own is weak: it takes an array's precision. */
typedef struct value {
    array_object *array;
    double number;
    array_kind kind;
    bool is_weak;
} value;

static PyObject *not_here(void) { return PyErr_Occurred() ? NULL : Py_NewRef(Py_NotImplemented); }

/* berth's scalars are doubles, so a larger integer is not read. */
static bool read_value(PyObject *given, value *out) {
    PyObject *type = (PyObject *)Py_TYPE(given);
    *out = (value){.is_weak = PyFloat_CheckExact(given) || PyLong_CheckExact(given)};
    if (is_ndarray(given)) {
        *out = (value){(array_object *)given, .kind = ((array_object *)given)->kind};
        return true;
    }
    if (out->is_weak) {
        out->kind = PyFloat_CheckExact(given) ? KIND_DOUBLE : KIND_INT;
    } else if (!PyBool_Check(given)) {
        while (out->kind < KIND_COUNT && type != hooks.scalar_types[out->kind]) out->kind++;
        if (out->kind == KIND_COUNT) return false;
    }
    out->number = PyFloat_AsDouble(given);
    if (out->kind != KIND_INT || (fabs(out->number) < 0x1p53 && !PyErr_Occurred())) return true;
    PyErr_Clear();
    return false;
}

static bool is_real(array_kind kind) { return kind >= KIND_SINGLE; }

static array_kind promote(const value *a, const value *b) {
    if (a->kind > b->kind) return promote(b, a);
    if (a->kind == KIND_SINGLE && b->is_weak) return KIND_SINGLE;
    return a->kind == KIND_INT && b->kind == KIND_SINGLE && !a->is_weak ? KIND_DOUBLE : b->kind;
}

static array_shape widened(array_shape shape, int ndim) {
    return shape.ndim == 1 && ndim == 2 ? (array_shape){2, 1, shape.rows} : shape;
}

bool broadcasts_to(array_shape shape, array_shape target) {
    shape = widened(shape, target.ndim);
    return shape.ndim <= target.ndim && (shape.rows == 1 || shape.rows == target.rows) &&
           (shape.cols == 1 || shape.cols == target.cols);
}

/* One element-wise call, from its values to its result. */
enum { MOST_VALUES = 3 };
typedef struct map {
    value values[MOST_VALUES];
    int count;
    array_shape shape;
    berth_layout layout;
    berth_dtype mask_dtype; /* that of the largest array */
    berth_flags flags;
    operand operands[MOST_VALUES];
    array_object *out;
} map;

/* The result is column-major only if that suits every matrix. */
static bool broadcast(map *self) {
    array_shape *shape = &self->shape;
    *shape = (array_shape){-1, 1, 1};
    for (const value *v = self->values; v < self->values + self->count; v++)
        if (v->array && v->array->ndim > shape->ndim) shape->ndim = v->array->ndim;
    int64_t most = -1;
    for (const value *v = self->values; v < self->values + self->count; v++) {
        if (!v->array) continue;
        array_shape own = widened(shape_of(v->array), shape->ndim);
        if (shape->rows == 1) shape->rows = own.rows;
        if (shape->cols == 1) shape->cols = own.cols;
        if (!broadcasts_to(own, *shape)) return false;
        if (own.rows > 1 && own.cols > 1 && step_of(v->array, 0) && step_of(v->array, 1) &&
            self->layout != BERTH_ROW_MAJOR)
            self->layout = array_layout(v->array);
        if (own.rows * own.cols <= most) continue;
        most = own.rows * own.cols;
        self->mask_dtype = v->array->owner->matrix->dtype;
    }
    if (!self->layout) self->layout = BERTH_ROW_MAJOR;
    return shape->ndim >= 0;
}

static bool read_values(map *self, PyObject *const *given, int count) {
    self->count = count;
    for (int i = 0; i < count; i++)
        if (!read_value(given[i], &self->values[i])) return false;
    return broadcast(self);
}

static berth_dtype dtype_in(const map *self, array_kind kind) {
    return kind == KIND_BOOL ? self->mask_dtype : dtype_for(kind);
}

/* Makes the result, and opens the arrays, of which those from `first_converted` get its type. */
static bool map_begin(map *self, array_kind kind, berth_dtype dtype, int first_converted) {
    if (!read_flags(&self->flags)) return false;
    for (int i = 0; i < self->count; i++) {
        value *v = &self->values[i];
        if (dtype == BERTH_F32) v->number = (float)v->number;
        if (v->array &&
            !(operand_read(&self->operands[i], v->array, self->shape.ndim == 2) &&
              (i < first_converted || operand_convert(&self->operands[i], dtype, self->flags))))
            return false;
    }
    self->out = array_create(self->shape, kind, dtype, self->layout);
    return self->out;
}

static PyObject *map_end(map *self, bool succeeded) {
    for (int i = 0; i < self->count; i++) operand_close(&self->operands[i], succeeded);
    if (!succeeded) Py_CLEAR(self->out);
    return (PyObject *)self->out;
}

/* Where an operator's result has no axes, NumPy gives a scalar. */
static PyObject *operator_end(map *self, bool succeeded) {
    if (succeeded) self->out->is_scalar = !self->shape.ndim;
    return map_end(self, succeeded);
}

static berth_status submit_binary(const map *self, berth_operator op) {
    berth_matrix *out = self->out->matrix->handle;
    berth_matrix *a = self->operands[0].handle, *b = self->operands[1].handle;
    double right = self->values[1].number;
    if (a && b) return berth_binary(out, a, op, b, self->flags);
    if (b) return berth_scalar_binary(out, self->values[0].number, op, b, self->flags);
    if (op == BERTH_POW && right == 0.5) return berth_unary(out, BERTH_SQRT, a, self->flags);
    if (op == BERTH_POW && right == -1)
        return berth_scalar_binary(out, 1, BERTH_DIV, a, self->flags);
    return berth_binary_scalar(out, a, op, right, self->flags);
}

/* Sets the kind that an operator computes in, and the operator that does it. AND and OR stand for
 * NumPy's & and |, which berth has only for booleans. */
static bool settle(const map *self, berth_operator *op, array_kind *kind) {
    *kind = promote(&self->values[0], &self->values[1]);
    if (*op == BERTH_DIV && !is_real(*kind)) *kind = KIND_DOUBLE;
    if (*kind != KIND_BOOL)
        return *op != BERTH_AND && *op != BERTH_OR && (*op != BERTH_POW || is_real(*kind));
    if (*op == BERTH_ADD || *op == BERTH_OR) *op = BERTH_MAXIMUM;
    if (*op == BERTH_MUL || *op == BERTH_AND) *op = BERTH_MINIMUM;
    return *op >= BERTH_MINIMUM && *op <= BERTH_NE;
}

static bool compute(map *self, berth_operator op, array_kind kind) {
    bool compares = op >= BERTH_LT && op <= BERTH_NE;
    return map_begin(self, compares ? KIND_BOOL : kind, dtype_in(self, kind), 0) &&
           CALL(submit_binary(self, op));
}

PyObject *array_binary(PyObject *left, berth_operator op, PyObject *right) {
    map call = {0};
    array_kind kind;
    if (!read_values(&call, (PyObject *[]){left, right}, 2) || !settle(&call, &op, &kind))
        return not_here();
    return operator_end(&call, compute(&call, op, kind));
}

static bool is_same_shape(array_shape a, array_shape b) {
    return a.ndim == b.ndim && a.rows == b.rows && a.cols == b.cols;
}

PyObject *array_update(array_object *target, berth_operator op, PyObject *right) {
    map call = {0};
    array_kind kind;
    if (!read_values(&call, (PyObject *[]){(PyObject *)target, right}, 2) ||
        !is_same_shape(call.shape, shape_of(target)) || !settle(&call, &op, &kind) ||
        kind != target->kind)
        return not_here();
    call.layout = array_layout(target);
    PyObject *result = map_end(&call, compute(&call, op, kind));
    if (!result) return NULL;
    bool is_done = array_assign(target, call.out);
    Py_DECREF(result);
    return is_done ? Py_NewRef((PyObject *)target) : not_here();
}

PyObject *array_unary(berth_function function, PyObject *given) {
    map call = {0};
    if (!read_values(&call, &given, 1) || !is_real(call.values->kind)) return not_here();
    bool tests = function >= BERTH_IS_NAN;
    return operator_end(
        &call, map_begin(&call, tests ? KIND_BOOL : call.values->kind, call.mask_dtype, 0) &&
                   CALL(berth_unary(call.out->matrix->handle, function, call.operands->handle,
                                    call.flags)));
}

/* A number of the result's shape fuses, where one of 1 x 1 would have to be sent to the GPU. */
static bool fill_if_number(map *self, int index) {
    if (self->values[index].array) return true;
    const matrix_object *out = self->out->matrix;
    matrix_object *filled = matrix_create(out->dtype, out->layout, out->rows, out->cols);
    self->operands[index] = (operand){filled, filled ? filled->handle : NULL, NULL};
    return filled && CALL(berth_fill(filled->handle, self->values[index].number, self->flags));
}

PyObject *array_where(PyObject *condition, PyObject *left, PyObject *right) {
    map call = {0};
    if (!is_ndarray(condition) || !read_values(&call, (PyObject *[]){condition, left, right}, 3))
        return not_here();
    array_kind kind = promote(&call.values[1], &call.values[2]);
    const operand *in = call.operands;
    bool is_done = map_begin(&call, kind, dtype_in(&call, kind), 1) && fill_if_number(&call, 1) &&
                   fill_if_number(&call, 2) &&
                   CALL(berth_where(call.out->matrix->handle, in[0].handle, in[1].handle,
                                    in[2].handle, call.flags));
    return map_end(&call, is_done);
}

array_object *array_cast(array_object *array, array_kind kind, berth_layout layout, bool waits) {
    map call = {.values = {{array, .kind = array->kind}, {.kind = KIND_BOOL}}, .count = 2};
    broadcast(&call);
    call.layout = layout;
    if (kind == KIND_BOOL && array->kind != KIND_BOOL)
        return (array_object *)map_end(&call, compute(&call, BERTH_NE, array->kind));
    bool is_done = map_begin(&call, kind, dtype_in(&call, kind), 1) &&
                   CALL(berth_unary(call.out->matrix->handle, BERTH_COPY, call.operands->handle,
                                    call.flags)) &&
                   (!waits || CALL(berth_matrix_wait(call.out->matrix->handle, -1)));
    return (array_object *)map_end(&call, is_done);
}

/* v @ B is computed as B'v, so that a vector is always a column. */
PyObject *array_matmul(PyObject *left, PyObject *right) {
    map call = {.count = 2, .layout = BERTH_ROW_MAJOR};
    if (!is_ndarray(left) || !is_ndarray(right)) return not_here();
    bool turns = ((array_object *)left)->ndim == 1;
    read_value(turns ? right : left, &call.values[0]);
    read_value(turns ? left : right, &call.values[1]);
    array_shape a = shape_of(call.values[0].array), b = shape_of(call.values[1].array);
    array_kind kind = promote(&call.values[0], &call.values[1]);
    if (!a.ndim || !b.ndim || (turns ? a.rows : a.cols) != b.rows || !is_real(kind))
        return not_here();
    call.shape = (array_shape){a.ndim + b.ndim - 2, turns ? a.cols : a.rows, b.cols};
    return operator_end(
        &call, map_begin(&call, kind, dtype_for(kind), 0) &&
                   CALL(berth_matmul(call.out->matrix->handle, 1, call.operands[0].handle,
                                     turns ? BERTH_TRANS : BERTH_NO_TRANS, call.operands[1].handle,
                                     BERTH_NO_TRANS, 0, call.flags)));
}
