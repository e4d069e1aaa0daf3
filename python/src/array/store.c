/* Which matrix holds an array's elements: sharing it, and writing it. */
#include "array.h"

void array_hold(array_object *owner, matrix_object *matrix) {
    matrix_object *old = owner->matrix;
    owner->matrix = (matrix_object *)Py_XNewRef((PyObject *)matrix);
    if (matrix) matrix->sharers++;
    if (old) old->sharers--;
    Py_XDECREF((PyObject *)old);
}

static void note_change(array_object *owner) {
    owner->version++;
    Py_CLEAR(owner->bounds);
}

array_object *array_on(matrix_object *matrix, int ndim, array_kind kind) {
    array_object *self = PyObject_New(array_object, array_type);
    if (!self) return NULL;
    bool by_rows = matrix->layout == BERTH_ROW_MAJOR;
    *self = (array_object){self->base,
                           self,
                           .extent = {matrix->rows, matrix->cols},
                           .ndim = ndim,
                           .kind = kind,
                           .steps = {by_rows ? matrix->cols : 1, by_rows ? 1 : matrix->rows},
                           .version = 1};
    array_hold(self, matrix);
    return self;
}

array_object *array_adopt(matrix_object *matrix, int ndim, array_kind kind) {
    if (!matrix) return NULL;
    matrix->is_private = true;
    array_object *self = array_on(matrix, ndim, kind);
    Py_DECREF((PyObject *)matrix);
    return self;
}

static matrix_object *writable_matrix(berth_dtype dtype, berth_layout layout, int64_t rows,
                                      int64_t cols) {
    matrix_object *matrix = matrix_create(dtype, layout, rows, cols);
    if (!matrix) return NULL;
    matrix->is_private = true;
    matrix->planned = planning;
    plan_count += planning;
    return matrix;
}

array_object *array_create(array_shape shape, array_kind kind, berth_dtype dtype,
                           berth_layout layout) {
    matrix_object *matrix =
        writable_matrix(dtype, shape.cols == 1 ? BERTH_COL_MAJOR : layout, shape.rows, shape.cols);
    return array_adopt(matrix, shape.ndim, kind);
}

array_object *array_view(array_object *of) {
    array_object *self = PyObject_New(array_object, array_type);
    if (self)
        *self = (array_object){self->base,
                               (array_object *)Py_NewRef((PyObject *)of->owner),
                               {of->start[0], of->start[1]},
                               {of->extent[0], of->extent[1]},
                               of->ndim,
                               of->kind,
                               of->is_flipped,
                               .is_read_only = of->is_read_only};
    return self;
}

void array_destroy(PyObject *object) {
    array_object *self = (array_object *)object;
    if (self->weak_references) PyObject_ClearWeakRefs(object);
    if (self->owner != self) array_release(self->owner);
    array_hold(self, NULL);
    array_release(self->origin);
    Py_XDECREF(self->bounds);
    PyObject_Free(self);
    Py_DECREF((PyObject *)array_type);
}

berth_layout array_layout(const array_object *array) {
    bool by_rows = array->owner->matrix->layout == BERTH_ROW_MAJOR;
    return by_rows != array->is_flipped ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
}

static void drop_view(operand *self) {
    if (self->handle && self->handle != self->matrix->handle) discard_handle(self->handle);
}

static bool open_window(operand *self, const array_object *array, bool turns) {
    self->matrix = (matrix_object *)Py_NewRef((PyObject *)array->owner->matrix);
    self->handle = self->matrix->handle;
    if (!check_usable(self->matrix)) return false;
    berth_matrix *view;
    if (!covers_owner(array)) {
        if (!check_status(berth_matrix_view(self->handle, array->start[0], array->start[1],
                                            array->extent[0], array->extent[1], &view)))
            return false;
        self->handle = view;
    }
    if (turns == array->is_flipped) return true;
    if (!check_status(berth_matrix_view_transposed(self->handle, &view))) return false;
    drop_view(self);
    self->handle = view;
    return true;
}

bool operand_read(operand *self, array_object *array, bool as_row) {
    return array_refresh(array->owner) && open_window(self, array, as_row && array->ndim == 1);
}

static bool check_writable(array_object *array) {
    if (planning) return refuse_argument("an array cannot be written inside explain()");
    if (!array->is_read_only) return true;
    PyErr_SetString(PyExc_ValueError, "assignment destination is read-only");
    return false;
}

/* Gives the owner a matrix like its own that holds `source`, unless another thread was quicker.
 * Meanwhile the old one counts as shared, since a write to it would be left behind. */
static bool renew(array_object *owner, berth_matrix *source, bool is_flipped, bool keeps) {
    matrix_object *old = (matrix_object *)Py_NewRef((PyObject *)owner->matrix);
    old->sharers++;
    matrix_object *made = writable_matrix(old->dtype, old->layout, old->rows, old->cols);
    operand out = {made, made ? made->handle : NULL, NULL};
    berth_flags flags;
    bool is_done =
        made && read_flags(&flags) &&
        (!is_flipped || check_status(berth_matrix_view_transposed(made->handle, &out.handle))) &&
        CALL(berth_unary(out.handle, BERTH_COPY, source, flags));
    if (is_done && (!keeps || owner->matrix == old)) array_hold(owner, made);
    old->sharers--;
    Py_DECREF((PyObject *)old);
    return operand_close(&out, is_done);
}

