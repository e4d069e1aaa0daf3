/* Running berth-nvrtc, which lies beside the plugin. It may be missing, and so may NVRTC. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/cuda/nvrtc/protocol.h"
#include "backend/cuda/source.cuh"

namespace {

std::string program_path() {
    Dl_info own = {};
    dladdr(reinterpret_cast<void *>(program_path), &own);
    std::string path = own.dli_fname ? own.dli_fname : "";
    return path.substr(0, path.rfind('/') + 1) + NVRTC_PROGRAM;
}

/* In a process group of its own, it gets none of the signals that a terminal sends to the host. */
int start_program(const char *const *command, int output, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t settings;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&settings);
    posix_spawnattr_setsigmask(&settings, &none);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    if (!error) {
        error = posix_spawn(child, command[0], &files, &settings,
                            const_cast<char *const *>(command), environ);
    }
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* Unlike a pipe, it is not kept open by a child that the host forks meanwhile. */
struct memory_file {
    int descriptor = memfd_create(NVRTC_PROGRAM, MFD_CLOEXEC);
    ~memory_file() { close(descriptor); }

    std::string contents() const {
        std::string text;
        char piece[4096];
        for (ssize_t bytes; (bytes = pread(descriptor, piece, sizeof piece, text.size())) > 0;) {
            text.append(piece, bytes);
        }
        return text;
    }
};

} // namespace

berth_status compile_source(const std::string &source, int capability, bool needs_own_release,
                            std::string *binary) {
    std::string path = program_path(), architecture = std::to_string(capability);
    std::string release = std::to_string(needs_own_release ? CUDART_VERSION : 0);
    const char *command[] = {path.c_str(), architecture.c_str(), release.c_str(), source.c_str(),
                             nullptr};
    memory_file output;
    pid_t child;
    if (int error =
            output.descriptor < 0 ? errno : start_program(command, output.descriptor, &child)) {
        return fail(BERTH_ERR_SYSTEM, "%s did not start: %s", path.c_str(), strerror(error));
    }
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;

    /* The loader may have warned of something before the code. */
    *binary = output.contents();
    size_t start = binary->find("\177ELF"), end = binary->rfind(END_OF_BINARY);
    if (end == std::string::npos || start > end) {
        return fail(BERTH_ERR_SYSTEM, NVRTC_PROGRAM " failed: %s", binary->c_str());
    }
    *binary = binary->substr(start, end - start);
    return BERTH_OK;
}
