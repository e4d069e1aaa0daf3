#include "storage/region.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 8 };

static rect *rects_of(region *self) { return self->many ? self->many : &self->only; }

static bool append(region *self, rect added) {
    if (self->count == (self->many ? self->capacity : 1)) {
        int capacity = self->capacity < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * self->capacity;
        rect *grown = realloc(self->many, (size_t)capacity * sizeof *grown);
        if (!grown) return false;
        if (!self->many) grown[0] = self->only;
        self->many = grown;
        self->capacity = capacity;
    }
    rects_of(self)[self->count++] = added;
    return true;
}

static rect take_out(region *self, int index) {
    rect *all = rects_of(self), taken = all[index];
    all[index] = all[--self->count];
    return taken;
}

bool region_meets(const region *self, rect part, rect *common) {
    FOR_EACH_RECT(each, self) {
        *common = rect_common(*each, part);
        if (rect_area(*common)) return true;
    }
    return false;
}

bool region_remove(region *self, rect part) {
    bool is_complete = true;
    for (int i = self->count - 1; i >= 0; i--) {
        if (!rects_overlap(rects_of(self)[i], part)) continue;
        rect had = take_out(self, i), hole = rect_common(had, part);
        int64_t right = hole.col + hole.cols, bottom = hole.row + hole.rows;
        const rect around[] = {{had.row, had.col, had.rows, hole.col - had.col},
                               {had.row, right, had.rows, had.col + had.cols - right},
                               {had.row, hole.col, hole.row - had.row, hole.cols},
                               {bottom, hole.col, had.row + had.rows - bottom, hole.cols}};
        for (int side = 0; side < COUNT_OF(around); side++)
            if (rect_area(around[side])) is_complete &= append(self, around[side]);
    }
    return is_complete;
}

bool region_remove_all(region *self, const region *other) {
    bool is_complete = true;
    FOR_EACH_RECT(each, other) is_complete &= region_remove(self, *each);
    return is_complete;
}

/* Neighbours that make a rectangle together become one, so a gap that is filled leaves no seam. */
bool region_add(region *self, rect part) {
    if (region_covers(self, part)) return true;
    bool is_complete = region_remove(self, part);
    for (int i = self->count - 1; i >= 0; i--) {
        rect other = rects_of(self)[i], both = rect_around(other, part);
        if (rect_area(both) != rect_area(other) + rect_area(part)) continue;
        take_out(self, i);
        part = both;
        i = self->count;
    }
    return append(self, part) && is_complete;
}

void region_clear(region *self) {
    free(self->many);
    *self = (region){0};
}
