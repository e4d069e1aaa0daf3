/* The ndarray type: its attributes, and the way from Python's operators to berth's. Python adds
 * its methods. */
#include <Python.h>
#include <structmember.h>

#include "array.h"

PyTypeObject *array_type;

static array_object *array_of(PyObject *self) { return (array_object *)self; }

static PyObject *for_each_axis(int ndim, long long first, long long second) {
    return ndim == 2 ? Py_BuildValue("LL", first, second)
           : ndim    ? Py_BuildValue("(L)", first)
                     : PyTuple_New(0);
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure)) {
    array_shape shape = shape_of(array_of(self));
    return for_each_axis(shape.ndim, shape.rows, shape.cols);
}

static PyObject *get_steps(PyObject *self, void *Py_UNUSED(closure)) {
    const array_object *array = array_of(self);
    return for_each_axis(array->ndim, step_of(array, 0), step_of(array, 1));
}

static PyObject *get_offset(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(offset_of(array_of(self)));
}

/* None, or for a mirror all of its root in the order of memory, and its own offset there. */
static PyObject *get_origin(PyObject *self, void *Py_UNUSED(closure)) {
    if (!array_detach(array_of(self)->owner)) return NULL;
    array_object *origin = array_of(self)->owner->origin;
    if (!origin) return Py_NewRef(Py_None);
    array_object *memory = array_view(origin);
    if (!memory) return NULL;
    memory->ndim = 2;
    memory->is_flipped = origin->matrix->layout == BERTH_COL_MAJOR;
    memory->is_read_only = false;
    return Py_BuildValue("NL", memory, (long long)offset_of(array_of(self)));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(array_of(self)->extent[0] * array_of(self)->extent[1]);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(hooks.dtypes[array_of(self)->kind]);
}

static PyObject *get_stored(PyObject *self, void *Py_UNUSED(closure)) {
    const array_object *owner = array_of(self)->owner;
    return Py_NewRef(
        hooks.dtypes[kind_of((is_stale(owner) ? owner->origin : owner)->matrix->dtype)]);
}

static PyObject *get_order(PyObject *self, void *Py_UNUSED(closure)) {
    array_shape shape = shape_of(array_of(self));
    bool by_cols =
        shape.rows > 1 && shape.cols > 1 && array_layout(array_of(self)) == BERTH_COL_MAJOR;
    return PyUnicode_FromOrdinal(by_cols ? 'F' : 'C');
}

static PyObject *get_transposed(PyObject *self, void *Py_UNUSED(closure)) {
    if (array_of(self)->is_scalar) return Py_NewRef(self);
    array_object *view = array_view(array_of(self));
    if (view && view->ndim == 2) view->is_flipped = !view->is_flipped;
    return (PyObject *)view;
}

static PyObject *get_base(PyObject *self, void *Py_UNUSED(closure)) {
    array_object *base = root_of(array_of(self));
    return Py_NewRef((PyObject *)base == self ? Py_None : (PyObject *)base);
}

/* It grows whenever an element may have changed. */
static PyObject *get_version(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromUnsignedLongLong(root_of(array_of(self))->version);
}

static PyObject *get_bounds(PyObject *self, void *Py_UNUSED(closure)) {
    const array_object *owner = array_of(self)->owner;
    PyObject *bounds = is_stale(owner) ? owner->origin->bounds : owner->bounds;
    return Py_NewRef(bounds ? bounds : Py_None);
}

/* What holds for a part says nothing about the whole. */
static int set_bounds(PyObject *self, PyObject *bounds, void *Py_UNUSED(closure)) {
    array_object *owner = array_of(self)->owner;
    if (!covers_owner(array_of(self))) return 0;
    PyObject *old = owner->bounds;
    owner->bounds = Py_XNewRef(bounds);
    Py_XDECREF(old);
    return 0;
}

static Py_ssize_t length(PyObject *self) {
    if (array_of(self)->ndim) return shape_of(array_of(self)).rows;
    PyErr_SetString(PyExc_TypeError, "len() of unsized object");
    return -1;
}

/* Having this makes an array a sequence to C code that asks. */
static PyObject *item_at(PyObject *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *item = key ? array_get_item(self, key) : NULL;
    Py_XDECREF(key);
    return item;
}

/* The first element, through a double. */
static PyObject *first_element(PyObject *self, PyObject *Py_UNUSED(unused)) {
    operand in = {0};
    double value = 0;
    bool is_read = operand_read(&in, array_of(self), false) && check_computed(in.matrix) &&
                   CALL(berth_matrix_get(in.handle, 0, 0, &value));
    return operand_close(&in, is_read) ? PyFloat_FromDouble(value) : NULL;
}

/* Waits. False if a factorisation that the array comes from has failed on its numbers. */
static PyObject *is_sound(PyObject *self, PyObject *Py_UNUSED(unused)) {
    operand in = {0};
    berth_status status = BERTH_OK;
    bool has_ended =
        operand_read(&in, array_of(self), false) && check_computed(in.matrix) &&
        CALL((status = berth_matrix_wait(in.handle, -1)) == BERTH_ERR_NUMERIC ? BERTH_OK : status);
    return operand_close(&in, has_ended) ? PyBool_FromLong(status == BERTH_OK) : NULL;
}

static PyObject *copy(PyObject *self, PyObject *Py_UNUSED(unused)) {
    return (PyObject *)array_copy(array_of(self));
}

