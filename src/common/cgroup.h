/* The limits of the cgroups that this process is in, of version 1 or 2. It is all in this header,
 * so that the readers of matrix files can use it without linking the library. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CGROUP_ROOT "/sys/fs/cgroup"
#define CGROUP_MEMBERSHIP "/proc/self/cgroup"

/* The limit that is set in one group's folder, or INT64_MAX. */
typedef int64_t (*cgroup_limit_fn)(const char *folder);

/* Reads up to two numbers from a cgroup file. Those that are missing, or "max", read as 0. */
static inline void cgroup_read(const char *folder, const char *name, int64_t numbers[2]) {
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

static inline int64_t cgroup_folder_cores(const char *folder) {
    int64_t quota[2], period[2];
    cgroup_read(folder, "cpu.max", quota);
    if (quota[0] > 0 && quota[1] > 0) return (quota[0] - 1) / quota[1] + 1;
    cgroup_read(folder, "cpu.cfs_quota_us", quota);
    cgroup_read(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? (quota[0] - 1) / period[0] + 1 : INT64_MAX;
}

static inline int64_t cgroup_folder_bytes(const char *folder) {
    int64_t bytes[2];
    cgroup_read(folder, "memory.max", bytes);
    if (bytes[0] <= 0) cgroup_read(folder, "memory.limit_in_bytes", bytes);
    return bytes[0] > 0 ? bytes[0] : INT64_MAX;
}

/* The least of `tightest` and the limits of a group and its ancestors. */
static inline int64_t cgroup_lineage_limit(const char *root, const char *mount, const char *group,
                                           cgroup_limit_fn limit_of, int64_t tightest) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s%s/", root, mount, group);
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        int64_t limit = limit_of(folder);
        if (limit < tightest) tightest = limit;
    }
    return tightest;
}

static inline bool cgroup_list_has(char *list, const char *controller) {
    while (list)
        if (strcmp(strsep(&list, ","), controller) == 0) return true;
    return false;
}

/* Each line of `membership` is NUMBER:CONTROLLERS:GROUP, with no controllers for version 2. */
static inline int64_t cgroup_limit(const char *root, const char *membership, const char *controller,
                                   cgroup_limit_fn limit_of) {
    int64_t tightest = INT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return tightest;
    for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *list = strsep(&group, ":");
        if (!group) continue;
        const char *mount = *list ? controller : "";
        if (!*list || cgroup_list_has(list, controller))
            tightest = cgroup_lineage_limit(root, mount, group, limit_of, tightest);
    }
    fclose(file);
    return tightest;
}

/* The tightest limits on the cgroups listed in the file `membership`, with the hierarchies mounted
 * under `root`: in whole cores, or 0 if there is none; and in bytes, or INT64_MAX. */
static inline int cgroup_core_quota(const char *root, const char *membership) {
    int64_t cores = cgroup_limit(root, membership, "cpu", cgroup_folder_cores);
    return cores < INT_MAX ? (int)cores : 0;
}

static inline int64_t cgroup_memory_bytes(const char *root, const char *membership) {
    return cgroup_limit(root, membership, "memory", cgroup_folder_bytes);
}
