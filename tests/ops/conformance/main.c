/* Runs every operation in every mode that the back end has, and compares it with plain loops.
 *
 *     test-conformance [reduced|large] [OPERATION]
 *
 * `reduced` is short enough for compute-sanitizer. `large` is what a real GPU gets by default.
 * A fault prints one line. In it, an operand reads as 7x5c@0+1+2/9x8r,ld8,wrap,gpu: 7 x 5 and
 * column-major, in buffer 0 at row 1 and column 2; that is 9 x 8, row-major, wrapped, on a GPU. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

typedef struct mode {
    const char *name;
    berth_flags flags;
    bool split, two_contexts;
} mode;

enum { MODE_COUNT = 5, MAX_THREADS = 16, MAX_MIXES = 256, MAX_LINES_A_BATCH = 3 };

static const mode modes[MODE_COUNT] = {
    {"cpu", BERTH_FORCE_CPU, false, false},     {"whole", BERTH_FORCE_GPU, false, false},
    {"split", BERTH_FORCE_GPU, true, false},    {"two", BERTH_FORCE_GPU, false, true},
    {"two-split", BERTH_FORCE_GPU, true, true},
};

typedef struct effort {
    bool every_mix; /* whether small shapes get each variant in each type and mix of layouts */
    int trials[MODE_COUNT][TIER_COUNT]; /* for each unit of an operation's weight */
} effort;

static const effort cpu_effort = {true, {{6, 60, 40}}};
static const effort simulated_effort = {true,
                                        {{2, 8, 1}, {4, 16, 6}, {2, 8, 6}, {2, 8, 2}, {2, 8, 3}}};
static const effort large_effort = {
    true, {{2, 8, 4, 1}, {6, 60, 60, 5, 1}, {2, 8, 12, 1}, {2, 8, 4, 1, 1}, {2, 8, 6}}};
static const effort reduced_effort = {false, {{0}, {1, 12, 13}, {0, 0, 2}, {0}, {0, 0, 1}}};
static const effort *chosen_effort;

/* Memory limits. The roomy one is for large shapes, and for cuSOLVER's workspace. */
enum { NO_LIMIT, TIGHT_LIMIT, ROOMY_LIMIT, LIMIT_COUNT };
static const uint64_t limit_bytes[LIMIT_COUNT] = {0, 64 << 10, 8 << 20};

/* Made on first use and kept, as each takes long on a real GPU. */
static berth_runtime *runtimes[2][LIMIT_COUNT];

/* The trials of one operation, in one mode, on the shapes of one tier. */
typedef struct batch {
    const operation *operation;
    const mode *mode;
    berth_runtime *runtime;
    uint64_t seed;
    shape shapes[16];
    int shape_count;
    int mixes[MAX_MIXES]; /* in a random order */
    int mix_count, trial_count;
    atomic_int next_trial, faults;
    pthread_mutex_t turn; /* held while calling berth, and while printing */
} batch;

static void print_fault(const batch *work, const trial *t, berth_flags flags) {
    static const char *const holdings[] = {"wrap", "const", "new", "zeros"};
    static const char *const residences[] = {"host", "gpu", "both"};
    printf("%s#%d %s flags=%#x %s alpha=%g beta=%g", t->operation->name, t->variant,
           work->mode->name, flags, t->operands[OUT].dtype == BERTH_F64 ? "f64" : "f32", t->alpha,
           t->beta);
    for (const operand *o = t->operands; o < t->operands + t->operation->operand_count; o++) {
        const buffer *b = o->buffer;
        printf(" %ldx%ld%c@%d+%ld+%ld/%ldx%ld%c,ld%ld,%s,%s", (long)o->rows, (long)o->cols,
               o->layout == BERTH_COL_MAJOR ? 'c' : 'r', (int)(b - t->buffers), (long)o->row,
               (long)o->col, (long)b->rows, (long)b->cols, b->layout == BERTH_COL_MAJOR ? 'c' : 'r',
               (long)b->ld, holdings[b->holding], residences[b->residence]);
    }
    printf(": %s\n", t->fault);
    (void)fflush(stdout);
}

