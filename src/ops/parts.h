/* A call that no GPU can hold, and that the splitter cannot cut, is submitted as several tasks on
 * views. Each is placed, split and retried like any other, and the last one counts as the call. */
#pragma once

#include "ops/common.h"

enum { MOST_TEMPORARIES = 96 };

/* After a failure it submits nothing more, so its users need not check each step. */
typedef struct parts {
    const char *name;
    berth_flags flags;
    uint64_t room_bytes; /* of the smallest context that it may use */
    sizer sizer;
    berth_status status;
    bool has_held, has_begun;
    task held; /* the latest, which may turn out to be the last */
    int temporary_count;
    berth_matrix *temporaries[MOST_TEMPORARIES];
} parts;

/* False if `whole` is to be submitted as it is. It may start the GPUs, to learn their size. */
bool parts_begin(parts *self, const task *whole);

/* Whether a task takes at most this share of the room. */
bool parts_have_room(const parts *self, const task *part, double share);

/* The side of a square tile, of which a context holds enough to stream the rest past them. */
int64_t parts_tile_side(const parts *self, berth_dtype dtype);

/* Comes before the parts of an output are written: makes it zeros, and so clears an old mark. */
void parts_open_output(parts *self, window out);

/* Gives `in`, or a copy if it overlaps `out`. */
window parts_protect_input(parts *self, window in, window out);

/* A column-major matrix that lasts until the end. */
window parts_temporary(parts *self, window beside, berth_dtype dtype, int64_t rows, int64_t cols);

void parts_add(parts *self, const task *part);

/* Under BERTH_EXPLAIN, what is explained is `whole`, as work that is streamed. */
berth_status parts_end(parts *self, task *whole);
