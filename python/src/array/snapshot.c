/* An array with a copy of another library's elements, which is whole when the call returns. */
#include <string.h>

#include "array.h"

/* From the first size on, an upload is no slower than a copy into fresh host memory. From the
 * second, a program is likely to repay starting the GPUs. */
#define LEAST_UPLOADED_BYTES (4 << 20)
#define WORTH_STARTING_BYTES (256 << 20)

static bool is_worth_uploading(const matrix_object *source) {
    int64_t bytes = source->rows * source->cols * (source->dtype == BERTH_F32 ? 4 : 8);
    uint64_t gpu_operations = 0;
    return bytes >= WORTH_STARTING_BYTES ||
           (bytes >= LEAST_UPLOADED_BYTES &&
            CALL(berth_runtime_counter(shared_runtime(), "ops_gpu", &gpu_operations)) &&
            gpu_operations);
}

/* The prefetch is only a hint. If it is taken, the copy follows the data. */
array_object *array_snapshot(matrix_object *source, int ndim, array_kind kind) {
    berth_flags flags;
    if (!read_flags(&flags)) return NULL;
    flags &= ~(berth_flags)BERTH_EXPLAIN;
    if (!flags && is_worth_uploading(source) && !CALL(berth_matrix_prefetch(source->handle, flags)))
        return NULL;
    return array_adopt(matrix_copy(source, flags), ndim, kind);
}

static bool copy_in(berth_matrix *handle, const Py_buffer *view) {
    void *data;
    if (!CALL(berth_matrix_acquire(handle, BERTH_WRITE, &data, NULL))) return false;
    memcpy(data, view->buf, (size_t)view->len);
    return CALL(berth_matrix_release(handle));
}

/* For a small array, which the planner need not be asked about. */
array_object *array_from_buffer(PyObject *contiguous, array_kind kind) {
    Py_buffer view;
    if (PyObject_GetBuffer(contiguous, &view, PyBUF_ANY_CONTIGUOUS) < 0) return NULL;
    int64_t rows = view.ndim ? view.shape[0] : 1, cols = view.ndim > 1 ? view.shape[1] : 1;
    bool by_rows = cols > 1 && PyBuffer_IsContiguous(&view, 'C');
    bool fits = view.len == rows * cols * (kind == KIND_SINGLE ? 4 : 8) && view.ndim <= 2;
    matrix_object *matrix =
        fits ? matrix_create(dtype_for(kind), by_rows ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR, rows,
                             cols)
             : (matrix_object *)refuse_argument("the buffer is not of the array's type");
    if (matrix && view.len && !copy_in(matrix->handle, &view)) Py_CLEAR(matrix);
    array_object *self = array_adopt(matrix, view.ndim, kind);
    PyBuffer_Release(&view);
    return self;
}