/* A mix is, from its lowest bit: the type, each operand's layout, then the variant. */
static void apply_mix(trial *t, int mix) {
    int count = t->operation->operand_count;
    for (int index = 0; index < count; index++) {
        t->operands[index].dtype = mix & 1 ? BERTH_F32 : BERTH_F64;
        t->operands[index].layout = mix >> (index + 1) & 1 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    }
    t->variant = mix >> (count + 1);
}

static void try_one(batch *work, int number) {
    trial t = {.operation = work->operation, .random = {work->seed + (uint64_t)number}};
    t.random.state = random_bits(&t.random);
    t.shape = work->shapes[(work->seed + (uint64_t)number) % (uint64_t)work->shape_count];
    apply_mix(&t, work->mixes[number % work->mix_count]);
    if (!t.operation->pose(&t)) return;
    arrange_operands(&t);
    berth_flags flags = work->mode->flags;
    int64_t context = random_below(&t.random, 4);
    if (work->mode->two_contexts && context < 2) flags = BERTH_ON(context);

    pthread_mutex_lock(&work->turn);
    run_trial(&t, work->runtime, flags);
    pthread_mutex_unlock(&work->turn);

    if (!t.fault[0]) t.operation->verify(&t);
    if (!t.fault[0]) check_nothing_else_changed(&t);
    if (t.fault[0] && work->faults++ < MAX_LINES_A_BATCH) {
        pthread_mutex_lock(&work->turn);
        print_fault(work, &t, flags);
        pthread_mutex_unlock(&work->turn);
    }
    free_buffers(&t);
}

static void *try_remaining(void *argument) {
    batch *work = argument;
    for (int number = work->next_trial++; number < work->trial_count; number = work->next_trial++) {
        try_one(work, number);
    }
    return NULL;
}

/* Filling and checking take far longer than a GPU does, so they are spread over the cores. */
static void try_all(batch *work) {
    berth_pool_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe(berth_runtime_pool(work->runtime), &info));
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started + 1 < info.threads && started + 1 < MAX_THREADS &&
           pthread_create(&threads[started], NULL, try_remaining, work) == 0) {
        started++;
    }
    try_remaining(work);
    while (started > 0) pthread_join(threads[--started], NULL);
}

static void choose_shapes(batch *work, tier wanted) {
    const family *kind = work->operation->family;
    for (const shape *s = kind->shapes; s < kind->shapes + kind->shape_count; s++) {
        bool splits = !kind->factorises || (!work->operation->has_tau && s->m >= 8 * s->n);
        if (s->tier != wanted || (work->mode->split && wanted > TIER_EMPTY && !splits)) continue;
        assert_in_range(work->shape_count, 0, COUNT_OF(work->shapes) - 1);
        work->shapes[work->shape_count++] = *s;
    }
}

static void shuffle_mixes(batch *work) {
    generator random = {work->seed};
    work->mix_count = work->operation->variant_count << (work->operation->operand_count + 1);
    assert_in_range(work->mix_count, 1, MAX_MIXES);
    for (int i = 0; i < work->mix_count; i++) {
        int64_t other = random_below(&random, i + 1);
        work->mixes[i] = work->mixes[other];
        work->mixes[other] = i;
    }
}

static int limit_for(const batch *work, tier size) {
    if (!work->mode->split) return NO_LIMIT;
    bool uses_cusolver = work->operation->family->factorises && backend_is("cuda");
    return size >= TIER_LARGE || uses_cusolver ? ROOMY_LIMIT : TIGHT_LIMIT;
}

static berth_runtime *runtime_for(bool two_contexts, int limit) {
    berth_runtime **runtime = &runtimes[two_contexts][limit];
    if (*runtime) return *runtime;
    const char *devices = two_contexts ? two_contexts_setting() : "MAX_GPUS=1";
    *runtime = limit == NO_LIMIT ? make_runtime("%s", devices)
                                 : make_runtime("%s MEMORY_LIMIT=%lu", devices,
                                                (unsigned long)limit_bytes[limit]);
    int contexts = backend_is("none") ? 0 : 1 + two_contexts;
    assert_int_equal(berth_pool_context_count(berth_runtime_pool(*runtime)), contexts);
    return *runtime;
}

