/* Draws a machine, and runs random programs on it side by side. */
#include <ctype.h>

#include "runtime/harness/harness.h"
#include "sched/workload/program.h"

enum { SETTINGS_BYTES = 512 };

__attribute__((format(printf, 2, 3))) static void append(char *settings, const char *format, ...) {
    size_t used = strlen(settings);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(settings + used, SETTINGS_BYTES - used, format, arguments);
    va_end(arguments);
}

static void draw_any_faults(char *settings, generator *random, int64_t step_count) {
    const char *kinds[] = {"alloc", "copy", "kernel", "alloc", "copy", "kernel", "pin", "lost"};
    for (int64_t left = 1 + random_below(random, 8); left > 0; left--) {
        const char *kind = kinds[random_below(random, COUNT_OF(kinds))];
        int call = 1 + (int)random_below(random, 2 * step_count);
        append(settings, "%s:%d%s,", kind, call, random_below(random, 16) ? "" : "+");
    }
}

/* Forced work and downloads get at least three tries, so they outlast any two failed calls. Free
 * work goes to the CPU, so it also outlasts any number of failed allocations and kernels. Nothing
 * depends on pinned memory. The calls are early ones, so that the program gets to them. */
static void draw_survivable_faults(char *settings, generator *random, int64_t step_count,
                                   bool forced) {
    const char *kinds[] = {"copy", "alloc", "kernel"};
    for (int i = 0; i < (forced ? 2 : 12); i++) {
        int64_t kind = forced ? random_below(random, 3) : i < 2 ? 0 : 1 + random_below(random, 2);
        int call = 1 + (int)random_below(random, step_count / 2);
        bool onwards = !forced && kind > 0 && !random_below(random, 16);
        append(settings, "%s:%d%s,", kinds[kind], call, onwards ? "+" : "");
    }
    if (random_below(random, 2)) append(settings, "pin:1+,");
}

static void draw_faults(char *settings, generator *random, const workload *work) {
    int64_t step_count = (int64_t)work->threads * work->steps;
    append(settings, " LOG=off SIM_FAULTS=");
    if (work->faults == ANY_FAULTS)
        draw_any_faults(settings, random, step_count);
    else
        draw_survivable_faults(settings, random, step_count, work->forced);
    settings[strlen(settings) - 1] = '\0';
}

/* Mostly less than the largest matrix, so that many operations are split. The smallest GPUs leave
 * no room to fuse, so half the machines have none of those. */
static int draw_kibibytes(generator *random, const workload *work) {
    return (work->seed % 4 < 2 ? 16 : 28) +
           (int)random_below(random, random_below(random, 4) ? 16 : 200);
}

berth_runtime *workload_runtime(const workload *work) {
    generator random = {work->seed};
    char settings[SETTINGS_BYTES] = "";
    append(settings, "POLICY=%s", work->seed % 2 ? "budget" : "cost");
    append(settings, " LANES=%d", 1 + (int)random_below(&random, 4));
    append(settings, " WORKERS=%d", 1 + (int)random_below(&random, 6));
    if (!random_below(&random, 4)) append(settings, " PEER=off");
    if (!random_below(&random, 4)) append(settings, " MAX_PENDING=4");
    if (backend_is("cuda")) return make_runtime("%s DEVICES=0,0 MEMORY_LIMIT=48K", settings);
    append(settings, " SIM_DEVICES=%dK", draw_kibibytes(&random, work));
    for (int64_t more = random_below(&random, 4); more > 0; more--)
        append(settings, ",%dK", draw_kibibytes(&random, work));
    if (work->faults != NO_FAULTS) draw_faults(settings, &random, work);
    return make_runtime("%s", settings);
}

static program *new_program(commons *shared, int index) {
    program *self = allocate_zeroed(1, sizeof *self);
    self->shared = shared;
    self->index = index;
    self->step_name = "setting up";
    self->random.state = shared->work.seed * (WORKLOAD_MAX_THREADS + 1) + (uint64_t)index;
    self->random.state = random_bits(&self->random);
    return self;
}

