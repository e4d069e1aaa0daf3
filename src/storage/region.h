/* Rectangles, in storage's own terms, which are column-major; and regions, which are sets of them.
 */
#pragma once

#include <stdbool.h>

#include "base/sizes.h"

typedef struct rect {
    int64_t row, col, rows, cols;
} rect;

static inline int64_t rect_area(rect a) { return a.rows * a.cols; }

static inline bool rects_equal(rect a, rect b) {
    return a.row == b.row && a.col == b.col && a.rows == b.rows && a.cols == b.cols;
}

static inline bool rects_overlap(rect a, rect b) {
    return a.rows && a.cols && b.rows && b.cols && a.row < b.row + b.rows &&
           b.row < a.row + a.rows && a.col < b.col + b.cols && b.col < a.col + a.cols;
}

static inline bool rect_contains(rect outer, rect inner) {
    return inner.row >= outer.row && inner.row + inner.rows <= outer.row + outer.rows &&
           inner.col >= outer.col && inner.col + inner.cols <= outer.col + outer.cols;
}

static inline rect rect_common(rect a, rect b) {
    int64_t row = max_i64(a.row, b.row), col = max_i64(a.col, b.col);
    return (rect){row, col, max_i64(min_i64(a.row + a.rows, b.row + b.rows) - row, 0),
                  max_i64(min_i64(a.col + a.cols, b.col + b.cols) - col, 0)};
}

/* The least that contains both. An empty one counts for nothing. */
static inline rect rect_around(rect a, rect b) {
    if (!rect_area(a) || !rect_area(b)) return rect_area(a) ? a : b;
    int64_t row = min_i64(a.row, b.row), col = min_i64(a.col, b.col);
    return (rect){row, col, max_i64(a.row + a.rows, b.row + b.rows) - row,
                  max_i64(a.col + a.cols, b.col + b.cols) - col};
}

/* Rectangles that do not overlap, none of them empty. All zeros is the empty region. */
typedef struct region {
    int count, capacity;
    rect *many; /* NULL until there has been more than one */
    rect only;
} region;

static inline const rect *region_rects(const region *self) {
    return self->many ? self->many : &self->only;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name that is being declared */
#define FOR_EACH_RECT(each, set) \
    for (const rect *each = region_rects(set); each < region_rects(set) + (set)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline region region_of(rect all) { return (region){rect_area(all) > 0, .only = all}; }

/* How many elements of `part` it has. */
static inline int64_t region_area_in(const region *self, rect part) {
    int64_t area = 0;
    FOR_EACH_RECT(each, self) area += rect_area(rect_common(*each, part));
    return area;
}

static inline bool region_covers(const region *self, rect part) {
    if (self->count == 1 && rect_contains(*region_rects(self), part)) return true;
    return self->count > 1 ? region_area_in(self, part) == rect_area(part) : !rect_area(part);
}

/* Gives what one of its rectangles has in common with `part`; false if none has anything. */
bool region_meets(const region *self, rect part, rect *common);

/* These are false if the host is out of memory. The region is then smaller than it should be. */
bool region_add(region *self, rect part);
bool region_remove(region *self, rect part);
bool region_remove_all(region *self, const region *other);

/* Leaves it empty, with no memory of its own. */
void region_clear(region *self);
