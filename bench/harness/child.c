#include "harness/child.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/timing.h"

/* What goes before the sheet in the file. */
typedef struct cover {
    options options;
    hardware hardware;
    char error[256]; /* empty unless the child's scope failed */
} cover;

static bool write_file(const char *path, const cover *front, const void *sheet, size_t bytes) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    bool whole = fwrite(front, sizeof *front, 1, file) == 1 && fwrite(sheet, bytes, 1, file) == 1;
    return fclose(file) == 0 && whole;
}

static bool read_file(const char *path, cover *front, void *sheet, size_t bytes) {
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    bool whole = fread(front, sizeof *front, 1, file) == 1 && fread(sheet, bytes, 1, file) == 1;
    return fclose(file) == 0 && whole;
}

static char **environment_with(scope *s, char *setting) {
    if (!setting) return environ;
    int inherited = 0;
    while (environ[inherited]) inherited++;
    char **environment = scope_host_memory(s, inherited + 2, sizeof(char *));
    if (!environment) return NULL;
    char **end = environment;
    for (char **each = environ; *each; each++) {
        if (strncmp(*each, setting, strcspn(setting, "=") + 1) != 0) *end++ = *each;
    }
    *end++ = setting;
    *end = NULL;
    return environment;
}

static bool spawn_and_wait(scope *s, const char *name, char *path, char *setting) {
    char *arguments[] = {"berth-bench", CHILD_FLAG, (char *)name, path, NULL};
    char **environment = environment_with(s, setting);
    if (!environment) return false;
    pid_t process = 0;
    int status = 0;
    int error = posix_spawn(&process, "/proc/self/exe", NULL, NULL, arguments, environment);
    if (error == 0 && waitpid(process, &status, 0) < 0) error = errno;
    if (error != 0) return scope_fail(s, "cannot run the %s child: %s", name, strerror(error));
    if (WIFSIGNALED(status)) {
        return scope_fail(s, "the %s child was ended by signal %d", name, WTERMSIG(status));
    }
    return status == 0 || scope_fail(s, "the %s child exited with %d", name, WEXITSTATUS(status));
}

bool child_run(scope *s, const child_kind *kind, char *setting, void *sheet) {
    if (!scope_ok(s)) return false;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.sheet", s->run->folder, kind->name);
    cover front = {.options = s->run->options, .hardware = s->run->hardware};
    front.options.json_path = front.options.only = NULL;
    if (!write_file(path, &front, sheet, kind->sheet_bytes)) {
        return scope_fail(s, "cannot write the %s child's file: %s", kind->name, strerror(errno));
    }
    if (!front.options.quick) settle();
    if (!spawn_and_wait(s, kind->name, path, setting)) return false;
    if (!read_file(path, &front, sheet, kind->sheet_bytes)) {
        return scope_fail(s, "cannot read the %s child's answer", kind->name);
    }
    return !front.error[0] || scope_fail(s, "%s", front.error);
}

static bool answer(scope *s, const child_kind *kind, const char *path) {
    cover front;
    void *sheet = scope_host_memory(s, 1, kind->sheet_bytes);
    if (!sheet || !read_file(path, &front, sheet, kind->sheet_bytes)) return false;
    s->run->options = front.options;
    s->run->hardware = front.hardware;
    kind->fill_in(s, sheet);
    snprintf(front.error, sizeof front.error, "%s", s->error);
    return write_file(path, &front, sheet, kind->sheet_bytes);
}

int child_main(const child_kind *kind, const char *path) {
    bench run = {0};
    bool done = bench_start_without_berth(&run);
    if (done) {
        scope s = scope_open(&run);
        done = answer(&s, kind, path);
        if (!done) fprintf(stderr, "berth-bench: cannot exchange %s with the parent\n", path);
        scope_close(&s);
    }
    bench_stop(&run);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
