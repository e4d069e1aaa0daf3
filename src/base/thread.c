#include "base/thread.h"

#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/status.h"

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

/* Reads up to two numbers from a cgroup file. Those that are missing, or "max", read as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
    char path[PATH_MAX + 32], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t folder_quota(const char *folder) {
    int64_t quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    if (quota[0] > 0 && quota[1] > 0) return divide_up(quota[0], quota[1]);
    read_numbers(folder, "cpu.cfs_quota_us", quota);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? divide_up(quota[0], period[0]) : INT_MAX;
}

/* The tightest quota of a group and its ancestors. */
static int64_t lineage_quota(const char *root, const char *controller, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, controller, group);
    int64_t cores = folder_quota(folder);
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        cores = min_i64(cores, folder_quota(folder));
    }
    return cores;
}

int cgroup_core_quota(const char *root, const char *membership) {
    FILE *file = fopen(membership, "re");
    if (!file) return 0;
    int64_t cores = INT_MAX;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strchr(line, '/');
        if (group && strncmp(line, "0::", 3) == 0)
            cores = min_i64(cores, lineage_quota(root, "", group));
        else if (group && (strstr(line, ":cpu,") || strstr(line, ":cpu:") || strstr(line, ",cpu:")))
            cores = min_i64(cores, lineage_quota(root, "/cpu", group));
    }
    fclose(file);
    return cores == INT_MAX ? 0 : (int)cores;
}

int usable_cores(void) {
    cpu_set_t mask;
    int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask)
                                                                  : sysconf(_SC_NPROCESSORS_ONLN);
    int quota = cgroup_core_quota("/sys/fs/cgroup", "/proc/self/cgroup");
    return (int)max_i64(1, quota ? min_i64(cores, quota) : cores);
}
