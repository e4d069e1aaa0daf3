/* The module berth._berth.arrays: what the Python side of berth.numpy is built on. */
#include "array.h"

array_hooks hooks;

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject **d = hooks.dtypes, **s = hooks.scalar_types;
    if (!PyArg_ParseTuple(arguments, "(OOOO)(OOOO)OOO", d, d + 1, d + 2, d + 3, s, s + 1, s + 2,
                          s + 3, &hooks.operate, &hooks.get_item, &hooks.set_item))
        return NULL;
    Py_INCREF(arguments); /* which keeps them all */
    return Py_NewRef(Py_None);
}

static int read_kind(PyObject *dtype, void *out) {
    for (array_kind kind = 0; kind < KIND_COUNT; kind++) {
        *(array_kind *)out = kind;
        if (dtype == hooks.dtypes[kind]) return true;
    }
    PyErr_Format(PyExc_TypeError, "an array cannot hold %R", dtype);
    return false;
}

static berth_layout layout_of(int order) {
    return order == 'F' ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
}

/* create(shape, dtype, order, stored) */
static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *sides;
    long long rows = 1, cols = 1;
    array_kind kind, stored;
    int order;
    if (!PyArg_ParseTuple(arguments, "O!O&CO&", &PyTuple_Type, &sides, read_kind, &kind, &order,
                          read_kind, &stored) ||
        !PyArg_ParseTuple(sides, "|LL", &rows, &cols))
        return NULL;
    return (PyObject *)array_create((array_shape){(int)PyTuple_Size(sides), rows, cols}, kind,
                                    dtype_for(stored), layout_of(order));
}

static PyObject *cast(PyObject *Py_UNUSED(module), PyObject *arguments) {
    array_object *array;
    array_kind kind;
    int order;
    if (!PyArg_ParseTuple(arguments, "O!O&C", array_type, &array, read_kind, &kind, &order))
        return NULL;
    return (PyObject *)array_cast(array, kind, layout_of(order), false);
}

static PyObject *from_buffer(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *buffer;
    array_kind kind;
    if (!PyArg_ParseTuple(arguments, "OO&", &buffer, read_kind, &kind)) return NULL;
    return (PyObject *)array_from_buffer(buffer, kind);
}

/* from_foreign(array, copies, is_mask), for a Matrix or whatever one can be made on. */
static PyObject *from_foreign(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *given;
    int copies, is_mask;
    if (!PyArg_ParseTuple(arguments, "Opp", &given, &copies, &is_mask)) return NULL;
    matrix_object *matrix = import_matrix(given, true);
    if (!matrix) return NULL;
    array_kind kind = is_mask ? KIND_BOOL : kind_of(matrix->dtype);
    int ndim = is_matrix(given) ? 2 : matrix->source_ndim;
    array_object *array =
        copies ? array_snapshot(matrix, ndim, kind) : array_on(matrix, ndim, kind);
    Py_DECREF((PyObject *)matrix);
    return (PyObject *)array;
}

/* mirror(origin, reader, writer, steps). With a writer of None it is read-only. */
static PyObject *mirror(PyObject *Py_UNUSED(module), PyObject *arguments) {
    array_object *origin;
    PyObject *reader, *writer, *steps;
    long long step[2] = {0};
    if (!PyArg_ParseTuple(arguments, "O!OOO!", array_type, &origin, &reader, &writer, &PyTuple_Type,
                          &steps) ||
        !PyArg_ParseTuple(steps, "|LL", step, step + 1) || !array_refresh(origin->owner))
        return NULL;
    uint64_t version = origin->owner->version;
    PyObject *value = PyObject_CallFunctionObjArgs(reader, origin, NULL);
    array_object *self = value ? array_copy((array_object *)value) : NULL;
    Py_XDECREF(value);
    if (!self) return NULL;
    self->origin = (array_object *)Py_NewRef((PyObject *)origin);
    self->origin_version = version;
    self->reader = Py_NewRef(reader);
    self->writer = Py_NewRef(writer);
    self->is_read_only = origin->is_read_only || writer == Py_None;
    for (int axis = 0; axis < self->ndim; axis++) self->steps[axis ^ self->is_flipped] = step[axis];
    return (PyObject *)self;
}

static PyObject *find(PyObject *Py_UNUSED(module), PyObject *arguments) {
    array_object *array;
    operand in = {0};
    berth_flags flags;
    berth_matrix *positions = NULL;
    if (!PyArg_ParseTuple(arguments, "O!", array_type, &array)) return NULL;
    if (planning) return refuse_argument("a mask has no size inside explain()");
    bool is_found = read_flags(&flags) && operand_read(&in, array, false) &&
                    CALL(berth_find(in.handle, flags, &positions));
    matrix_object *matrix = operand_close(&in, is_found) ? matrix_adopt(positions) : NULL;
    if (!matrix) return NULL;
    matrix->is_private = true;
    array_object *found = array_on(matrix, 1, KIND_INT);
    Py_DECREF((PyObject *)matrix);
    return (PyObject *)found;
}

static bool check_count(Py_ssize_t count, Py_ssize_t wanted) {
    return count == wanted || PyErr_Format(PyExc_TypeError, "it takes %zd arguments", wanted);
}

static PyObject *unary(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    int function;
    if (!check_count(count, 2) || !read_enumerator(given[0], &function)) return NULL;
    return array_unary((berth_function)function, given[1]);
}

static PyObject *binary(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    int op;
    if (!check_count(count, 3) || !read_enumerator(given[0], &op)) return NULL;
    return array_binary(given[1], (berth_operator)op, given[2]);
}

static PyObject *where(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    return check_count(count, 3) ? array_where(given[0], given[1], given[2]) : NULL;
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    return check_count(count, 2) ? array_matmul(given[0], given[1]) : NULL;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef functions[] = {{"prepare", prepare, METH_VARARGS, NULL},
                                  {"create", create, METH_VARARGS, NULL},
                                  {"cast", cast, METH_VARARGS, NULL},
                                  {"from_buffer", from_buffer, METH_VARARGS, NULL},
                                  {"from_foreign", from_foreign, METH_VARARGS, NULL},
                                  {"mirror", mirror, METH_VARARGS, NULL},
                                  {"find", find, METH_VARARGS, NULL},
                                  {"unary", FAST(unary), NULL},
                                  {"binary", FAST(binary), NULL},
                                  {"where", FAST(where), NULL},
                                  {"matmul", FAST(matmul), NULL},
                                  {"run", FAST(array_run), NULL},
                                  {0}};

bool add_arrays(PyObject *parent) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "berth._berth.arrays",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    array_type = module ? add_type(module, &array_spec) : NULL;
    bool is_added =
        array_type && gateway_init() && PyModule_AddObjectRef(parent, "arrays", module) == 0;
    Py_XDECREF(module);
    return is_added;
}
