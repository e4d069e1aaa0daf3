/* Other libraries' arrays, both ways: Python's buffer and DLPack protocols, over berth's DLPack. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <string.h>

#include "binding.h"

#define PLAIN_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"
#ifdef DLPACK_MAJOR_VERSION
enum { HAS_VERSIONS = true };
#else
enum { HAS_VERSIONS = false };
#endif

/* The protocol's numbers for streams. Those above are handles. */
enum { NO_SYNCHRONISATION = -1, LEGACY_DEFAULT_STREAM = 1 };

bool is_array(PyObject *object) {
    if (is_matrix(object)) return true;
    if (PyFloat_Check(object) || PyLong_Check(object)) return false;
    return PyObject_HasAttrString(object, "__dlpack__") ||
           (PyObject_CheckBuffer(object) && !PyNumber_Check(object));
}

/* A Python buffer, dressed as a tensor. */
typedef struct held_buffer {
    DLManagedTensor tensor;
    Py_buffer view;
    int64_t shape[2], strides[2];
} held_buffer;

static void release_held_buffer(DLManagedTensor *tensor) {
    held_buffer *held = tensor->manager_ctx;
    if (!exiting) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyBuffer_Release(&held->view);
        PyGILState_Release(state);
    }
    free(held);
}

static bool describe_buffer(held_buffer *held) {
    const Py_buffer *view = &held->view;
    const char *given = view->format ? view->format : "B";
    const char *format = given + strspn(given, PY_LITTLE_ENDIAN ? "@=<" : "@=>");
    if (strcmp(format, "d") != 0 && strcmp(format, "f") != 0) {
        PyErr_Format(PyExc_TypeError,
                     "the elements have the format '%s'; they must be float32 or float64", given);
        return false;
    }
    for (int i = 0; i < view->ndim && i < 2; i++) {
        held->shape[i] = view->shape[i];
        /* A stride that is no whole number of elements is refused like any other bad one. */
        if (view->strides && view->strides[i] % view->itemsize == 0)
            held->strides[i] = view->strides[i] / view->itemsize;
    }
    DLTensor tensor = {.data = view->buf,
                       .device = {kDLCPU, 0},
                       .ndim = view->ndim,
                       .dtype = {kDLFloat, (uint8_t)(8 * view->itemsize), 1},
                       .shape = held->shape,
                       .strides = view->strides ? held->strides : NULL};
    held->tensor = (DLManagedTensor){tensor, held, release_held_buffer};
    return true;
}

typedef struct imported_array {
    berth_matrix *handle;
    int axes;
} imported_array;

static bool import_buffer(berth_runtime *runtime, PyObject *array, imported_array *out) {
    held_buffer *held = calloc(1, sizeof *held);
    if (!held) return PyErr_NoMemory();
    bool has_view = PyObject_GetBuffer(array, &held->view, PyBUF_RECORDS_RO) == 0;
    out->axes = held->view.ndim;
    if (has_view && describe_buffer(held) &&
        CALL(berth_dlpack_import(runtime, &held->tensor, BERTH_READ, NULL, &out->handle)))
        return true;
    if (has_view) PyBuffer_Release(&held->view);
    free(held);
    return false;
}

static bool read_device_type(PyObject *array, int *type) {
    int id;
    PyObject *device = PyObject_CallMethod(array, "__dlpack_device__", NULL);
    bool known = device && PyArg_Parse(device, "(ii)", type, &id);
    Py_XDECREF(device);
    return known;
}

/* The producer orders the default stream after its work, and berth then follows that stream. */
static PyObject *ask_for_capsule(PyObject *array, int device_type, bool versioned) {
    PyObject *export = PyObject_GetAttrString(array, "__dlpack__");
    PyObject *nothing = export ? PyTuple_New(0) : NULL;
    PyObject *stream =
        device_type == kDLCUDA ? PyLong_FromLong(LEGACY_DEFAULT_STREAM) : Py_NewRef(Py_None);
    PyObject *keywords = nothing ? Py_BuildValue(versioned ? "{sOs(ii)}" : "{sO}", "stream", stream,
                                                 "max_version", 1, 0)
                                 : NULL;
    PyObject *capsule = keywords ? PyObject_Call(export, nothing, keywords) : NULL;
    Py_XDECREF(keywords);
    Py_XDECREF(stream);
    Py_XDECREF(nothing);
    Py_XDECREF(export);
    if (capsule || !versioned || !PyErr_ExceptionMatches(PyExc_TypeError)) return capsule;
    PyErr_Clear(); /* the producer is older than versions */
    return ask_for_capsule(array, device_type, false);
}

