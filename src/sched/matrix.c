/* Matrix handles: making, viewing, describing and destroying them. */
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/sizes.h"
#include "base/status.h"
#include "sched/exchange.h"
#include "sched/scheduler.h"

static berth_status check_recipe(const matrix_recipe *recipe) {
    const char *call = recipe->wraps ? "matrix_wrap" : "matrix_create";
    if (recipe->dtype != BERTH_F64 && recipe->dtype != BERTH_F32)
        return fail(BERTH_ERR_ARGUMENT, "%s: %d is not a berth_dtype", call, (int)recipe->dtype);
    if (recipe->layout != BERTH_COL_MAJOR && recipe->layout != BERTH_ROW_MAJOR)
        return fail(BERTH_ERR_ARGUMENT, "%s: %d is not a berth_layout", call, (int)recipe->layout);
    if (recipe->rows < 0 || recipe->cols < 0)
        return fail(BERTH_ERR_ARGUMENT, "%s: the shape %" PRId64 "x%" PRId64 " is negative", call,
                    recipe->rows, recipe->cols);
    bool by_rows = recipe->layout == BERTH_ROW_MAJOR;
    int64_t length = by_rows ? recipe->cols : recipe->rows,
            count = by_rows ? recipe->rows : recipe->cols;
    if (recipe->wraps && recipe->ld < length)
        return fail(BERTH_ERR_ARGUMENT,
                    "%s: ld is %" PRId64 ", but each %s has %" PRId64 " elements", call, recipe->ld,
                    by_rows ? "row" : "column", length);
    uint64_t element = (uint64_t)dtype_bytes(recipe->dtype);
    uint64_t pitch = size_mul((uint64_t)max_i64(recipe->wraps ? recipe->ld : length, 1), element);
    if (size_mul(pitch, (uint64_t)max_i64(count, 1)) > INT64_MAX / 16)
        return fail(BERTH_ERR_ARGUMENT,
                    "%s: a %" PRId64 "x%" PRId64 " matrix is too large: its size overflows", call,
                    recipe->rows, recipe->cols);
    if (recipe->wraps && !recipe->data && length && count)
        return fail(BERTH_ERR_ARGUMENT, "%s: the data is NULL", call);
    if ((uintptr_t)recipe->data % element)
        return fail(BERTH_ERR_ARGUMENT, "%s: the data is not aligned to its elements", call);
    return BERTH_OK;
}

/* Needs the lock. */
static void attach(berth_matrix *handle) {
    body *subject = handle->window.body;
    subject->handles++;
    subject->users++;
    subject->scheduler->handle_count++;
}

berth_status matrix_new(scheduler *owner, const matrix_recipe *recipe, berth_matrix **out) {
    TRY(check_recipe(recipe));
    body *subject = calloc(1, sizeof *subject);
    berth_matrix *handle = subject ? malloc(sizeof *handle) : NULL;
    if (!handle) {
        free(subject);
        return fail_host_memory("a matrix");
    }
    *handle = (berth_matrix){
        .window = {subject, 0, 0, recipe->rows, recipe->cols, recipe->layout == BERTH_ROW_MAJOR},
        .made_by_wrap = recipe->wraps};
    rect stored = window_rect(handle->window);
    subject->scheduler = owner;
    subject->read_on_host = recipe->wraps;
    subject->planned = recipe->wraps ? HOST_BIT : 0;
    subject->storage = (storage){.store = &owner->store,
                                 .dtype = recipe->dtype,
                                 .rows = stored.rows,
                                 .cols = stored.cols,
                                 .valid = subject->planned,
                                 .blank = !recipe->wraps,
                                 .wrapped = recipe->wraps,
                                 .host = recipe->data,
                                 .host_ld = recipe->wraps ? recipe->ld : max_i64(stored.rows, 1)};
    scheduler_lock(owner);
    DL_APPEND(owner->bodies, subject);
    attach(handle);
    scheduler_unlock(owner);
    *out = handle;
    return BERTH_OK;
}

static berth_status new_view(const berth_matrix *parent, window view, berth_matrix **out) {
    berth_matrix *handle = malloc(sizeof *handle);
    if (!handle) return fail_host_memory("a view");
    *handle = (berth_matrix){.window = view, .read_only = parent->read_only};
    scheduler_lock(view.body->scheduler);
    attach(handle);
    scheduler_unlock(view.body->scheduler);
    *out = handle;
    return BERTH_OK;
}

