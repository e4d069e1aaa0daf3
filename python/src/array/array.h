/* berth.numpy's array: NumPy's axes, types and writes, over matrices. */
#ifndef BERTH_PYTHON_ARRAY_H
#define BERTH_PYTHON_ARRAY_H

#include "../binding.h"

/* In NumPy's order of promotion. Booleans are stored as 0 and 1 in whichever type they were
 * computed in, so that a comparison fuses with what is around it. */
typedef enum array_kind { KIND_BOOL, KIND_INT, KIND_SINGLE, KIND_DOUBLE, KIND_COUNT } array_kind;

static inline berth_dtype dtype_for(array_kind kind) {
    return kind == KIND_INT ? BERTH_I64 : kind == KIND_SINGLE ? BERTH_F32 : BERTH_F64;
}

static inline array_kind kind_of(berth_dtype dtype) {
    return dtype == BERTH_I64 ? KIND_INT : dtype == BERTH_F32 ? KIND_SINGLE : KIND_DOUBLE;
}

/* An array is a window on its owner's matrix. Seen as a matrix, one axis makes a column.
 *
 * A write may give the owner another matrix: always if it replaces every element, and otherwise if
 * anything else shares the old one. So a copy or an export takes no memory until then.
 *
 * A mirror stands in for a view that is no window, such as a[::2]. As in NumPy, an offset and steps
 * place its elements in its origin, which is no mirror. Writes go straight there. Its own matrix
 * is only a copy, which it makes when it is read and the origin has changed.
 *
 * The GIL guards every field, and any call into berth lets go of it. */
typedef struct array_object {
    PyObject base;
    struct array_object *owner;  /* a reference, unless it is the array itself */
    int64_t start[2], extent[2]; /* along the rows and the columns of the owner's matrix */
    int ndim;
    array_kind kind;
    bool is_flipped; /* its first axis is along the columns */
    bool is_scalar;  /* it stands for one of NumPy's scalars, which never change */
    bool is_read_only;
    PyObject *weak_references;

    /* Of an owner. */
    matrix_object *matrix;
    int64_t steps[2]; /* the strides that NumPy's array would have, in elements */
    uint64_t version; /* from 1; a mirror has that of the origin when it was copied, or 0 */
    PyObject *bounds; /* what Python has noted about the elements since they last changed */

    /* Of a mirror. */
    struct array_object *origin;
    int64_t offset;
} array_object;

/* A shape, with the sides that it has as a matrix. */
typedef struct array_shape {
    int ndim;
    int64_t rows, cols;
} array_shape;

extern PyType_Spec array_spec;

static inline array_shape shape_of(const array_object *array) {
    return (array_shape){array->ndim, array->extent[array->is_flipped],
                         array->extent[!array->is_flipped]};
}

static inline bool covers_owner(const array_object *array) {
    const matrix_object *matrix = array->owner->matrix;
    return array->extent[0] == matrix->rows && array->extent[1] == matrix->cols;
}

/* The owner that really holds the elements. */
static inline array_object *root_of(const array_object *array) {
    return array->owner->origin ? array->owner->origin : array->owner;
}

/* Where the first element is in the root's memory. */
static inline int64_t offset_of(const array_object *array) {
    const array_object *owner = array->owner;
    return owner->offset + array->start[0] * owner->steps[0] + array->start[1] * owner->steps[1];
}

static inline int64_t step_of(const array_object *array, int axis) {
    return array->owner->steps[axis ^ array->is_flipped];
}

static inline void array_release(array_object *array) { Py_XDECREF((PyObject *)array); }

/* What the Python side of berth.numpy has handed over. */
typedef struct array_hooks {
    PyObject *dtypes[KIND_COUNT], *scalar_types[KIND_COUNT];
    PyObject *operate, *get_item, *set_item; /* for what is not done here */
    PyObject *read_mirror, *write_mirror;
} array_hooks;
extern array_hooks hooks;

/* store.c */

/* Both give new owners. The first shares a matrix, and the second makes one of zeros. */
array_object *array_on(matrix_object *matrix, int ndim, array_kind kind);
array_object *array_create(array_shape shape, array_kind kind, berth_dtype dtype,
                           berth_layout layout);
/* Takes over the reference to a matrix that nothing else can reach, or passes NULL on. */
array_object *array_adopt(matrix_object *matrix, int ndim, array_kind kind);
array_object *array_view(array_object *of);
void array_destroy(PyObject *object);

berth_layout array_layout(const array_object *array);

/* Gives an owner another matrix, or none. */
void array_hold(array_object *owner, matrix_object *matrix);

/* An array's elements for the length of a call. One that is all zeros may be closed. */
typedef struct operand {
    matrix_object *matrix;
    berth_matrix *handle; /* the matrix's own, or a view of it */
    array_object *written;
} operand;

/* With `as_row`, an array of one axis is a row. */
bool operand_read(operand *self, array_object *array, bool as_row);
bool operand_write(operand *self, array_object *array); /* not of a mirror */
bool operand_convert(operand *self, berth_dtype dtype, berth_flags flags);

/* Ends a use, and returns `succeeded`. */
bool operand_close(operand *self, bool succeeded);

/* target[...] = value, where the value is of the target's kind and broadcasts to its shape. */
bool array_assign(array_object *target, array_object *value);

array_object *array_copy(array_object *array);

/* mirror.c */

/* A view of the same root, whose first element is `shift` past that of `of`. */
array_object *array_mirror(array_object *of, int64_t shift, array_shape shape,
                           const int64_t steps[2]);

bool array_write_through(array_object *mirror, array_object *value);

/* Brings an owner up to date, if it is a mirror. */
bool array_refresh(array_object *owner);

/* Makes an ordinary owner of a mirror, if no other array could tell. */
bool array_detach(array_object *owner);

static inline bool is_stale(const array_object *owner) {
    return owner->origin && owner->version != owner->origin->version;
}

/* arithmetic.c. These give NotImplemented for whatever they leave to Python. */
PyObject *array_binary(PyObject *left, berth_operator op, PyObject *right);
PyObject *array_update(array_object *target, berth_operator op, PyObject *right);
PyObject *array_unary(berth_function function, PyObject *given);
PyObject *array_where(PyObject *condition, PyObject *left, PyObject *right);
PyObject *array_matmul(PyObject *left, PyObject *right);

/* With `waits`, the copy is computed on return. */
array_object *array_cast(array_object *array, array_kind kind, berth_layout layout, bool waits);
bool broadcasts_to(array_shape shape, array_shape target);

/* subscript.c */
PyObject *array_get_item(PyObject *self, PyObject *key);
int array_set_item(PyObject *self, PyObject *key, PyObject *value);

/* gateway.c */
PyObject *array_run(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
bool gateway_init(void);

/* The value of one of the library's enumerators, by its name without BERTH_. */
bool read_enumerator(PyObject *name, int *out);

/* snapshot.c */
array_object *array_snapshot(matrix_object *source, int ndim, array_kind kind);
array_object *array_from_buffer(PyObject *contiguous, array_kind kind);

#endif
