#include "backend/plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"

static char plugin_path[PATH_MAX + sizeof CUDA_PLUGIN_FILE];
static _Atomic pid_t loaded_by;

/* Runs at load time, because the library's own path may be relative to a folder the host leaves. */
__attribute__((constructor)) static void locate_plugin(void) {
    Dl_info self;
    if (!dladdr(plugin_path, &self) || !realpath(self.dli_fname, plugin_path))
        plugin_path[0] = '\0';
    char *slash = strrchr(plugin_path, '/');
    memcpy(slash ? slash + 1 : plugin_path, CUDA_PLUGIN_FILE, sizeof CUDA_PLUGIN_FILE);
}

/* A wheel leaves CUDA's libraries to an extra, which a machine with no driver has no use for. */
static berth_status explain_missing_extra(const char *error) {
    fail(BERTH_ERR_DEVICE,
         "the CUDA back end did not load: %s; install berth[cuda], or put CUDA's libraries on "
         "LD_LIBRARY_PATH",
         error);
    if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL)) return BERTH_ERR_DEVICE;
    return fail(BERTH_ERR_NO_DEVICE, "there is no NVIDIA driver");
}

/* If the loader had to search for the plugin, it gives the bare name only when it found none. */
static berth_status explain_failure(const char *error) {
    bool absent = plugin_path[0] == '/' ? access(plugin_path, F_OK) != 0
                                        : strstr(error, CUDA_PLUGIN_FILE) == error;
    if (!absent && BERTH_IN_WHEEL) return explain_missing_extra(error);
    if (!absent) return fail(BERTH_ERR_DEVICE, "the CUDA back end did not load: %s", error);
    return fail(BERTH_ERR_NO_DEVICE, "this build has no CUDA back end (%s is not beside it)",
                CUDA_PLUGIN_FILE);
}

berth_status cuda_backend_open(backend **out) {
    if (loaded_by && loaded_by != getpid())
        return fail(BERTH_ERR_NO_DEVICE, "this process was forked after CUDA had started");
    void *plugin = dlopen(plugin_path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = plugin ? dlsym(plugin, CUDA_PLUGIN_ENTRY) : NULL;
    if (!symbol) return explain_failure(dlerror());
    loaded_by = getpid();
    plugin_entry_fn entry;
    memcpy(&entry, &symbol, sizeof entry);
    *out = entry(fail);
    return *out ? BERTH_OK : fail_host_memory("the CUDA back end");
}
