#include "blas/host.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For a program that has loaded no library with the routine. */
static const char *const usual_libraries[] = {"libblas.so.3", "liblapack.so.3", "libopenblas.so.0",
                                              NULL};

typedef struct loaded_library {
    int to_skip;
    char path[PATH_MAX];
} loaded_library;

static int copy_path(struct dl_phdr_info *info, size_t size, void *state) {
    (void)size;
    loaded_library *wanted = state;
    if (wanted->to_skip-- > 0) return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", info->dlpi_name);
    return 1;
}

static bool is_usable(const void *address) {
    Dl_info found, own;
    if (!address || !dladdr(address, &found) || !dladdr((const void *)usual_libraries, &own))
        return false;
    const char *file = basename(found.dli_fname);
    bool has_wide_integers =
        strstr(file, "blas64") || strstr(file, "lapack64") || strstr(file, "ilp64");
    return found.dli_fbase != own.dli_fbase && !has_wide_integers;
}

/* A library that has the routine stays open, so that the program cannot unload it. */
static void *look_in(const char *path, int mode, const char *name) {
    void *library = *path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL | mode) : NULL;
    if (!library) return NULL;
    void *address = dlsym(library, name);
    if (is_usable(address)) return address;
    dlclose(library);
    return NULL;
}

/* Finds what was opened with RTLD_LOCAL. Nothing may be opened while the loader walks its list, so
 * each walk fetches one path. */
static void *look_in_loaded(const char *name) {
    for (int index = 0;; index++) {
        loaded_library each = {.to_skip = index};
        if (!dl_iterate_phdr(copy_path, &each)) return NULL;
        void *address = look_in(each.path, RTLD_NOLOAD, name);
        if (address) return address;
    }
}

/* The handle is never closed, since the address is kept for good. */
static void *look_in_next(const char *name) {
    Dl_info found;
    void *address = dlsym(RTLD_NEXT, name);
    if (address && dladdr(address, &found)) (void)dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return address;
}

static void *look_up(const char *name) {
    void *address = look_in_next(name);
    if (!address) address = look_in_loaded(name);
    for (const char *const *path = usual_libraries; *path && !address; path++)
        address = look_in(*path, 0, name);
    return address;
}

host_function host_find(host_routine *routine) {
    void *address = look_up(routine->name);
    if (!address) {
        fprintf(stderr, "berth-blas: no library has %s; install a BLAS and LAPACK\n",
                routine->name);
        abort();
    }
    host_function found;
    memcpy((void *)&found, (const void *)&address, sizeof found);
    routine->address = found;
    return found;
}

const char *host_library(void) {
    Dl_info found;
    const void *address = look_up("dgemm_");
    return address && dladdr(address, &found) ? found.dli_fname : "";
}