/* Returns how many trials failed. */
static int run_batch(const operation *op, int mode_index, tier size) {
    generator seeds = {
        (uint64_t)(((op - operations) * MODE_COUNT + mode_index) * TIER_COUNT + size)};
    batch work = {.operation = op,
                  .mode = &modes[mode_index],
                  .seed = random_bits(&seeds),
                  .trial_count = op->weight * chosen_effort->trials[mode_index][size],
                  .turn = PTHREAD_MUTEX_INITIALIZER};
    choose_shapes(&work, size);
    if (work.trial_count == 0 || work.shape_count == 0) return 0;
    /* A lone large trial would leave the other cores idle, and show little that is new. */
    if (size == TIER_LARGE && work.trial_count == 1) return 0;
    shuffle_mixes(&work);
    bool every_mix = chosen_effort->every_mix && size == TIER_SMALL && !work.mode->split &&
                     !work.mode->two_contexts;
    if (every_mix && work.trial_count < work.mix_count) work.trial_count = work.mix_count;
    work.runtime = runtime_for(work.mode->two_contexts, limit_for(&work, size));
    try_all(&work);
    if (work.faults > MAX_LINES_A_BATCH) {
        printf("%s %s: %d of %d such trials failed\n", op->name, work.mode->name, (int)work.faults,
               work.trial_count);
    }
    return work.faults;
}

static void agrees_with_plain_loops(void **state) {
    int faults = 0;
    for (int index = 0; index < (backend_is("none") ? 1 : MODE_COUNT); index++) {
        for (tier size = 0; size < TIER_COUNT; size++) faults += run_batch(*state, index, size);
    }
    assert_int_equal(faults, 0);
}

/* The medium and large shapes exceed their limits, so this also shows that they were split. */
static void every_runtime_kept_its_limit_and_never_fell_back(void **state) {
    (void)state;
    for (int i = 0; i < 2 * LIMIT_COUNT; i++) {
        berth_runtime *runtime = runtimes[i / LIMIT_COUNT][i % LIMIT_COUNT];
        uint64_t limit = limit_bytes[i % LIMIT_COUNT];
        if (!runtime) continue;
        if (limit > 0) assert_in_range(read_counter(runtime, "peak_device_bytes"), 1, limit);
        assert_int_equal(read_counter(runtime, "fallbacks"), 0);
        assert_ok(berth_runtime_destroy(runtime));
    }
}

int main(int argc, char **argv) {
    chosen_effort = backend_is("none") ? &cpu_effort : &simulated_effort;
    if (backend_is("cuda")) chosen_effort = &large_effort;
    const char *only = NULL;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "reduced") == 0) {
            chosen_effort = &reduced_effort;
        } else if (strcmp(argv[i], "large") == 0) {
            chosen_effort = &large_effort;
        } else {
            only = argv[i];
        }
    }
    enum { MAX_TESTS = 64 };
    struct CMUnitTest tests[MAX_TESTS];
    char names[MAX_TESTS][64];
    size_t count = 0;
    for (const operation *op = operations; op < operations + operation_count; op++) {
        if (only && strcmp(only, op->name) != 0) continue;
        (void)snprintf(names[count], sizeof names[count], "%s_agrees_with_plain_loops", op->name);
        tests[count] =
            (struct CMUnitTest){names[count], agrees_with_plain_loops, NULL, NULL, (void *)op};
        count++;
    }
    if (count == 0) {
        print_error("%s is neither reduced, large nor an operation\n", only);
        return EXIT_FAILURE;
    }
    tests[count++] =
        (struct CMUnitTest)cmocka_unit_test(every_runtime_kept_its_limit_and_never_fell_back);
    return run_tests_on_backend(tests, count);
}
