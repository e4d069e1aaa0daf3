/* The calibration file: the cost model's measurements, as text. docs/tuning.md has the format. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define HEADER "berth-calibration 1"
enum { LINE_CAPACITY = 512, MAX_FILE_LINES = 100000 };

/* The numbers on a line. Each is a whole one, so that no locale can change it. */
enum {
    GPU_MAJOR,
    GPU_MULTIPROCESSORS,
    GPU_CLOCK,
    GPU_MEMORY_CLOCK,
    GPU_BUS,
    GPU_RATIO,
    GPU_AVAILABLE,
    GPU_NUMBERS
};
enum {
    RUN_GPU,
    RUN_BITS,
    RUN_VARIANT,
    RUN_M,
    RUN_N,
    RUN_K,
    RUN_FLOPS,
    RUN_BYTES,
    RUN_LAUNCHES,
    RUN_NS,
    RUN_NUMBERS
};

/* What the measurements depend on besides the GPUs, which are named in the file. */
static uint64_t machine_key(const berth_config *config) {
    char cpu[128], rest[64];
    cpu_model_name(cpu, sizeof cpu);
    snprintf(rest, sizeof rest, "|%d|%s|", config->threads,
             config->backend == BACKEND_SIM ? "sim" : "real");
    return text_hash(text_hash(text_hash(TEXT_HASH_START, cpu), rest), config->blas_library);
}

static bool find_folder(const berth_config *config, char folder[PATH_MAX / 2]) {
    const char *cache = environment_value("XDG_CACHE_HOME"), *home = environment_value("HOME");
    bool has_cache = cache && cache[0] == '/';
    const char *base = config->cache_dir[0] ? config->cache_dir : has_cache ? cache : home;
    const char *below = config->cache_dir[0] ? "" : has_cache ? "/berth" : "/.cache/berth";
    return base && *base && snprintf(folder, PATH_MAX / 2, "%s%s", base, below) < PATH_MAX / 2;
}

static void name_file(const char *folder, uint64_t key, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/calibration-%016" PRIx64 ".txt", folder, key);
}

typedef struct reader {
    placer *owner;
    cost_model model;
    gpu_description gpus[MAX_CONTEXTS];
    int gpu_count;
} reader;

/* Reads `count` numbers, and returns the name that ends the line; NULL if it is not so. */
static const char *split_line(char *rest, uint64_t *numbers, int count) {
    for (int i = 0; i < count; i++)
        if (!rest || !parse_count(strsep(&rest, " "), &numbers[i]) || numbers[i] > INT64_MAX)
            return NULL;
    return rest;
}

static bool read_gpu(reader *self, char *rest) {
    uint64_t numbers[GPU_NUMBERS];
    const char *name = split_line(rest, numbers, GPU_NUMBERS);
    if (!name || self->gpu_count == MAX_CONTEXTS) return false;
    for (int i = 0; i < GPU_AVAILABLE; i++)
        if (numbers[i] > INT_MAX) return false;
    berth_device_info info = {.compute_major = (int)numbers[GPU_MAJOR],
                              .multiprocessors = (int)numbers[GPU_MULTIPROCESSORS],
                              .clock_khz = (int)numbers[GPU_CLOCK],
                              .memory_clock_khz = (int)numbers[GPU_MEMORY_CLOCK],
                              .memory_bus_bits = (int)numbers[GPU_BUS],
                              .single_to_double_ratio = (int)numbers[GPU_RATIO],
                              .available_bytes = numbers[GPU_AVAILABLE]};
    snprintf(info.name, sizeof info.name, "%s", name);
    self->gpus[self->gpu_count++] = describe_gpu(&info, self->owner->config->threads);
    return true;
}

