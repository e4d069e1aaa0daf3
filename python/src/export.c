/* A matrix's side of the DLPack protocol: __dlpack__ and __dlpack_device__. */
#include "binding.h"
#include "tensor.h"

enum { NO_SYNCHRONISATION = -1 }; /* in place of a stream */

typedef struct device {
    int32_t type, id;
} device;

typedef struct request {
    device wanted;
    void *stream;
    bool versioned;
    int ndim; /* a column can also be given with one axis, or one element with none */
    enum { COPY_IF_NEEDED, COPY_NEVER, COPY_ALWAYS } copy;
} request;

static bool same_device(device a, device b) {
    return a.type == b.type && (a.type == kDLCPU || a.id == b.id);
}

static void end_export(any_tensor tensor) {
    cleanup saved = cleanup_begin();
    tensor_delete(tensor);
    cleanup_end(saved);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, PLAIN_NAME))
        end_export((any_tensor){.plain = PyCapsule_GetPointer(capsule, PLAIN_NAME)});
    else if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        end_export((any_tensor){.versioned = PyCapsule_GetPointer(capsule, VERSIONED_NAME)});
}

/* The consumer's stream may be gone when the deleter runs, so berth then follows the default.
 * A copy is the consumer's alone, so it may be written. */
static PyObject *make_capsule(berth_matrix *handle, berth_flags flags, const request *asked) {
    berth_access access = asked->copy == COPY_ALWAYS ? BERTH_READ_WRITE : BERTH_READ;
    any_tensor made = {0};
    if (!CALL(asked->versioned
                  ? berth_dlpack_export_versioned(handle, access, flags, asked->stream, NULL,
                                                  &made.versioned)
                  : berth_dlpack_export(handle, access, flags, asked->stream, NULL, &made.plain)))
        return NULL;
    if (made.plain) made.plain->dl_tensor.ndim = asked->ndim;
#ifdef DLPACK_MAJOR_VERSION
    if (made.versioned) made.versioned->dl_tensor.ndim = asked->ndim;
#endif
#ifdef DLPACK_FLAG_BITMASK_IS_COPIED
    if (made.versioned && asked->copy == COPY_ALWAYS)
        made.versioned->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
#endif
    PyObject *capsule = made.plain ? PyCapsule_New(made.plain, PLAIN_NAME, destroy_capsule)
                                   : PyCapsule_New(made.versioned, VERSIONED_NAME, destroy_capsule);
    if (!capsule) end_export(made);
    return capsule;
}

static bool find_device(const matrix_object *matrix, berth_flags flags, device *out) {
    return CALL(berth_dlpack_device(matrix->handle, flags, &out->type, &out->id));
}

/* A consumer picks its stream by the answer, so the export must then keep to it. */
static bool settle_device(matrix_object *matrix, device *out) {
    if (!check_computed(matrix) || !find_device(matrix, matrix->export_flags, out)) return false;
    matrix->export_flags = out->type == kDLCPU ? BERTH_FORCE_CPU : BERTH_FORCE_GPU;
    return true;
}

PyObject *matrix_dlpack_device(PyObject *self, PyObject *Py_UNUSED(unused)) {
    device home;
    if (!settle_device((matrix_object *)self, &home)) return NULL;
    return Py_BuildValue("ii", home.type, home.id);
}

/* The flags that name the host, or a context on the wanted GPU. */
static bool find_place(const matrix_object *matrix, device wanted, berth_flags *out) {
    *out = BERTH_FORCE_CPU;
    if (wanted.type == kDLCPU) return true;
    for (int i = 0, count = count_contexts(); i < count; i++) {
        device found;
        *out = BERTH_ON(i);
        if (find_device(matrix, *out, &found)) {
            if (same_device(found, wanted)) return true;
        } else if (is_berth_error()) {
            PyErr_Clear(); /* the context is retired, and another may serve */
        } else {
            return false;
        }
    }
    PyErr_Format(PyExc_BufferError, "berth has no context on device %d of type %d", wanted.id,
                 wanted.type);
    return false;
}

static PyObject *export_copy(const matrix_object *matrix, const request *asked) {
    berth_flags flags;
    matrix_object *copy =
        find_place(matrix, asked->wanted, &flags) ? matrix_copy(matrix, flags) : NULL;
    PyObject *capsule = copy ? make_capsule(copy->handle, flags, asked) : NULL;
    Py_XDECREF((PyObject *)copy);
    return capsule;
}

static bool needs_download(const matrix_object *matrix) {
    berth_matrix_info info = {.size = sizeof info};
    berth_matrix_describe(matrix->handle, &info);
    return !info.on_host && info.on_contexts;
}

static PyObject *export_shared(const matrix_object *matrix, device home, const request *asked) {
    bool to_host = asked->wanted.type == kDLCPU, moves = !same_device(asked->wanted, home);
    if (moves && !to_host)
        return PyErr_Format(PyExc_BufferError,
                            "a matrix is shared from the host or from where it is; "
                            "see its gpu() method, or pass copy=True");
    if (moves && asked->copy == COPY_NEVER && needs_download(matrix))
        return PyErr_Format(PyExc_BufferError,
                            "the matrix is only on a GPU, and copy=False forbids a download");
    return make_capsule(matrix->handle, to_host ? BERTH_FORCE_CPU : BERTH_FORCE_GPU, asked);
}

static bool read_pair(PyObject *given, int32_t *first, int32_t *second) {
    return given == Py_None || PyArg_Parse(given, "(ii)", first, second);
}

static bool read_request(PyObject *arguments, PyObject *keywords, device home, request *out) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *max_version = Py_None, *wanted = Py_None, *copy = Py_None;
    int32_t major = 0, minor;
    int copies = 0;
    *out = (request){.wanted = home};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOOO", names, &stream, &max_version,
                                     &wanted, &copy) ||
        !read_pair(max_version, &major, &minor) ||
        !read_pair(wanted, &out->wanted.type, &out->wanted.id) || !PyArg_Parse(copy, "p", &copies))
        return false;
    out->versioned = HAS_VERSIONS && major >= 1;
    if (copy != Py_None) out->copy = copies ? COPY_ALWAYS : COPY_NEVER;
    if (stream != Py_None && out->wanted.type == kDLCUDA &&
        PyLong_AsLongLong(stream) != NO_SYNCHRONISATION)
        out->stream = PyLong_AsVoidPtr(stream);
    return !PyErr_Occurred();
}

PyObject *matrix_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords) {
    matrix_object *matrix = (matrix_object *)self;
    device home;
    request asked;
    if (!settle_device(matrix, &home) || !read_request(arguments, keywords, home, &asked))
        return NULL;
    asked.ndim = matrix->export_ndim;
    return asked.copy == COPY_ALWAYS ? export_copy(matrix, &asked)
                                     : export_shared(matrix, home, &asked);
}
