/* Facts about this process, other programs, and scratch folders. */
#include <fcntl.h>
#include <ftw.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/harness/harness.h"

/* These exist only where a sanitizer is linked in. */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);
__attribute__((weak)) void __tsan_init(void);

uint64_t heap_bytes(void) {
    if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

bool under_thread_sanitizer(void) { return __tsan_init != NULL; }

int64_t process_figure(const char *name) {
    FILE *file = fopen("/proc/self/status", "re");
    assert_non_null(file);
    size_t length = strlen(name);
    int64_t figure = -1;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            figure = strtoll(line + length + 1, NULL, 10);
    fclose(file);
    assert_true(figure >= 0);
    return figure;
}

double clock_seconds(clockid_t clock) {
    struct timespec now;
    assert_int_equal(clock_gettime(clock, &now), 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void read_to_end(int descriptor, char *output, size_t capacity) {
    size_t used = 0;
    for (char letter; read(descriptor, &letter, 1) == 1;)
        if (used + 1 < capacity) output[used++] = letter;
    output[used] = '\0';
}

int run_program(const char *const arguments[], char *output, size_t capacity) {
    enum { NOT_FOUND = 127 };
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    read_to_end(ends[0], output, capacity);
    close(ends[0]);
    if (error) return NOT_FOUND;
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

char *make_folder(void) {
    const char *parent = getenv("TMPDIR");
    char *path = NULL;
    assert_true(asprintf(&path, "%s/berth-test-XXXXXX", parent && *parent ? parent : "/tmp") > 0);
    assert_non_null(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

void remove_folder(char *path) {
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(path);
}
