#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/status.h"
#include "common/cgroup.h"

_Thread_local bool thread_in_callback;

berth_status thread_start(pthread_t *thread, const char *name, void *(*body)(void *),
                          void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, body, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) return fail(BERTH_ERR_SYSTEM, "cannot start thread %s: %s", name, strerror(error));
    pthread_setname_np(*thread, name);
    return BERTH_OK;
}

uint64_t thread_id(void) {
    static atomic_uint_fast64_t issued;
    static _Thread_local uint64_t id;
    if (!id) id = atomic_fetch_add(&issued, 1) + 1;
    return id;
}

int usable_cores(void) {
    cpu_set_t mask;
    int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                  : sysconf(_SC_NPROCESSORS_ONLN);
    int quota = cgroup_core_quota(CGROUP_ROOT, CGROUP_MEMBERSHIP);
    return (int)max_i64(1, quota ? min_i64(cores, quota) : cores);
}
