/* Sets up and tears down a run: memory, a temporary folder, berth and the CUDA baselines. */
#include "harness/bench.h"

#include <dlfcn.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void read_cpu_name(char *name, size_t capacity) {
    snprintf(name, capacity, "unnamed CPU");
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file) return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        const char *value = strstr(line, ": ");
        if (!value || strstr(line, "model name") != line) continue;
        snprintf(name, capacity, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
        break;
    }
    fclose(file);
}

static berth_status describe_hardware(berth_pool *pool, hardware *machine) {
    read_cpu_name(machine->cpu, sizeof machine->cpu);
    machine->pool.size = sizeof machine->pool;
    machine->gpu.size = sizeof machine->gpu;
    machine->contexts = berth_pool_context_count(pool);
    berth_status status = berth_pool_describe(pool, &machine->pool);
    if (status != BERTH_OK || machine->contexts == 0) return status;
    machine->simulated = strcmp(machine->pool.backend, "sim") == 0;
    return berth_pool_describe_context(pool, 0, &machine->gpu);
}

berth_status bench_create_runtime(bench *run, const char *const *settings, berth_runtime **out) {
    if (run->live_count == MAX_RUNTIMES) return berth_fail(BERTH_ERR_BUSY, "too many runtimes");
    char no_calibration[PATH_MAX];
    snprintf(no_calibration, sizeof no_calibration, "%s/uncalibrated", run->folder);
    berth_config *config = NULL;
    berth_status status = berth_config_create(&config);
    if (status == BERTH_OK) status = berth_config_read_environment(config);
    if (status == BERTH_OK) status = berth_config_set(config, "CACHE_DIR", no_calibration);
    for (; status == BERTH_OK && settings && settings[0]; settings += 2) {
        status = berth_config_set(config, settings[0], settings[1]);
    }
    if (status == BERTH_OK) status = berth_runtime_create(config, out);
    if (status == BERTH_OK) run->live[run->live_count++] = *out;
    berth_config_destroy(config);
    return status;
}

void bench_destroy_newest_runtime(bench *run) {
    berth_runtime_destroy(run->live[--run->live_count]);
}

void bench_library_path(const char *file, char path[PATH_MAX]) {
    Dl_info library = {.dli_fname = ""};
    dladdr((void *)berth_version, &library);
    const char *name = strrchr(library.dli_fname, '/');
    int folder_length = name ? (int)(name + 1 - library.dli_fname) : 0;
    snprintf(path, PATH_MAX, "%.*s%s", folder_length, library.dli_fname, file);
}

const cuda_baselines *bench_load_cuda(bench *run) {
    char path[PATH_MAX];
    bench_library_path(CUDA_BASELINES_FILE, path);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const cuda_baselines *table = module ? dlsym(module, CUDA_BASELINES_SYMBOL) : NULL;
    if (!table) snprintf(run->cuda_problem, sizeof run->cuda_problem, "%s", dlerror());
    return table;
}

static void open_cuda(bench *run) {
    const cuda_baselines *table = bench_load_cuda(run);
    if (!table) return;
    const char *problem = table->open(run->hardware.gpu.ordinal);
    if (problem) {
        snprintf(run->cuda_problem, sizeof run->cuda_problem, "%s", problem);
        table->close();
    } else {
        run->cuda = table;
    }
}

bool bench_start_without_berth(bench *run) {
    size_t bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 4 * 3;
    void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED) {
        fprintf(stderr, "berth-bench: cannot map host memory: %s\n", strerror(errno));
        return false;
    }
    madvise(base, bytes, MADV_HUGEPAGE); /* as NumPy asks for its large arrays */
    run->arena = (arena){.base = base, .capacity_bytes = bytes};

    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0]) parent = "/tmp";
    snprintf(run->folder, sizeof run->folder, "%s/berth-bench-XXXXXX", parent);
    if (mkdtemp(run->folder)) return true;
    fprintf(stderr, "berth-bench: cannot make a folder in %s: %s\n", parent, strerror(errno));
    run->folder[0] = '\0';
    return false;
}

bool bench_start(bench *run) {
    if (!bench_start_without_berth(run)) return false;
    if (bench_create_runtime(run, NULL, &run->runtime) != BERTH_OK ||
        describe_hardware(berth_runtime_pool(run->runtime), &run->hardware) != BERTH_OK) {
        fprintf(stderr, "berth-bench: %s\n", berth_last_error());
        return false;
    }
    if (run->hardware.contexts > 0 && !run->hardware.simulated) open_cuda(run);
    return true;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

void bench_stop(bench *run) {
    enum { OPEN_FOLDERS = 4 };
    if (run->cuda) run->cuda->close();
    if (run->runtime) bench_destroy_newest_runtime(run);
    if (run->folder[0]) nftw(run->folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    if (run->arena.base) munmap(run->arena.base, run->arena.capacity_bytes);
}
