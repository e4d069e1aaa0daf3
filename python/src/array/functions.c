/* The module berth._berth.arrays: what the Python side of berth.numpy is built on. */
#include "array.h"

array_hooks hooks;

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject **d = hooks.dtypes, **s = hooks.scalar_types;
    PyTypeObject *metatype;
    if (!PyArg_ParseTuple(arguments, "O!(OOOO)(OOOO)OOOOO", &PyType_Type, &metatype, d, d + 1,
                          d + 2, d + 3, s, s + 1, s + 2, s + 3, &hooks.operate, &hooks.get_item,
                          &hooks.set_item, &hooks.read_mirror, &hooks.write_mirror))
        return NULL;
    Py_INCREF(arguments);                          /* which keeps them all */
    Py_SET_TYPE((PyObject *)array_type, metatype); /* which Python 3.11 cannot do at creation */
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

static int read_shape(PyObject *sides, void *out) {
    long long rows = 1, cols = 1;
    if (!PyArg_ParseTuple(sides, "|LL", &rows, &cols)) return false;
    *(array_shape *)out = (array_shape){(int)PyTuple_Size(sides), rows, cols};
    return true;
}

/* create(shape, dtype, order, stored) */
static PyObject *create(PyObject *Py_UNUSED(module), PyObject *arguments) {
    array_shape shape;
    array_kind kind, stored;
    int order;
    if (!PyArg_ParseTuple(arguments, "O&O&CO&", read_shape, &shape, read_kind, &kind, &order,
                          read_kind, &stored))
        return NULL;
    return (PyObject *)array_create(shape, kind, dtype_for(stored), layout_of(order));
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

/* mirror(array, shift, shape, steps) */
static PyObject *mirror(PyObject *Py_UNUSED(module), PyObject *arguments) {
    array_object *of;
    array_shape shape, steps;
    long long shift;
    if (!PyArg_ParseTuple(arguments, "O!LO&O&", array_type, &of, &shift, read_shape, &shape,
                          read_shape, &steps))
        return NULL;
    return (PyObject *)array_mirror(of, shift, shape, (int64_t[]){steps.rows, steps.cols});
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
    return (PyObject *)array_adopt(matrix, 1, KIND_INT);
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