static int count_axes(const void *tensor, bool versioned) {
#ifdef DLPACK_MAJOR_VERSION
    if (versioned) return ((const struct DLManagedTensorVersioned *)tensor)->dl_tensor.ndim;
#endif
    return versioned ? 0 : ((const DLManagedTensor *)tensor)->dl_tensor.ndim;
}

static bool import_capsule(berth_runtime *runtime, PyObject *array, int device_type,
                           imported_array *out) {
    PyObject *capsule = ask_for_capsule(array, device_type, HAS_VERSIONS);
    if (!capsule) return false;
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    void *tensor = PyCapsule_GetPointer(capsule, versioned ? VERSIONED_NAME : PLAIN_NAME);
    bool imported =
        tensor &&
        CALL(versioned
                 ? berth_dlpack_import_versioned(runtime, tensor, BERTH_READ, NULL, &out->handle)
                 : berth_dlpack_import(runtime, tensor, BERTH_READ, NULL, &out->handle));
    if (imported) {
        out->axes = count_axes(tensor, versioned);
        PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED_NAME : "used_" PLAIN_NAME);
    }
    Py_DECREF(capsule);
    return imported;
}

/* On the host the buffer protocol goes first, since it also serves arrays that are read-only. */
static bool import_array(berth_runtime *runtime, PyObject *array, imported_array *out) {
    int device_type = kDLCPU;
    bool has_dlpack = PyObject_HasAttrString(array, "__dlpack__");
    if (has_dlpack && !read_device_type(array, &device_type)) return false;
    if (device_type == kDLCPU && PyObject_CheckBuffer(array))
        return import_buffer(runtime, array, out);
    if (has_dlpack) return import_capsule(runtime, array, device_type, out);
    PyErr_Format(PyExc_TypeError, "%R has neither a buffer nor __dlpack__", Py_TYPE(array));
    return false;
}

matrix_object *as_matrix(PyObject *object) {
    if (is_matrix(object)) return (matrix_object *)Py_NewRef(object);
    berth_runtime *runtime = shared_runtime();
    imported_array array = {0};
    if (!runtime || !import_array(runtime, object, &array)) return NULL;
    matrix_object *matrix = matrix_adopt(array.handle);
    if (matrix) matrix->from_vector = array.axes == 1;
    return matrix;
}

static void end_export(void *tensor, bool versioned) {
    PyObject *kind, *value, *traceback;
    PyErr_Fetch(&kind, &value, &traceback);
    call_begin();
#ifdef DLPACK_MAJOR_VERSION
    if (versioned) ((struct DLManagedTensorVersioned *)tensor)->deleter(tensor);
#endif
    if (!versioned) ((DLManagedTensor *)tensor)->deleter(tensor);
    call_end(BERTH_OK);
    PyErr_Restore(kind, value, traceback);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_capsule(PyObject *capsule) {
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED_NAME);
    if (versioned || PyCapsule_IsValid(capsule, PLAIN_NAME))
        end_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)), versioned);
}

/* The consumer's stream may be gone when the deleter runs, so berth then follows the default. */
static PyObject *make_capsule(berth_matrix *handle, berth_flags flags, void *stream,
                              bool versioned) {
    DLManagedTensor *plain = NULL;
    struct DLManagedTensorVersioned *newer = NULL;
    if (!CALL(versioned
                  ? berth_dlpack_export_versioned(handle, BERTH_READ, flags, stream, NULL, &newer)
                  : berth_dlpack_export(handle, BERTH_READ, flags, stream, NULL, &plain)))
        return NULL;
    void *tensor = versioned ? (void *)newer : plain;
    PyObject *capsule =
        PyCapsule_New(tensor, versioned ? VERSIONED_NAME : PLAIN_NAME, destroy_capsule);
    if (!capsule) end_export(tensor, versioned);
    return capsule;
}

