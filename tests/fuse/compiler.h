/* Watching the compiler's thread from outside. */
#ifndef BERTH_TESTS_FUSE_COMPILER_H
#define BERTH_TESTS_FUSE_COMPILER_H

#include <glob.h>
#include <unistd.h>

#include "fuse/fixture.h"

static inline bool compiler_is_running(void) {
    glob_t found;
    bool is_running = false;
    assert_int_equal(glob("/proc/self/task/*/comm", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(found.gl_pathv[i], "r");
        if (!file) continue;
        is_running |= fgets(name, sizeof name, file) && strcmp(name, "berth-compile\n") == 0;
        fclose(file);
    }
    globfree(&found);
    return is_running;
}

/* Waits for the work and for all that it has given the compiler, then reads kernels_compiled. */
static inline uint64_t settled_compilations(berth_runtime *runtime) {
    assert_ok(berth_runtime_wait(runtime));
    do usleep(20000);
    while (compiler_is_running());
    return read_counter(runtime, "kernels_compiled");
}

#endif
