/* Opens and commits output. A regular file is drafted beside its target and renamed over it. */
#include "io/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/error.h"
#include "io/number.h"

#define OWN_DESCRIPTORS "/proc/self/fd"

enum {
    MAX_LINKS = 40,       /* as in Linux */
    MAX_DRAFT_NAMES = 100 /* a name is taken only by another thread, host or crashed run */
};

/* Writes the path of `name` in the folder of `path`. */
static bool beside(const char *path, const char *name, char out[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    int folder_length = slash && *name != '/' ? (int)(slash - path) + 1 : 0;
    if (snprintf(out, PATH_MAX, "%.*s%s", folder_length, path, name) < PATH_MAX) return true;
    errno = ENAMETOOLONG;
    return false;
}

/* The descriptor that a path such as /dev/fd/1 stands for, or -1. */
static int descriptor_named(const char *path) {
    char folder[PATH_MAX];
    char resolved[PATH_MAX];
    char own[PATH_MAX];
    const char *slash = strrchr(path, '/');
    int64_t number = 0;
    const char *rest = count_parse(slash ? slash + 1 : path, &number);
    bool is_own = rest && !*rest && number <= INT_MAX && beside(path, ".", folder) &&
                  realpath(folder, resolved) && realpath(OWN_DESCRIPTORS, own) &&
                  strcmp(resolved, own) == 0;
    return is_own ? (int)number : -1;
}

/* Follows links by hand: realpath refuses a link to a file that does not exist yet, and would go on
 * through /dev/stdout to the file that the shell has open. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
    if (!beside("", path, target)) return false;
    for (int links = 0; links < MAX_LINKS; links++) {
        char link[PATH_MAX];
        char next[PATH_MAX];
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0 || descriptor_named(target) >= 0) return true;
        link[length] = '\0';
        if (!beside(target, link, next)) return false;
        memcpy(target, next, strlen(next) + 1);
    }
    errno = ELOOP;
    return false;
}

/* Gives a fresh name to the file `unnamed`, or to a new file if that is -1; returns which, or -1.
 */
static int name_draft(sink *out, int unnamed) {
    char open_file[64];
    snprintf(open_file, sizeof open_file, OWN_DESCRIPTORS "/%d", unnamed);
    for (int attempt = 0; attempt < MAX_DRAFT_NAMES; attempt++) {
        char name[64];
        snprintf(name, sizeof name, ".berth-%ld-%d", (long)getpid(), attempt);
        if (!beside(out->target, name, out->draft)) break;
        if (unnamed < 0) {
            int created = open(out->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
            if (created >= 0) return created;
        } else if (linkat(AT_FDCWD, open_file, AT_FDCWD, out->draft, AT_SYMLINK_FOLLOW) == 0) {
            return unnamed;
        }
        if (errno != EEXIST) break;
    }
    out->draft[0] = '\0';
    return -1;
}

/* Where the file system allows, the draft has no name until it is whole, so that a killed program
 * leaves nothing behind. */
static int open_draft(sink *out) {
    char folder[PATH_MAX];
    int unnamed = -1;
    if (access(OWN_DESCRIPTORS, X_OK) == 0 && beside(out->target, ".", folder)) {
        unnamed = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    }
    out->replaces = true;
    return unnamed >= 0 ? unnamed : name_draft(out, -1);
}

/* Only root may keep the owner, and only a member the group. Permissions meant for the old group
 * are not handed to another. */
static void copy_permissions(int draft, const struct stat *old) {
    bool same_group =
        fchown(draft, old->st_uid, old->st_gid) == 0 || fchown(draft, (uid_t)-1, old->st_gid) == 0;
    fchmod(draft, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
}

static int open_target(sink *out) {
    int named = descriptor_named(out->target);
    if (named >= 0) {
        fflush(stdout);
        return fcntl(named, F_DUPFD_CLOEXEC, 0);
    }
    struct stat old;
    if (stat(out->target, &old) != 0) {
        return errno == ENOENT && out->target[0] ? open_draft(out) : -1;
    }
    if (!S_ISREG(old.st_mode)) return open(out->target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (access(out->target, W_OK) != 0) return -1;
    int draft = open_draft(out);
    if (draft >= 0) copy_permissions(draft, &old);
    return draft;
}

bool sink_open(sink *out, const char *path, io_error *error) {
    if (!path || strcmp(path, "-") == 0) {
        *out = (sink){.stream = stdout, .name = "standard output"};
        return true;
    }
    *out = (sink){.name = path};
    int descriptor = follow_links(path, out->target) ? open_target(out) : -1;
    if (descriptor >= 0) out->stream = fdopen(descriptor, "w");
    if (out->stream) return true;

    fail_errno(error, path, "write to it");
    if (descriptor >= 0) close(descriptor);
    if (out->draft[0]) unlink(out->draft);
    return false;
}

static bool flush(sink *out) {
    if (ferror(out->stream) || fflush(out->stream) != 0) return false;
    if (!out->replaces) return true;
    /* Some file systems report a full disk only now, and some cannot sync at all. */
    int descriptor = fileno(out->stream);
    if (fsync(descriptor) != 0 && errno != EINVAL) return false;
    return out->draft[0] || name_draft(out, descriptor) >= 0;
}

bool sink_close(sink *out, io_error *error) {
    bool written = flush(out) || fail_errno(error, out->name, "write to it");
    if (out->stream != stdout && fclose(out->stream) != 0 && written) {
        written = fail_errno(error, out->name, "write to it");
    }
    if (written && out->replaces && rename(out->draft, out->target) != 0) {
        written = fail_errno(error, out->name, "replace it");
    }
    if (!written && out->draft[0]) unlink(out->draft);
    return written;
}