static bool read_run(reader *self, char *rest) {
    uint64_t numbers[RUN_NUMBERS];
    const char *family = split_line(rest, numbers, RUN_NUMBERS);
    if (!family || numbers[RUN_GPU] > (uint64_t)self->gpu_count || numbers[RUN_LAUNCHES] > INT_MAX)
        return false;
    /* A later berth may know more types. */
    if (numbers[RUN_BITS] != 32 && numbers[RUN_BITS] != 64) return true;
    estimate work = {
        .family = family,
        .variant = (uint32_t)numbers[RUN_VARIANT],
        .dtype = numbers[RUN_BITS] == 32 ? BERTH_F32 : BERTH_F64,
        .extent = {(int64_t)numbers[RUN_M], (int64_t)numbers[RUN_N], (int64_t)numbers[RUN_K]},
        .flops = (double)numbers[RUN_FLOPS],
        .bytes = (double)numbers[RUN_BYTES],
        .launches = (int)numbers[RUN_LAUNCHES]};
    const processor *who = &self->owner->machine.cpu;
    if (numbers[RUN_GPU]) {
        const gpu_description *gpu = &self->gpus[numbers[RUN_GPU] - 1];
        who = is_copy_family(family) ? &gpu->link : &gpu->chip;
    }
    model_learn(&self->model, who, &work, 1e-9 * (double)numbers[RUN_NS], true);
    return true;
}

/* The last line holds a hash of those before it, so damage anywhere is seen. */
static bool read_lines(reader *self, FILE *file, const char *first_line) {
    uint64_t hash = TEXT_HASH_START, stated;
    char line[LINE_CAPACITY];
    for (int number = 0; number < MAX_FILE_LINES && fgets(line, sizeof line, file); number++) {
        line[strcspn(line, "\r\n")] = '\0';
        if (starts_with_word(line, "end "))
            return parse_count(line + 4, &stated) && stated == hash >> 1;
        hash = text_hash(hash, line);
        bool understood = number == 0 ? strcmp(line, first_line) == 0
                          : starts_with_word(line, "gpu ")
                              ? read_gpu(self, line + 4)
                              : starts_with_word(line, "run ") && read_run(self, line + 4);
        if (!understood) break;
    }
    return false;
}

void calibration_load(placer *owner) {
    char folder[PATH_MAX / 2], path[PATH_MAX], first_line[64];
    struct stat facts;
    if (!find_folder(owner->config, folder) || stat(folder, &facts) != 0) return;
    uint64_t key = machine_key(owner->config);
    name_file(folder, key, path);
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "re") : NULL;
    if (!file) return;
    snprintf(first_line, sizeof first_line, HEADER " %016" PRIx64, key);
    reader self = {.owner = owner};
    bool whole = read_lines(&self, file, first_line);
    fclose(file);
    if (!whole) {
        model_clear(&self.model);
        log_line(
            owner->config, LOG_WARN,
            "%s is damaged, or for another machine or a later berth; `berth calibrate` replaces it",
            path);
        return;
    }
    owner->model = self.model;
    if (self.gpu_count) owner->machine.gpus[0] = self.gpus[0];
    log_line(owner->config, LOG_INFO, "the cost model starts from %s", path);
}

typedef struct writer {
    FILE *file;
    uint64_t hash;
} writer;

static void write_line(writer *self, const char *kind, const uint64_t *numbers, int count,
                       const char *name) {
    char line[LINE_CAPACITY];
    int length = snprintf(line, sizeof line, "%s", kind);
    for (int i = 0; i < count; i++)
        length += snprintf(line + length, sizeof line - (size_t)length, " %" PRIu64, numbers[i]);
    snprintf(line + length, sizeof line - (size_t)length, " %s", name);
    line[strcspn(line, "\r\n")] = '\0';
    self->hash = text_hash(self->hash, line);
    fprintf(self->file, "%s\n", line);
}

static uint64_t whole_number(double value) { return (uint64_t)fmin(value + 0.5, 9e18); }

