/* The TRACE file: spans on named rows, as the JSON array of Trace Events that Perfetto opens. */
#pragma once

#include "base/config.h"

typedef struct timeline timeline;

enum { TIMELINE_CPU = -1 };

/* A context's rows: its lanes from 0, then these. Each is repeated as often as its spans overlap.
 * The CPU has a row for each thread, whose spans can only nest. */
enum { ROW_TO_DEVICE = MAX_LANES, ROW_TO_HOST, ROW_FROM_PEER, ROW_KINDS };

typedef struct span {
    const char *name;
    int context, row; /* or TIMELINE_CPU, for the calling thread's row */
    int64_t start_ns, duration_ns;
    uint64_t bytes;
    const char *reason; /* NULL for a copy */
    int64_t predicted_ns;
    uint64_t batch;
} span;

typedef struct mark_argument {
    const char *key;
    const char *text; /* NULL for a count */
    uint64_t count;
} mark_argument;

berth_status timeline_open(const char *path, timeline **out);
void timeline_add(timeline *self, const span *entry);

/* Marks this moment on the calling thread's row. At most one of the arguments is a text. */
void timeline_mark(timeline *self, const char *name, const mark_argument *arguments, int count);

/* Completes the file and ignores later spans. Fails if any of it could not be written. */
berth_status timeline_finish(timeline *self);
void timeline_free(timeline *self);

/* In a forked child, which leaves the file to its parent. */
void timeline_reset_after_fork(timeline *self);