/* A consumer picks its stream by the answer, so the export must then keep to it. */
static bool settle_device(matrix_object *matrix, int32_t *type, int32_t *id) {
    berth_flags flags = matrix->export_flags;
    if (!check_computed(matrix) || !CALL(berth_dlpack_device(matrix->handle, flags, type, id)))
        return false;
    matrix->export_flags = *type == kDLCPU ? BERTH_FORCE_CPU : BERTH_FORCE_GPU;
    return true;
}

PyObject *matrix_dlpack_device(PyObject *self, PyObject *Py_UNUSED(unused)) {
    int32_t type, id;
    return settle_device((matrix_object *)self, &type, &id) ? Py_BuildValue("ii", type, id) : NULL;
}

static bool read_stream(PyObject *given, int32_t device_type, void **out) {
    *out = NULL;
    if (given == Py_None || device_type != kDLCUDA) return true;
    if (PyLong_AsLongLong(given) != NO_SYNCHRONISATION) *out = PyLong_AsVoidPtr(given);
    return !PyErr_Occurred();
}

PyObject *matrix_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *max_version = Py_None, *wanted = Py_None;
    int copy = 0;
    matrix_object *matrix = (matrix_object *)self;
    int32_t type, id;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOp", names, &stream, &max_version,
                                     &wanted, &copy) ||
        !settle_device(matrix, &type, &id))
        return NULL;
    int wanted_type = type, wanted_id = id;
    if (wanted != Py_None && !PyArg_Parse(wanted, "(ii)", &wanted_type, &wanted_id)) return NULL;
    if (copy || (wanted_type != kDLCPU && (wanted_type != type || wanted_id != id)))
        return PyErr_Format(PyExc_BufferError,
                            "a matrix is exported with no copy, from the host or from where it "
                            "is; see its gpu() method");

    berth_flags flags = wanted_type == kDLCPU ? BERTH_FORCE_CPU : BERTH_FORCE_GPU;
    void *first_stream;
    int major = 0, minor;
    if (max_version != Py_None && !PyArg_Parse(max_version, "(ii)", &major, &minor)) return NULL;
    if (!read_stream(stream, wanted_type, &first_stream)) return NULL;
    return make_capsule(matrix->handle, flags, first_stream, HAS_VERSIONS && major >= 1);
}

typedef struct lent_buffer {
    DLManagedTensor *tensor;
    Py_ssize_t shape[2], strides[2];
} lent_buffer;

static bool has_order_asked_for(const Py_buffer *view, int flags) {
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS) return PyBuffer_IsContiguous(view, 'F');
    if ((flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS)
        return PyBuffer_IsContiguous(view, 'A');
    bool by_rows = (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS ||
                   (flags & PyBUF_STRIDES) != PyBUF_STRIDES;
    return !by_rows || PyBuffer_IsContiguous(view, 'C');
}

int matrix_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    if (!check_computed((matrix_object *)self)) return -1;
    lent_buffer *lent = malloc(sizeof *lent);
    if (!lent) PyErr_NoMemory();
    if (!lent || !CALL(berth_dlpack_export(((matrix_object *)self)->handle, BERTH_READ,
                                           BERTH_FORCE_CPU, NULL, NULL, &lent->tensor))) {
        free(lent);
        return -1;
    }
    const DLTensor *tensor = &lent->tensor->dl_tensor;
    Py_ssize_t element_bytes = tensor->dtype.bits / 8;
    for (int i = 0; i < 2; i++) {
        lent->shape[i] = tensor->shape[i];
        lent->strides[i] = tensor->strides[i] * element_bytes;
    }
    *view = (Py_buffer){.buf = tensor->data,
                        .len = lent->shape[0] * lent->shape[1] * element_bytes,
                        .itemsize = element_bytes,
                        .readonly = 1,
                        .ndim = 2,
                        .format = element_bytes == sizeof(double) ? "d" : "f",
                        .shape = lent->shape,
                        .strides = lent->strides,
                        .internal = lent};
    if (!(flags & PyBUF_WRITABLE) && has_order_asked_for(view, flags)) {
        view->obj = Py_NewRef(self);
        return 0;
    }
    matrix_release_buffer(self, view);
    PyErr_SetString(PyExc_BufferError, "a matrix is lent read-only, and in the order that it has");
    return -1;
}

void matrix_release_buffer(PyObject *Py_UNUSED(self), Py_buffer *view) {
    lent_buffer *lent = view->internal;
    end_export(lent->tensor, false);
    free(lent);
}
