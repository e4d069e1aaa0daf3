/* Where output goes: a stream written as it is, or a regular file replaced whole or not at all. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "io/io.h"

typedef struct sink {
    FILE *stream;
    const char *name;      /* for messages */
    char target[PATH_MAX]; /* the file to replace, past any symbolic links */
    char draft[PATH_MAX];  /* the name of its replacement, while it has one of its own */
    bool replaces;
} sink;

/* Opens `path`, or standard output for NULL or "-". */
bool sink_open(sink *out, const char *path, io_error *error);

/* Closes the sink. Succeeds only if everything written has arrived. Call it straight after a failed
 * write, while errno holds the cause. */
bool sink_close(sink *out, io_error *error);
