/* A matrix's host memory, lent by Python's buffer protocol, and so to NumPy. */
#include <stdlib.h>

#include "binding.h"
#include "tensor.h"

/* When a request for a buffer fails, NumPy drops the exception and calls __array__. An error of
 * berth's then comes again by itself, but what a signal's handler raised would be lost, so it is
 * kept for __array__ until Python code next runs. Only the main thread ever keeps one. */
static _Thread_local struct { PyObject *kind, *value, *traceback; } interruption;

static int forget_interruption(void *Py_UNUSED(unused)) {
    Py_CLEAR(interruption.kind);
    Py_CLEAR(interruption.value);
    Py_CLEAR(interruption.traceback);
    return 0;
}

static void raise_interruption(void) {
    PyErr_Restore(Py_XNewRef(interruption.kind), Py_XNewRef(interruption.value),
                  Py_XNewRef(interruption.traceback));
}

static void keep_interruption(void) {
    if (interruption.kind || Py_AddPendingCall(forget_interruption, NULL) < 0) return;
    PyErr_Fetch(&interruption.kind, &interruption.value, &interruption.traceback);
    raise_interruption();
}

typedef struct lent_buffer {
    DLManagedTensor *tensor;
    Py_ssize_t shape[2], strides[2];
} lent_buffer;

static bool lend(const matrix_object *matrix, Py_buffer *out) {
    lent_buffer *lent = malloc(sizeof *lent);
    if (!lent) return PyErr_NoMemory();
    berth_status status;
    if (!CALL(status = berth_dlpack_export(matrix->handle, BERTH_READ, BERTH_FORCE_CPU, NULL, NULL,
                                           &lent->tensor))) {
        if (status == BERTH_ERR_INTERRUPTED) keep_interruption();
        free(lent);
        return false;
    }
    const DLTensor *tensor = &lent->tensor->dl_tensor;
    Py_ssize_t element_bytes = tensor->dtype.bits / 8;
    for (int i = 0; i < 2; i++) {
        lent->shape[i] = tensor->shape[i];
        lent->strides[i] = tensor->strides[i] * element_bytes;
    }
    *out = (Py_buffer){.buf = tensor->data,
                       .len = lent->shape[0] * lent->shape[1] * element_bytes,
                       .itemsize = element_bytes,
                       .readonly = 1,
                       .ndim = matrix->export_ndim,
                       .format = matrix->dtype == BERTH_I64   ? "l"
                                 : matrix->dtype == BERTH_F64 ? "d"
                                                              : "f",
                       .shape = lent->shape,
                       .strides = lent->strides,
                       .internal = lent};
    return true;
}

/* Most of the flags are several bits, since they imply others. */
static bool asks_for(int flags, int wanted) { return (flags & wanted) == wanted; }

/* A consumer that takes no strides assumes that row follows row. */
static bool has_order_asked_for(const Py_buffer *view, int flags) {
    bool by_rows = PyBuffer_IsContiguous(view, 'C'), by_columns = PyBuffer_IsContiguous(view, 'F');
    if (!by_rows && (asks_for(flags, PyBUF_C_CONTIGUOUS) || !asks_for(flags, PyBUF_STRIDES)))
        return false;
    if (!by_columns && asks_for(flags, PyBUF_F_CONTIGUOUS)) return false;
    return by_rows || by_columns || !asks_for(flags, PyBUF_ANY_CONTIGUOUS);
}

static void omit_what_was_not_asked_for(Py_buffer *view, int flags) {
    if (!asks_for(flags, PyBUF_FORMAT)) view->format = NULL;
    if (!asks_for(flags, PyBUF_STRIDES)) view->strides = NULL;
    if (!asks_for(flags, PyBUF_ND)) {
        view->shape = NULL;
        view->ndim = 1;
    }
}

static int refuse_buffer(const char *message) {
    PyErr_SetString(PyExc_BufferError, message);
    return -1;
}

int matrix_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    const matrix_object *matrix = (matrix_object *)self;
    view->obj = NULL;
    if (asks_for(flags, PyBUF_WRITABLE)) return refuse_buffer("a matrix is lent read-only");
    if (!check_computed(matrix) || !lend(matrix, view)) return -1;
    if (!has_order_asked_for(view, flags)) {
        matrix_release_buffer(self, view);
        return refuse_buffer(
            "the matrix is not contiguous in the order that was asked for; "
            "bytes(m) copies it row by row");
    }
    omit_what_was_not_asked_for(view, flags);
    view->obj = Py_NewRef(self);
    return 0;
}

void matrix_release_buffer(PyObject *Py_UNUSED(self), Py_buffer *view) {
    lent_buffer *lent = view->internal;
    cleanup saved = cleanup_begin();
    lent->tensor->deleter(lent->tensor);
    cleanup_end(saved);
    free(lent);
}

PyObject *matrix_to_numpy(PyObject *self, PyObject *arguments, PyObject *keywords) {
    if (interruption.kind) {
        raise_interruption();
        forget_interruption(NULL);
        return NULL;
    }
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *convert = numpy ? PyObject_GetAttrString(numpy, "asarray") : NULL;
    PyObject *first = convert ? Py_BuildValue("(N)", PyMemoryView_FromObject(self)) : NULL;
    PyObject *all = first ? PySequence_Concat(first, arguments) : NULL;
    PyObject *array = all ? PyObject_Call(convert, all, keywords) : NULL;
    Py_XDECREF(all);
    Py_XDECREF(first);
    Py_XDECREF(convert);
    Py_XDECREF(numpy);
    return array;
}
