/* What the files of the extension share. It keeps to CPython's stable ABI. */
#ifndef BERTH_PYTHON_BINDING_H
#define BERTH_PYTHON_BINDING_H

#include <Python.h>
#include <berth/berth.h>
#include <stdbool.h>

/* Makes a call into berth without the GIL. True if it succeeded; if not, an exception is set.
 * Even a call that seldom waits lets go, since the work it waits for may end in a deleter that
 * needs the GIL. */
#define CALL(call) (call_begin(), call_end(call))
void call_begin(void);
bool call_end(berth_status status);

/* Raises an ArgumentError, and returns NULL. */
PyObject *refuse_argument(const char *message);

/* The process's one runtime, made on first use; NULL with an exception if that fails. */
berth_runtime *shared_runtime(void);

/* Set once the interpreter has begun to exit, after which no thread may ask for the GIL. */
extern _Atomic bool exiting;

/* What berth.on() has set in the caller's context, with BERTH_EXPLAIN while its thread plans. */
bool read_flags(berth_flags *out);

/* Whether this thread is in a function given to explain(), and how many operations it has planned.
 * Unlike the place, this belongs to the thread, as the library's last plan does. */
extern _Thread_local bool planning;
extern _Thread_local uint64_t plan_count;

/* Its elements never change, so exports are shared reads and cannot hold other work back. */
typedef struct matrix_object {
    PyObject base;
    berth_matrix *handle;
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    berth_flags export_flags;
    bool from_vector; /* it is on an array with one axis */
    bool planned;     /* its operation never ran, so it has a shape but no elements */
} matrix_object;

extern PyTypeObject *matrix_type, *lease_type;
extern PyType_Spec matrix_spec, lease_spec;

static inline bool is_matrix(PyObject *object) { return Py_TYPE(object) == matrix_type; }

/* False, with an exception, if the matrix was only planned. */
bool check_computed(const matrix_object *matrix);

/* The same, for a use that needs only the shape while the thread plans. */
static inline bool check_usable(const matrix_object *matrix) {
    return !matrix->planned || planning || check_computed(matrix);
}

/* Takes over the handle, even if it fails. */
matrix_object *matrix_adopt(berth_matrix *handle);
matrix_object *matrix_create(berth_dtype dtype, berth_layout layout, int64_t rows, int64_t cols);

/* arrays.c: other libraries' arrays, both ways. */
bool is_array(PyObject *object);
matrix_object *as_matrix(PyObject *object);
PyObject *matrix_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *matrix_dlpack_device(PyObject *self, PyObject *unused);
int matrix_get_buffer(PyObject *self, Py_buffer *view, int flags);
void matrix_release_buffer(PyObject *self, Py_buffer *view);

/* lease.c */
PyObject *lease_acquire(PyObject *module, PyObject *arguments);

/* operations.c */
PyObject *apply_operator(PyObject *left, berth_operator op, PyObject *right);
PyObject *apply_function(PyObject *operand, berth_function function);
PyObject *apply_reduction(PyObject *operand, berth_reduction reduction, PyObject *arguments,
                          PyObject *keywords);
PyObject *apply_variance(PyObject *operand, PyObject *arguments, PyObject *keywords);
PyObject *apply_matmul(PyObject *left, PyObject *right);
PyObject *apply_solve(PyObject *module, PyObject *arguments);

#endif