bool operand_write(operand *self, array_object *array) {
    array_object *owner = array->owner;
    if (owner->origin) return refuse_argument("a mirror is written through its origin");
    if (!check_writable(array) || !check_computed(owner->matrix)) return false;
    while (!owner->matrix->is_private || owner->matrix->sharers > 1) {
        if (!renew(owner, owner->matrix->handle, false, true)) return false;
    }
    self->written = owner;
    owner->matrix->writers++;
    return open_window(self, array, false);
}

bool operand_convert(operand *self, berth_dtype dtype, berth_flags flags) {
    if (self->matrix->dtype == dtype) return true;
    berth_matrix_info info = {.size = sizeof info};
    berth_matrix_describe(self->handle, &info);
    matrix_object *made = matrix_create(dtype, info.layout, info.rows, info.cols);
    operand original = *self;
    *self = (operand){made, made ? made->handle : NULL, NULL};
    return operand_close(
        &original, made && CALL(berth_unary(made->handle, BERTH_COPY, original.handle, flags)));
}

bool operand_close(operand *self, bool succeeded) {
    drop_view(self);
    if (self->written) {
        self->matrix->writers--;
        note_change(self->written);
    }
    Py_XDECREF((PyObject *)self->matrix);
    return succeeded;
}

/* While another thread is submitting a write, a sharer might or might not see it. */
static bool can_share(const array_object *array) {
    return covers_owner(array) && !array->owner->matrix->writers;
}

static bool lie_alike(const array_object *a, const array_object *b) {
    const matrix_object *left = a->owner->matrix, *right = b->owner->matrix;
    return a->ndim == b->ndim && a->is_flipped == b->is_flipped && left->rows == right->rows &&
           left->cols == right->cols && left->layout == right->layout;
}

/* Of a target that covers its owner. A buffer that the value borrows may yet change. */
static bool replace_elements(array_object *target, array_object *value) {
    operand in = {0};
    bool is_done = operand_read(&in, value, target->ndim == 2);
    if (is_done && can_share(value) && in.matrix->is_private && lie_alike(target, value))
        array_hold(target->owner, in.matrix);
    else
        is_done = is_done && renew(target->owner, in.handle, target->is_flipped, false);
    note_change(target->owner);
    return operand_close(&in, is_done);
}

/* As at the end of a[key] += b. */
static bool are_same_elements(const array_object *a, const array_object *b) {
    array_shape left = shape_of(a), right = shape_of(b);
    return root_of(a) == root_of(b) && offset_of(a) == offset_of(b) && left.ndim == right.ndim &&
           left.rows == right.rows && left.cols == right.cols && step_of(a, 0) == step_of(b, 0) &&
           (left.cols == 1 || step_of(a, 1) == step_of(b, 1));
}

bool array_assign(array_object *target, array_object *value) {
    if (!check_writable(target) || !array_detach(target->owner)) return false;
    if (are_same_elements(target, value)) return true;
    if (target->owner->origin) return array_write_through(target, value);
    if (covers_owner(target)) return replace_elements(target, value);
    operand in = {0}, out = {0};
    berth_flags flags;
    bool is_done = read_flags(&flags) && operand_read(&in, value, target->ndim == 2) &&
                   operand_write(&out, target) &&
                   CALL(berth_unary(out.handle, BERTH_COPY, in.handle, flags));
    return operand_close(&out, operand_close(&in, is_done));
}

array_object *array_copy(array_object *array) {
    if (!array_refresh(array->owner)) return NULL;
    matrix_object *matrix = array->owner->matrix;
    if (!matrix->is_private) return array_cast(array, array->kind, array_layout(array), true);
    if (!can_share(array)) return array_cast(array, array->kind, array_layout(array), false);
    array_object *copy = array_on(matrix, array->ndim, array->kind);
    if (!copy) return NULL;
    copy->is_flipped = array->is_flipped;
    copy->bounds = Py_XNewRef(array->owner->bounds);
    return copy;
}

matrix_object *array_lend(array_object *array, bool is_for_good) {
    if (!array_refresh(array->owner)) return NULL;
    if (array->owner->matrix->writers) {
        array_object *copy = array_copy(array);
        matrix_object *lent = copy ? array_lend(copy, is_for_good) : NULL;
        array_release(copy);
        return lent;
    }
    matrix_object *whole = array->owner->matrix, *lent = NULL;
    whole->sharers++;
    operand in = {0};
    berth_matrix *view;
    array_shape shape = shape_of(array);
    if (open_window(&in, array, false) &&
        check_status(berth_matrix_view(in.handle, 0, 0, shape.rows, shape.cols, &view)))
        lent = matrix_adopt(view);
    if (lent) {
        lent->lender = (matrix_object *)Py_NewRef((PyObject *)whole);
        lent->planned = whole->planned;
        lent->export_flags = whole->export_flags;
        whole->sharers += is_for_good;
    } else {
        whole->sharers--;
    }
    operand_close(&in, lent);
    return lent;
}

matrix_object *array_as_matrix(PyObject *object) {
    array_object *array = (array_object *)object;
    if (array->kind < KIND_SINGLE) {
        PyErr_Format(PyExc_TypeError, "the elements are %S; they must be float32 or float64",
                     hooks.dtypes[array->kind]);
        return NULL;
    }
    matrix_object *lent = array_lend(array, true);
    if (lent) lent->source_ndim = array->ndim;
    return lent;
}
