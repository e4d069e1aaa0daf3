#include "harness/child.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool child_run(bench *run, char *setting, char *const *arguments) {
    int inherited = 0;
    while (environ[inherited]) inherited++;
    scope s = scope_open(run);
    char **environment = scope_host_memory(&s, inherited + 2, sizeof(char *));
    int status = -1;
    if (environment) {
        char **end = environment;
        for (char **each = environ; *each; each++) {
            if (strncmp(*each, setting, strcspn(setting, "=") + 1) != 0) *end++ = *each;
        }
        *end++ = setting;
        *end = NULL;
        pid_t process = 0;
        if (posix_spawn(&process, "/proc/self/exe", NULL, NULL, arguments, environment) == 0) {
            waitpid(process, &status, 0);
        }
    }
    scope_close(&s);
    return status == 0;
}
