/* Views that are no windows. Python finds the calls that read and write them. */
#include <stdlib.h>

#include "array.h"

array_object *array_mirror(array_object *of, int64_t shift, array_shape shape,
                           const int64_t steps[2]) {
    bool by_cols = steps[0] && llabs(steps[0]) < llabs(steps[1]);
    array_object *self = array_create(shape, of->kind, root_of(of)->matrix->dtype,
                                      by_cols ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR);
    if (!self) return NULL;
    self->origin = (array_object *)Py_NewRef((PyObject *)root_of(of));
    self->offset = offset_of(of) + shift;
    self->steps[0] = steps[0];
    self->steps[1] = steps[1];
    self->version = 0;
    self->is_read_only = of->is_read_only;
    return self;
}

/* Whether the steps are also those of its own matrix. */
static bool is_packed(const array_object *mirror) {
    const matrix_object *matrix = mirror->matrix;
    bool by_rows = matrix->layout == BERTH_ROW_MAJOR;
    return (matrix->rows == 1 || mirror->steps[0] == (by_rows ? matrix->cols : 1)) &&
           (matrix->cols == 1 || mirror->steps[1] == (by_rows ? 1 : matrix->rows));
}

static bool can_detach(const array_object *owner) {
    return owner->origin && Py_REFCNT((PyObject *)owner->origin) == 1 && is_packed(owner) &&
           !planning;
}

/* The reference keeps the mirror from being detached meanwhile. */
static PyObject *call_hook(PyObject *hook, array_object *mirror, array_object *value) {
    PyObject *origin = Py_NewRef((PyObject *)mirror->owner->origin);
    PyObject *result = PyObject_CallFunctionObjArgs(hook, mirror, value, NULL);
    Py_DECREF(origin);
    return result;
}

bool array_write_through(array_object *mirror, array_object *value) {
    PyObject *result = call_hook(hooks.write_mirror, mirror, value);
    Py_XDECREF(result);
    return result;
}

/* Another thread may have made a later copy meanwhile. One that is only planned counts as none. */
static bool copy_origin(array_object *mirror) {
    uint64_t version = mirror->origin->version;
    PyObject *copy = call_hook(hooks.read_mirror, mirror, NULL);
    if (!copy) return false;
    if (mirror->origin && mirror->version < version) {
        mirror->version = planning ? 0 : version;
        Py_CLEAR(mirror->bounds);
        array_hold(mirror, ((array_object *)copy)->matrix);
    }
    Py_DECREF(copy);
    return true;
}

bool array_refresh(array_object *owner) {
    if (is_stale(owner) && !copy_origin(owner)) return false;
    if (can_detach(owner) && !is_stale(owner)) {
        owner->offset = 0;
        Py_CLEAR(owner->origin);
    }
    return true;
}

bool array_detach(array_object *owner) { return !can_detach(owner) || array_refresh(owner); }