berth_status berth_matrix_view(berth_matrix *matrix, int64_t row, int64_t col, int64_t rows,
                               int64_t cols, berth_matrix **out) {
    if (!matrix || !out) return fail(BERTH_ERR_ARGUMENT, "matrix_view: the matrix or out is NULL");
    window whole = matrix->window;
    if (row < 0 || col < 0 || rows < 0 || cols < 0 || rows > whole.rows - row ||
        cols > whole.cols - col)
        return fail(BERTH_ERR_ARGUMENT,
                    "matrix_view: %" PRId64 "x%" PRId64 " at (%" PRId64 ", %" PRId64
                    ") is outside the %" PRId64 "x%" PRId64 " matrix",
                    rows, cols, row, col, whole.rows, whole.cols);
    return new_view(matrix, window_part(whole, row, col, rows, cols), out);
}

berth_status berth_matrix_view_transposed(berth_matrix *matrix, berth_matrix **out) {
    if (!matrix || !out)
        return fail(BERTH_ERR_ARGUMENT, "matrix_view_transposed: the matrix or out is NULL");
    return new_view(matrix, window_transposed(matrix->window), out);
}

berth_status berth_matrix_describe(berth_matrix *matrix, berth_matrix_info *out) {
    if (!matrix) return fail(BERTH_ERR_ARGUMENT, "matrix_describe: the matrix is NULL");
    window view = matrix->window;
    scheduler_lock(view.body->scheduler);
    place_set places = storage_places(&view.body->storage);
    scheduler_unlock(view.body->scheduler);
    berth_matrix_info info = {.dtype = window_dtype(view),
                              .layout = view.transposed ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR,
                              .rows = view.rows,
                              .cols = view.cols,
                              .read_only = matrix->read_only,
                              .on_host = (places & HOST_BIT) != 0,
                              .on_contexts = places & ALL_CONTEXTS};
    return give_struct(out, &info, sizeof info);
}

/* The last handle also waits for the readers, after which the buffer is the user's again. */
static berth_status leave_buffer_current(body *subject, bool last) {
    hold waiting = {.claim = {.body = subject, .writes = last},
                    .on_host = !subject->storage.borrowed};
    TRY(hold_begin(&waiting, NO_DEADLINE));
    berth_status status = subject->storage.borrowed
                              ? body_bring_home(subject)
                              : body_read_on_host(subject, storage_whole(&subject->storage));
    while (subject->storage.host_filling)
        pthread_cond_wait(&subject->storage.store->moved, &subject->storage.store->lock);
    waiting.changes_nothing = true;
    hold_end(&waiting);
    return status;
}

/* Needs the lock. The handle counts until the end, so that the runtime outlives the call. */
static berth_status detach(berth_matrix *handle, bool writes_back) {
    body *subject = handle->window.body;
    scheduler *owner = subject->scheduler;
    while (handle->holds) {
        hold *open = handle->holds;
        handle->holds = open->sibling;
        hold_end(open);
        free(open);
    }
    bool last = --subject->handles == 0;
    berth_status status = BERTH_OK;
    if (writes_back && (subject->storage.wrapped || subject->storage.borrowed) &&
        !subject->discarded && (last || handle->made_by_wrap))
        status = leave_buffer_current(subject, last);
    if (last && !subject->storage.blank) body_set_temporary(subject, true);
    body_drop(subject);
    owner->handle_count--;
    free(handle);
    return status;
}

berth_status berth_matrix_destroy(berth_matrix *matrix) {
    if (!matrix) return BERTH_OK;
    scheduler *owner = matrix->window.body->scheduler;
    scheduler_lock(owner);
    thread_ignores_interrupts++;
    berth_status status = detach(matrix, true);
    thread_ignores_interrupts--;
    scheduler_unlock(owner);
    return status;
}

berth_status berth_matrix_discard(berth_matrix *matrix, void (*done)(void *user), void *user) {
    if (!matrix) return fail(BERTH_ERR_ARGUMENT, "matrix_discard: the matrix is NULL");
    body *subject = matrix->window.body;
    scheduler *owner = subject->scheduler;
    berth_status status = BERTH_OK;
    scheduler_lock(owner);
    if (done && subject->done) {
        status = fail(BERTH_ERR_ARGUMENT, "matrix_discard: another view already gave a function");
    } else {
        subject->discarded |= matrix->made_by_wrap;
        subject->done_user = done ? user : subject->done_user;
        subject->done = done ? done : subject->done;
        detach(matrix, false);
    }
    scheduler_unlock(owner);
    return status;
}
