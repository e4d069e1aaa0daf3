/* Runs berth-bench again, for what needs a fresh process. A child gets a sheet through a file and
 * sends it back filled in, so a sheet must hold no pointer. */
#ifndef BERTH_BENCH_CHILD_H
#define BERTH_BENCH_CHILD_H

#include "harness/scope.h"

#define CHILD_FLAG "--child" /* followed by the kind's name and the file */

typedef struct child_kind {
    const char *name;
    size_t sheet_bytes;
    /* Runs in the child, which has the parent's options and `hardware`, but no runtime. */
    void (*fill_in)(scope *s, void *sheet);
} child_kind;

/* Goes idle, runs the child and waits for it; its failure becomes the scope's. The child has our
 * environment, with `setting` (NAME=VALUE, or NULL) in place of any of that name. */
bool child_run(scope *s, const child_kind *kind, char *setting, void *sheet);

/* The child's main function. */
int child_main(const child_kind *kind, const char *path);

#endif
