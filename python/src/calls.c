/* The way into the library and back: the GIL, signals, exceptions, and the interpreter's exit. */
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "binding.h"

static PyObject *errors[BERTH_ERR_NUMERIC + 1]; /* by status; the first is the base of the rest */

/* The interpreter forgets a daemon thread's state at exit, so it is kept here. It is never cleared:
 * a deleter or a signal's handler that calls in again does so with the same state. */
static _Thread_local PyThreadState *saved_state;

/* Python runs handlers only on the main thread. Another must not even ask for the GIL here: if the
 * interpreter were exiting, that would end the thread in the middle of berth's wait. */
int run_signal_handlers(void *Py_UNUSED(unused)) {
    if (gettid() != getpid()) return 0;
    PyEval_RestoreThread(saved_state);
    bool raised = PyErr_CheckSignals() < 0;
    PyEval_SaveThread();
    return raised;
}

void call_begin(void) { saved_state = PyEval_SaveThread(); }

bool call_end(berth_status status) {
    PyEval_RestoreThread(saved_state);
    return check_status(status);
}

bool check_status(berth_status status) {
    if (status == BERTH_OK) return true;
    if (PyErr_Occurred()) return false; /* a signal's handler raised it */
    bool has_class = status <= BERTH_ERR_NUMERIC && errors[status];
    PyErr_Format(errors[has_class ? status : 0], "%s", berth_last_error());
    return false;
}

cleanup cleanup_begin(void) {
    cleanup saved;
    PyErr_Fetch(&saved.kind, &saved.value, &saved.traceback);
    saved.state = PyEval_SaveThread();
    return saved;
}

void cleanup_end(cleanup saved) {
    PyEval_RestoreThread(saved.state);
    PyErr_Restore(saved.kind, saved.value, saved.traceback);
}

PyObject *refuse_argument(const char *message) {
    PyErr_SetString(errors[BERTH_ERR_ARGUMENT], message);
    return NULL;
}

bool is_berth_error(void) { return PyErr_ExceptionMatches(errors[0]); }

static bool add_error(PyObject *module, berth_status status, const char *name, PyObject *builtin) {
    PyObject *bases = status ? PyTuple_Pack(2, errors[0], builtin) : PyTuple_Pack(1, builtin);
    errors[status] = bases ? PyErr_NewException(name, bases, NULL) : NULL;
    Py_XDECREF(bases);
    return PyModule_AddObjectRef(module, strchr(name, '.') + 1, errors[status]) == 0;
}

bool add_errors(PyObject *module) {
    return add_error(module, BERTH_OK, "berth.Error", PyExc_Exception) &&
           add_error(module, BERTH_ERR_ARGUMENT, "berth.ArgumentError", PyExc_ValueError) &&
           add_error(module, BERTH_ERR_NO_DEVICE, "berth.NoDeviceError", PyExc_RuntimeError) &&
           add_error(module, BERTH_ERR_NO_MEMORY, "berth.NoMemoryError", PyExc_MemoryError) &&
           add_error(module, BERTH_ERR_TIMEOUT, "berth.TimedOutError", PyExc_TimeoutError);
}

static atomic_bool exiting;
static atomic_int running_deleters;

bool deleter_begin(void) {
    running_deleters++;
    if (!exiting) return true;
    deleter_end();
    return false;
}

void deleter_end(void) { running_deleters--; }

/* Queued work is not waited for: its arrays are never given back from here on, so it may safely run
 * until the library stops it at the process's exit. The wait for deleters has a limit because a
 * forked child may have inherited the count of one whose thread it lacks. */
PyObject *shut_down(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    enum { PAUSE_US = 1000, MOST_PAUSES = 2000 };
    exiting = true;
    cleanup saved = cleanup_begin();
    for (int i = 0; running_deleters && i < MOST_PAUSES; i++) usleep(PAUSE_US);
    cleanup_end(saved);
    return Py_NewRef(Py_None);
}
