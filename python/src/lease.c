/* The Lease type. The package's lease() makes a context manager of it. */
#include "binding.h"

typedef struct lease_object {
    PyObject base;
    berth_lease *handle; /* NULL once released, since berth gives the same address to the next */
    uint64_t owner;
} lease_object;

PyTypeObject *lease_type;

/* Unlike the system's identifiers, these are never reused. The GIL guards the count. */
static uint64_t thread_number(void) {
    static uint64_t count;
    static _Thread_local uint64_t number;
    if (!number) number = ++count;
    return number;
}

static bool is_owner(PyObject *self) { return ((lease_object *)self)->owner == thread_number(); }

static berth_lease *handle_of(PyObject *self) { return ((lease_object *)self)->handle; }

PyObject *lease_acquire(PyObject *Py_UNUSED(module), PyObject *arguments) {
    long long bytes, timeout_ms;
    unsigned flags;
    if (!PyArg_ParseTuple(arguments, "LLI", &bytes, &timeout_ms, &flags)) return NULL;
    if (bytes < 0) return PyErr_Format(PyExc_ValueError, "a lease cannot have %lld bytes", bytes);
    berth_pool *pool = berth_runtime_pool(shared_runtime());
    PyObject *self = pool ? PyType_GenericAlloc(lease_type, 0) : NULL;
    if (self) ((lease_object *)self)->owner = thread_number();
    if (self && !CALL(berth_lease_acquire(pool, (uint64_t)bytes, timeout_ms, flags,
                                          &((lease_object *)self)->handle)))
        Py_CLEAR(self);
    return self;
}

static PyObject *release(PyObject *self, PyObject *Py_UNUSED(unused)) {
    berth_lease *handle = handle_of(self);
    if (handle && !is_owner(self))
        return refuse_argument("only the thread that took a lease may release it");
    ((lease_object *)self)->handle = NULL;
    if (handle && !CALL(berth_lease_release(handle))) return NULL;
    return Py_NewRef(Py_None);
}

/* An interrupt may come after the wait and before anything has promised to release the lease. */
static void destroy(PyObject *self) {
    if (handle_of(self) && is_owner(self)) {
        cleanup saved = cleanup_begin();
        berth_lease_release(handle_of(self));
        cleanup_end(saved);
    }
    PyObject_Free(self);
    Py_DECREF((PyObject *)lease_type);
}

static bool check_held(PyObject *self) {
    if (!handle_of(self)) PyErr_SetString(PyExc_ValueError, "the lease is already released");
    return handle_of(self);
}

static PyObject *wait_for(PyObject *self, PyObject *Py_UNUSED(unused)) {
    if (!check_held(self) || !CALL(berth_lease_wait(handle_of(self)))) return NULL;
    return Py_NewRef(Py_None);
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
                              {Py_tp_dealloc, destroy},
                              {Py_tp_methods, methods},
                              {Py_tp_getset, attributes},
                              {0}};

PyType_Spec lease_spec = {"berth.Lease", sizeof(lease_object), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