static void write_run(writer *self, const placer *owner, const model_entry *entry) {
    uint64_t gpu = 0;
    for (int i = owner->pool->context_count; i > 0; i--)
        if (owner->machine.gpus[i - 1].chip.id == entry->processor_id) gpu = (uint64_t)i;
    if (!entry->family[0] || entry->work.foreign || !entry->sample_count ||
        (entry->processor_id && !gpu))
        return;
    const estimate *work = &entry->work;
    uint64_t numbers[RUN_NUMBERS] = {gpu,
                                     8 * (uint64_t)dtype_bytes(work->dtype),
                                     work->variant,
                                     (uint64_t)work->extent[0],
                                     (uint64_t)work->extent[1],
                                     (uint64_t)work->extent[2],
                                     whole_number(work->flops),
                                     whole_number(work->bytes),
                                     (uint64_t)work->launches,
                                     whole_number(1e9 * entry->ratio * entry->formula_seconds)};
    write_line(self, "run", numbers, RUN_NUMBERS, entry->family);
}

static void write_model(placer *owner, uint64_t key, FILE *file) {
    writer self = {file, TEXT_HASH_START};
    char key_text[32];
    snprintf(key_text, sizeof key_text, "%016" PRIx64, key);
    write_line(&self, HEADER, NULL, 0, key_text);
    for (int i = 0; i < owner->pool->context_count; i++) {
        const berth_device_info *info = &owner->pool->contexts[i]->info;
        uint64_t numbers[GPU_NUMBERS] = {(uint64_t)info->compute_major,
                                         (uint64_t)info->multiprocessors,
                                         (uint64_t)info->clock_khz,
                                         (uint64_t)info->memory_clock_khz,
                                         (uint64_t)info->memory_bus_bits,
                                         (uint64_t)info->single_to_double_ratio,
                                         info->available_bytes};
        write_line(&self, "gpu", numbers, GPU_NUMBERS, info->name);
    }
    store_lock(owner->store);
    for (const model_entry *entry = owner->model.entries; entry; entry = entry->hh.next)
        write_run(&self, owner, entry);
    store_unlock(owner->store);
    fprintf(file, "end %" PRIu64 "\n", self.hash >> 1);
}

/* If one cannot be made, making the file in it says why. */
static void make_folders(char *folder) {
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(folder, 0777);
        *slash = '/';
    }
    mkdir(folder, 0777);
}

static berth_status give_path(const char *path, char *out, size_t capacity) {
    size_t bytes = strlen(path) + 1;
    if (bytes > capacity)
        return fail(BERTH_ERR_ARGUMENT,
                    "runtime_calibrate: the model is saved, but its path needs %zu bytes, and "
                    "there are %zu",
                    bytes, capacity);
    memcpy(out, path, bytes);
    return BERTH_OK;
}

berth_status calibration_save(scheduler *owner, char *path_out, size_t path_capacity) {
    char folder[PATH_MAX / 2], path[PATH_MAX], draft[PATH_MAX + 8];
    if (!find_folder(owner->config, folder))
        return fail(BERTH_ERR_CONFIG,
                    "there is nowhere to save the calibration; set BERTH_CACHE_DIR");
    uint64_t key = machine_key(owner->config);
    name_file(folder, key, path);
    make_folders(folder);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool saved = file != NULL;
    if (file) {
        write_model(&owner->placer, key, file);
        saved = fflush(file) == 0 && !ferror(file) && fchmod(descriptor, 0644) == 0 &&
                fsync(descriptor) == 0 && rename(draft, path) == 0;
    }
    int error = errno;
    if (descriptor >= 0 && !saved) unlink(draft);
    if (file) fclose(file);
    if (!file && descriptor >= 0) close(descriptor);
    if (!saved)
        return fail(BERTH_ERR_SYSTEM, "the calibration could not be saved as %.300s: %s", path,
                    strerror(error));
    return path_out ? give_path(path, path_out, path_capacity) : BERTH_OK;
}