static void retire_program(program *self, workload_outcome *outcome) {
    outcome->right += self->outcome.right;
    outcome->failed += self->outcome.failed;
    outcome->wrong += self->outcome.wrong;
    free(self);
}

static berth_status run_steps(void *argument) {
    program *self = argument;
    for (; self->step < self->shared->work.steps && !self->outcome.wrong; self->step++) {
        const step_kind *kind =
            random_below(&self->random, 3) ? draw_operation(self) : draw_access(self);
        self->step_name = kind->name;
        kind->run(self);
        close_windows(self);
    }
    self->step_name = "the last check";
    for (int i = 0; i < SLOT_COUNT; i++) slot_empty(self, &self->slots[i], true);
    return BERTH_OK;
}

static void open_commons(program *host) {
    commons *shared = host->shared;
    shared->dtype = random_below(&host->random, 2) ? BERTH_F64 : BERTH_F32;
    for (int i = 0; i < CONSTANT_COUNT; i++)
        slot_fill(host, &shared->constants[i], MAX_SIDE / (i + 1), MAX_SIDE);
    slot_fill(host, &shared->tally, draw_side(host), MAX_SIDE);
}

static void close_commons(program *host) {
    commons *shared = host->shared;
    host->step_name = "the shared matrices";
    for (int row = 0; row < MAX_SIDE; row++)
        for (int col = 0; col < MAX_SIDE; col++)
            shared->tally.model[row][col] += shared->tally_additions;
    slot_empty(host, &shared->tally, true);
    for (int i = 0; i < CONSTANT_COUNT; i++) slot_empty(host, &shared->constants[i], true);
}

static void check_peak(program *host) {
    berth_pool *pool = berth_runtime_pool(host->shared->runtime);
    uint64_t peak_bytes = settled_counter(host->shared->runtime, "peak_device_bytes");
    bool within = peak_bytes == 0;
    for (int context = 0; context < berth_pool_context_count(pool); context++)
        within |= peak_bytes <= describe_context(pool, context).available_bytes;
    if (!within) report_wrong(host, "peak_device_bytes passed the limit");
}

/* This also sees a failure whose output was overwritten or discarded before anyone read it. */
static void check_no_operation_failed(program *host) {
    if (host->shared->work.faults != ANY_FAULTS &&
        settled_counter(host->shared->runtime, "ops_failed") > 0)
        report_wrong(host, "an operation was marked failed");
}

void workload_run(berth_runtime *runtime, const workload *work, workload_outcome *outcome) {
    commons *shared = allocate_zeroed(1, sizeof *shared);
    shared->runtime = runtime;
    shared->work = *work;
    program *host = new_program(shared, WORKLOAD_MAX_THREADS);
    open_commons(host);
    aside threads[WORKLOAD_MAX_THREADS];
    for (int i = 0; i < work->threads; i++)
        aside_start(&threads[i], run_steps, new_program(shared, i));
    for (int i = 0; i < work->threads; i++) {
        aside_finish(&threads[i]);
        retire_program(threads[i].argument, outcome);
    }
    close_commons(host);
    check_peak(host);
    check_no_operation_failed(host);
    retire_program(host, outcome);
    free(shared);
}

void workload_arguments(int count, char **arguments, const char *length_name, uint64_t *seed,
                        uint64_t *length) {
    uint64_t *targets[] = {seed, length};
    for (int i = 1; i < count; i++) {
        char *rest = arguments[i];
        if (i <= 2 && isdigit((unsigned char)*rest)) *targets[i - 1] = strtoull(rest, &rest, 10);
        if (rest != arguments[i] && !*rest) continue;
        fprintf(stderr, "usage: %s [SEED [%s]]\n", arguments[0], length_name);
        exit(2);
    }
}
