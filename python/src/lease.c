/* The Lease type. The package's lease() makes a context manager of it. */
#include "binding.h"

typedef struct lease_object {
    PyObject base;
    berth_lease *handle; /* NULL once released, since berth gives the same address to the next */
} lease_object;

static berth_lease *handle_of(PyObject *self) { return ((lease_object *)self)->handle; }

static PyObject *acquire(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    long long bytes, timeout_ms;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "LLI", &bytes, &timeout_ms, &flags)) return NULL;
    if (bytes < 0) return PyErr_Format(PyExc_ValueError, "a lease cannot have %lld bytes", bytes);
    berth_pool *pool = berth_runtime_pool(shared_runtime());
    PyObject *self = pool ? PyType_GenericAlloc(type, 0) : NULL;
    if (self && !CALL(berth_lease_acquire(pool, (uint64_t)bytes, timeout_ms, flags,
                                          &((lease_object *)self)->handle)))
        Py_CLEAR(self);
    return self;
}

static PyObject *release(PyObject *self, PyObject *Py_UNUSED(unused)) {
    berth_lease *handle = handle_of(self);
    ((lease_object *)self)->handle = NULL;
    if (handle && !CALL(berth_lease_release(handle))) return NULL;
    Py_RETURN_NONE;
}

static bool check_held(PyObject *self) {
    if (!handle_of(self)) PyErr_SetString(PyExc_ValueError, "the lease is already released");
    return handle_of(self);
}

static PyObject *wait_for(PyObject *self, PyObject *Py_UNUSED(unused)) {
    if (!check_held(self) || !CALL(berth_lease_wait(handle_of(self)))) return NULL;
    Py_RETURN_NONE;
}

static PyObject *get_context(PyObject *self, void *Py_UNUSED(closure)) {
    return check_held(self) ? PyLong_FromLong(berth_lease_context(handle_of(self))) : NULL;
}

static PyObject *get_stream(PyObject *self, void *Py_UNUSED(closure)) {
    if (!check_held(self)) return NULL;
    return PyLong_FromVoidPtr(berth_lease_native(handle_of(self), BERTH_NATIVE_STREAM));
}

static PyMethodDef methods[] = {
    {"wait", wait_for, METH_NOARGS, "Waits for the work on the lease's stream."},
    {"release", release, METH_NOARGS, "Returns the lease without waiting."},
    {0}};

static PyGetSetDef attributes[] = {
    {"context", get_context, NULL, "The number of its context.", NULL},
    {"stream", get_stream, NULL, "Its cudaStream_t, as a number; 0 on a simulated GPU.", NULL},
    {0}};

static PyType_Slot slots[] = {{Py_tp_doc, "A lane of a GPU and a share of its memory."},
                              {Py_tp_new, acquire},
                              {Py_tp_methods, methods},
                              {Py_tp_getset, attributes},
                              {0}};

PyType_Spec lease_spec = {"berth.Lease", sizeof(lease_object), 0, Py_TPFLAGS_DEFAULT, slots};
