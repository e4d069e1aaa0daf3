/* Subscripts. Numbers and ranges narrow the matrix to a view. Indices then go to berth_take or
 * berth_put, and are never read on the host. */
#include "subscript.h"

#include <inttypes.h>

#include "indices.h"

/* What one subscript selects: a span, and within it the indices, if there is a matrix of them. */
struct span {
    int64_t start, count;
    struct value indices;
};

/* What they select together. Either `positions` has indices, or `rows` and `cols` may. */
struct selection {
    struct value view;
    struct span rows, cols, positions;
};

static bool has_indices(const struct span *span) { return span->indices.matrix != NULL; }

static int64_t size_of(const struct value *value) { return value->rows * value->cols; }

static bool resolve(struct engine *engine, const struct subscript *subscript, int64_t extent,
                    const char *unit, struct span *out) {
    *out = (struct span){.count = extent};
    if (subscript->kind == SUBSCRIPT_ALL) return true;
    if (subscript->kind == SUBSCRIPT_VALUE && subscript->first.matrix) {
        return value_share(engine, &subscript->first, &out->indices) &&
               indices_to_berth(engine, &out->indices);
    }
    const struct value *end =
        subscript->kind == SUBSCRIPT_RANGE ? &subscript->last : &subscript->first;
    int64_t first = 0, last = 0;
    if (!value_read_count(engine, &subscript->first, "an index", &first) ||
        !value_read_count(engine, end, "an index", &last)) {
        return false;
    }
    if (first < 1 || last > extent || last < first - 1) {
        return FAIL(&engine->error, 0,
                    "%s %" PRId64 ":%" PRId64 " are not a range within 1:%" PRId64, unit, first,
                    last, extent);
    }
    *out = (struct span){.start = first - 1, .count = last - first + 1};
    return true;
}

/* A span of positions is a view of a vector, but of any other matrix it has to be listed. */
static bool resolve_positions(struct engine *engine, const struct value *matrix,
                              const struct subscript *subscript, struct selection *out) {
    struct span *span = &out->positions;
    out->rows.count = matrix->rows;
    out->cols.count = matrix->cols;
    if (!resolve(engine, subscript, size_of(matrix), "positions", span)) return false;
    if (has_indices(span)) return true;
    if (value_is_vector(matrix)) {
        *(matrix->cols == 1 ? &out->rows : &out->cols) = *span;
        return true;
    }
    return indices_create(engine, span->count, 1, &span->indices) &&
           succeeded(engine,
                     berth_sequence(span->indices.matrix, (double)span->start, 1, BERTH_AUTO));
}

static bool select_part(struct engine *engine, const struct value *matrix,
                        const struct subscripts *subscripts, struct selection *out) {
    const struct subscript *items = subscripts->items;
    bool ok = subscripts->count == 1
                  ? resolve_positions(engine, matrix, items, out)
                  : resolve(engine, &items[0], matrix->rows, "rows", &out->rows) &&
                        resolve(engine, &items[1], matrix->cols, "columns", &out->cols);
    return ok && value_view(engine, matrix, out->rows.start, out->cols.start, out->rows.count,
                            out->cols.count, &out->view);
}

static void selection_destroy(struct selection *selection) {
    value_destroy(&selection->view);
    value_destroy(&selection->rows.indices);
    value_destroy(&selection->cols.indices);
    value_destroy(&selection->positions.indices);
}

/* Replaces `value` by what the span's indices take from it, if it has any. */
static bool take(struct engine *engine, berth_axis axis, const struct span *span,
                 struct value *value) {
    if (!has_indices(span)) return true;
    const struct value *indices = &span->indices;
    struct value whole = value_move(value);
    int64_t rows = indices->rows, cols = indices->cols;
    if (axis != BERTH_ALL) {
        rows = axis == BERTH_EACH_ROW ? size_of(indices) : whole.rows;
        cols = axis == BERTH_EACH_COL ? size_of(indices) : whole.cols;
    }
    bool ok = value_create(engine, rows, cols, value) &&
              succeeded(engine,
                        berth_take(value->matrix, axis, indices->matrix, whole.matrix, BERTH_AUTO));
    value_destroy(&whole);
    return ok;
}

bool subscripts_read(struct engine *engine, const struct value *matrix,
                     const struct subscripts *subscripts, struct value *out) {
    struct selection part = {0};
    bool ok = select_part(engine, matrix, subscripts, &part) &&
              take(engine, BERTH_EACH_ROW, &part.rows, &part.view) &&
              take(engine, BERTH_EACH_COL, &part.cols, &part.view) &&
              take(engine, BERTH_ALL, &part.positions, &part.view);
    *out = value_move(&part.view);
    selection_destroy(&part);
    return ok;
}

static bool put(struct engine *engine, const struct value *target, berth_axis axis,
                const struct span *span, const struct value *source, berth_combine combine) {
    return succeeded(engine, berth_put(target->matrix, axis, span->indices.matrix, source->matrix,
                                       combine, BERTH_AUTO));
}

/* berth_put has indices for one axis, so the columns go into whole rows first. */
static bool put_rows_and_cols(struct engine *engine, const struct selection *part,
                              const struct value *source, berth_combine combine) {
    struct value rows = {0};
    bool ok = combine == BERTH_ACCUMULATE
                  ? value_create(engine, size_of(&part->rows.indices), part->view.cols, &rows)
                  : value_share(engine, &part->view, &rows) &&
                        take(engine, BERTH_EACH_ROW, &part->rows, &rows);
    ok = ok && put(engine, &rows, BERTH_EACH_COL, &part->cols, source, combine) &&
         put(engine, &part->view, BERTH_EACH_ROW, &part->rows, &rows, combine);
    value_destroy(&rows);
    return ok;
}

static bool write_part(struct engine *engine, const struct selection *part,
                       const struct value *source, berth_combine combine) {
    const struct value *view = &part->view;
    bool by_rows = has_indices(&part->rows), by_cols = has_indices(&part->cols);
    if (by_rows && by_cols) return put_rows_and_cols(engine, part, source, combine);
    if (by_rows) return put(engine, view, BERTH_EACH_ROW, &part->rows, source, combine);
    if (by_cols) return put(engine, view, BERTH_EACH_COL, &part->cols, source, combine);
    if (has_indices(&part->positions)) {
        return put(engine, view, BERTH_ALL, &part->positions, source, combine);
    }
    if (combine == BERTH_REPLACE) {
        return succeeded(engine, berth_unary(view->matrix, BERTH_COPY, source->matrix, BERTH_AUTO));
    }
    return succeeded(
        engine, berth_binary(view->matrix, view->matrix, BERTH_ADD, source->matrix, BERTH_AUTO));
}

bool subscripts_write(struct engine *engine, const struct value *matrix,
                      const struct subscripts *subscripts, const struct value *source,
                      berth_combine combine) {
    struct selection part = {0};
    bool ok = select_part(engine, matrix, subscripts, &part) &&
              write_part(engine, &part, source, combine);
    selection_destroy(&part);
    return ok;
}

void subscripts_destroy(struct subscripts *subscripts) {
    for (int i = 0; i < subscripts->count; i++) {
        value_destroy(&subscripts->items[i].first);
        value_destroy(&subscripts->items[i].last);
    }
}