/* A matrix that is exported with the array's axes. */
static PyObject *lend(PyObject *self, PyObject *is_for_good) {
    matrix_object *lent = array_lend(array_of(self), is_for_good == Py_True);
    if (lent) lent->export_ndim = array_of(self)->ndim;
    return (PyObject *)lent;
}

static PyObject *or_in_python(PyObject *result, const char *name, PyObject *a, PyObject *b) {
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
    return PyObject_CallFunction(hooks.operate, b ? "sOO" : "sO", name, a, b);
}

/* Each is named as in Python's module `operator`. */
#define OPERATOR(name, op)                                                      \
    static PyObject *operator_##name(PyObject *a, PyObject *b) {                \
        return or_in_python(array_binary(a, op, b), #name, a, b);               \
    }                                                                           \
    static PyObject *operator_i##name(PyObject *a, PyObject *b) {               \
        if (array_of(a)->is_scalar) return Py_NewRef(Py_NotImplemented);        \
        return or_in_python(array_update(array_of(a), op, b), "i" #name, a, b); \
    }
OPERATOR(add, BERTH_ADD)
OPERATOR(sub, BERTH_SUB)
OPERATOR(mul, BERTH_MUL)
OPERATOR(truediv, BERTH_DIV)
OPERATOR(mod, BERTH_MOD)
OPERATOR(pow, BERTH_POW)
OPERATOR(and, BERTH_AND)
OPERATOR(or, BERTH_OR)
#undef OPERATOR

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
    return modulus == Py_None ? operator_pow(a, b) : Py_NewRef(Py_NotImplemented);
}

static PyObject *power_in_place(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    return operator_ipow(a, b);
}

static PyObject *matmul(PyObject *a, PyObject *b) {
    return or_in_python(array_matmul(a, b), "matmul", a, b);
}

static PyObject *negate(PyObject *a) {
    return or_in_python(array_unary(BERTH_NEG, a), "neg", a, NULL);
}

static PyObject *absolute(PyObject *a) {
    return or_in_python(array_unary(BERTH_ABS, a), "abs", a, NULL);
}

static PyObject *compare(PyObject *a, PyObject *b, int comparison) {
    static const char *const names[] = {[Py_LT] = "lt", [Py_LE] = "le", [Py_EQ] = "eq",
                                        [Py_NE] = "ne", [Py_GT] = "gt", [Py_GE] = "ge"};
    return or_in_python(array_binary(a, operator_of_comparison(comparison), b), names[comparison],
                        a, b);
}

static PyMethodDef methods[] = {{"_first", first_element, METH_NOARGS, NULL},
                                {"_is_sound", is_sound, METH_NOARGS, NULL},
                                {"_copy", copy, METH_NOARGS, NULL},
                                {"_lend", lend, METH_O, NULL},
                                {0}};

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"size", get_size, NULL, "How many elements there are.", NULL},
    {"dtype", get_dtype, NULL, "NumPy's float64, float32, int64 or bool.", NULL},
    {"T", get_transposed, NULL, "The transpose, as a view.", NULL},
    {"base", get_base, NULL, "The array that this is a view of, or None.", NULL},
    {"_steps", get_steps, NULL, NULL, NULL},
    {"_offset", get_offset, NULL, NULL, NULL},
    {"_origin", get_origin, NULL, NULL, NULL},
    {"_stored", get_stored, NULL, NULL, NULL},
    {"_order", get_order, NULL, NULL, NULL},
    {"_version", get_version, NULL, NULL, NULL},
    {"_bounds", get_bounds, set_bounds, NULL, NULL},
    {0}};

static PyMemberDef members[] = {
    {"ndim", T_INT, offsetof(array_object, ndim), READONLY, "How many axes there are."},
    {"_is_scalar", T_BOOL, offsetof(array_object, is_scalar), 0, NULL},
    {"_is_read_only", T_BOOL, offsetof(array_object, is_read_only), 0, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(array_object, weak_references), READONLY, NULL},
    {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An array of up to two axes that means what NumPy's does, and runs in berth."},
    {Py_tp_dealloc, array_destroy},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {Py_tp_members, members},
    {Py_tp_richcompare, compare},
    {Py_mp_length, length},
    {Py_mp_subscript, array_get_item},
    {Py_mp_ass_subscript, array_set_item},
    {Py_sq_length, length},
    {Py_sq_item, item_at},
    {Py_nb_add, operator_add},
    {Py_nb_inplace_add, operator_iadd},
    {Py_nb_subtract, operator_sub},
    {Py_nb_inplace_subtract, operator_isub},
    {Py_nb_multiply, operator_mul},
    {Py_nb_inplace_multiply, operator_imul},
    {Py_nb_true_divide, operator_truediv},
    {Py_nb_inplace_true_divide, operator_itruediv},
    {Py_nb_remainder, operator_mod},
    {Py_nb_inplace_remainder, operator_imod},
    {Py_nb_and, operator_and},
    {Py_nb_inplace_and, operator_iand},
    {Py_nb_or, operator_or},
    {Py_nb_inplace_or, operator_ior},
    {Py_nb_power, power},
    {Py_nb_inplace_power, power_in_place},
    {Py_nb_matrix_multiply, matmul},
    {Py_nb_negative, negate},
    {Py_nb_absolute, absolute},
    {0}};

PyType_Spec array_spec = {"berth.numpy.ndarray", sizeof(array_object), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
