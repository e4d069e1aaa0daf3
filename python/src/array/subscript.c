/* Indexing by integers, unit slices, None and an ellipsis, which gives a window. Python does the
 * rest, and has NumPy word the errors. */
#include "array.h"

enum { NEW_AXIS = -1 };

/* A window as a key narrows it. */
typedef struct narrowing {
    int64_t start[2], extent[2];
    int used, ndim; /* how many of the array's axes have been indexed, and how many result */
    int along[2];   /* for each axis of the result, the matrix's, or NEW_AXIS */
    bool has_ellipsis;
} narrowing;

static bool add_axis(narrowing *self, int along) {
    if (self->ndim == 2) return false;
    self->along[self->ndim++] = along;
    return true;
}

static bool keep_axes(narrowing *self, const array_object *array, int count) {
    for (; count > 0; count--)
        if (!add_axis(self, self->used++ ^ array->is_flipped)) return false;
    return true;
}

static bool narrow(narrowing *self, const array_object *array, PyObject *item) {
    if (self->used == array->ndim) return false;
    int along = self->used++ ^ array->is_flipped;
    Py_ssize_t start, stop, step, length = self->extent[along];
    if (PySlice_Check(item)) {
        if (PySlice_Unpack(item, &start, &stop, &step) < 0) return false;
        self->extent[along] = PySlice_AdjustIndices(length, &start, &stop, step);
        if (step != 1 && self->extent[along] > 1) return false;
        self->start[along] += self->extent[along] ? start : 0;
        return add_axis(self, along);
    }
    if (!PyLong_CheckExact(item) && (PyObject *)Py_TYPE(item) != hooks.scalar_types[KIND_INT])
        return false;
    start = PyNumber_AsSsize_t(item, NULL);
    self->start[along] += start < 0 ? start + length : start;
    self->extent[along] = 1;
    return start >= -length && start < length;
}

static bool apply_key(narrowing *self, const array_object *array, PyObject *key) {
    if (!PyTuple_CheckExact(key) && key != Py_None && key != Py_Ellipsis)
        return narrow(self, array, key);
    bool is_tuple = PyTuple_CheckExact(key);
    Py_ssize_t count = is_tuple ? PyTuple_Size(key) : 1;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(key, i) : key;
        if (item != Py_Ellipsis) {
            if (!(item == Py_None ? add_axis(self, NEW_AXIS) : narrow(self, array, item)))
                return false;
            continue;
        }
        int skipped = array->ndim - self->used;
        for (Py_ssize_t later = i + 1; later < count; later++)
            skipped -= PyTuple_GetItem(key, later) != Py_None;
        if (self->has_ellipsis || !keep_axes(self, array, skipped)) return false;
        self->has_ellipsis = true;
    }
    return true;
}

/* NULL with no exception if the key is of another sort. */
static array_object *window_for(array_object *array, PyObject *key, bool *is_element) {
    narrowing found = {{array->start[0], array->start[1]},
                       {array->extent[0], array->extent[1]},
                       .along = {NEW_AXIS, NEW_AXIS}};
    if (!apply_key(&found, array, key) || !keep_axes(&found, array, array->ndim - found.used))
        return NULL;
    array_object *view = array_view(array);
    if (!view) return NULL;
    for (int along = 0; along < 2; along++) {
        view->start[along] = found.start[along];
        view->extent[along] = found.extent[along];
    }
    view->ndim = found.ndim;
    view->is_flipped = found.along[0] == 1 || found.along[1] == 0;
    *is_element = !found.ndim && !found.has_ellipsis;
    return view;
}

/* So that reading a part of a mirror does not copy all of it again. */
static array_object *as_own_mirror(array_object *view) {
    array_object *mirror =
        array_mirror(view, 0, shape_of(view), (int64_t[]){step_of(view, 0), step_of(view, 1)});
    array_release(view);
    return mirror;
}

PyObject *array_get_item(PyObject *self, PyObject *key) {
    array_object *array = (array_object *)self;
    if (!array_detach(array->owner)) return NULL;
    bool is_element;
    array_object *view = window_for(array, key, &is_element);
    if (view && is_stale(view->owner) && !covers_owner(view)) view = as_own_mirror(view);
    if (!view)
        return PyErr_Occurred() ? NULL
                                : PyObject_CallFunctionObjArgs(hooks.get_item, self, key, NULL);
    if (!is_element && !array->is_scalar) return (PyObject *)view;
    array_object *copy = array_copy(view);
    array_release(view);
    if (copy) copy->is_scalar = is_element;
    return (PyObject *)copy;
}

int array_set_item(PyObject *self, PyObject *key, PyObject *value) {
    array_object *array = (array_object *)self, *given = (array_object *)value;
    if (!value || array->is_scalar) {
        PyErr_SetString(
            value ? PyExc_TypeError : PyExc_ValueError,
            value ? "a scalar does not support item assignment" : "cannot delete array elements");
        return -1;
    }
    bool is_ready = is_ndarray(value) && given->kind == array->kind, is_element;
    array_object *view = is_ready ? window_for(array, key, &is_element) : NULL;
    is_ready = view && broadcasts_to(shape_of(given), shape_of(view));
    bool is_done = is_ready && array_assign(view, given);
    array_release(view);
    if (!is_ready && !PyErr_Occurred()) {
        PyObject *result = PyObject_CallFunctionObjArgs(hooks.set_item, self, key, value, NULL);
        is_done = result;
        Py_XDECREF(result);
    }
    return is_done ? 0 : -1;
}
