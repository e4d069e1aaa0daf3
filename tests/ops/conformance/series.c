/* A fault prints one line. In it, an operand reads as f64:7x5c@0+1+2/9x8r,ld8,wrap,gpu: 7 x 5 and
 * column-major, in buffer 0 at row 1 and column 2; that is 9 x 8, row-major, wrapped, on a GPU. */
#include "ops/conformance/series.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 16, MAX_MIXES = 256, MAX_LINES_A_SERIES = 3 };

typedef struct progress {
    const series *series;
    uint64_t seed;
    int mixes[MAX_MIXES]; /* in a random order */
    atomic_int next_trial, faults;
    pthread_mutex_t turn; /* held while calling berth, and while printing */
} progress;

const operation *operation_at(int index) {
    const operation *const tables[] = {arithmetic_operations, data_operations, factor_operations};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const operation *op = tables[i]; op->name; op++)
            if (index-- == 0) return op;
    }
    return NULL;
}

const operation *operation_named(const char *name) {
    int index = 0;
    while (operation_at(index) && strcmp(operation_at(index)->name, name) != 0) index++;
    assert_non_null(operation_at(index));
    return operation_at(index);
}

static int count_dtypes(const operation *op) {
    return op->traits & ONLY_INT64 ? 1 : op->traits & ALSO_INT64 ? 3 : 2;
}

int count_mixes(const operation *op) {
    return count_dtypes(op) * op->variant_count << op->operand_count;
}

/* A mix is, from its lowest digit: each operand's layout, the type, then the variant. */
static void apply_mix(trial *t, int mix) {
    const operation *op = t->operation;
    int rest = mix >> op->operand_count;
    berth_dtype first = op->traits & ONLY_INT64 ? BERTH_I64 : BERTH_F64;
    for (int index = 0; index < op->operand_count; index++) {
        t->operands[index].dtype = first + rest % count_dtypes(op);
        t->operands[index].layout = mix >> index & 1 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    }
    t->variant = rest / count_dtypes(op);
}

static void print_fault(const venue *where, const trial *t, berth_flags flags) {
    static const char *const holdings[] = {"wrap", "const", "new", "zeros"};
    static const char *const residences[] = {"host", "gpu", "both"};
    printf("%s#%d %s flags=%#x alpha=%g beta=%g", t->operation->name, t->variant, where->name,
           flags, t->alpha, t->beta);
    for (const operand *o = t->operands; o < t->operands + t->operation->operand_count; o++) {
        const buffer *b = o->buffer;
        printf(" %s:%ldx%ld%c@%d+%ld+%ld/%ldx%ld%c,ld%ld,%s,%s", dtype_name(o->dtype),
               (long)o->rows, (long)o->cols, o->layout == BERTH_COL_MAJOR ? 'c' : 'r',
               (int)(b - t->buffers), (long)o->row, (long)o->col, (long)b->rows, (long)b->cols,
               b->layout == BERTH_COL_MAJOR ? 'c' : 'r', (long)b->ld, holdings[b->holding],
               residences[b->residence]);
    }
    printf(": %s\n", t->fault);
    (void)fflush(stdout);
}

static bool pose_trial(const progress *work, int number, trial *t) {
    const series *own = work->series;
    *t = (trial){own->operation, .starts_on_host = own->where.has_faults,
                 .random = {work->seed + (uint64_t)number}, .operands[OUT].is_output = true};
    t->random.state = random_bits(&t->random);
    t->shape = own->shapes[(work->seed + (uint64_t)number) % (uint64_t)own->shape_count];
    apply_mix(t, work->mixes[number % count_mixes(own->operation)]);
    if (own->steer) own->steer(t, number / own->shape_count);
    return t->operation->pose(t);
}

static void try_one(progress *work, int number) {
    const venue *where = &work->series->where;
    trial t;
    if (!pose_trial(work, number, &t)) return;
    arrange_operands(&t);
    int64_t context = random_below(&t.random, 4);
    berth_flags flags = where->has_two_contexts && context < 2 ? BERTH_ON(context) : where->flags;

    pthread_mutex_lock(&work->turn);
    run_trial(&t, where, flags);
    pthread_mutex_unlock(&work->turn);

    if (!t.fault[0] && !t.was_refused) t.operation->verify(&t);
    if (!t.fault[0] && !t.was_refused) check_nothing_else_changed(&t);
    if (t.fault[0] && work->faults++ < MAX_LINES_A_SERIES) {
        pthread_mutex_lock(&work->turn);
        print_fault(where, &t, flags);
        pthread_mutex_unlock(&work->turn);
    }
    free_buffers(&t);
}

static void *try_remaining(void *argument) {
    progress *work = argument;
    for (int number = work->next_trial++; number < work->series->trial_count;
         number = work->next_trial++) {
        try_one(work, number);
    }
    return NULL;
}

/* Filling and checking take far longer than a GPU does, so they are spread over the cores. */
static void try_all(progress *work) {
    berth_pool_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe(berth_runtime_pool(work->series->where.runtime), &info));
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started + 1 < info.threads && started + 1 < MAX_THREADS &&
           started + 1 < work->series->trial_count &&
           pthread_create(&threads[started], NULL, try_remaining, work) == 0) {
        started++;
    }
    try_remaining(work);
    while (started > 0) pthread_join(threads[--started], NULL);
}

static void shuffle_mixes(progress *work) {
    generator random = {work->seed};
    int count = count_mixes(work->series->operation);
    assert_in_range(count, 1, MAX_MIXES);
    for (int i = 0; i < count; i++) {
        int64_t other = random_below(&random, i + 1);
        work->mixes[i] = work->mixes[other];
        work->mixes[other] = i;
    }
}

int run_series(const series *wanted) {
    generator seeds = {wanted->seed};
    for (const char *letter = wanted->operation->name; *letter; letter++)
        seeds.state = random_bits(&seeds) + (uint64_t)*letter;
    progress work = {wanted, random_bits(&seeds), .turn = PTHREAD_MUTEX_INITIALIZER};
    shuffle_mixes(&work);
    try_all(&work);
    if (work.faults > MAX_LINES_A_SERIES) {
        printf("%s %s: %d of %d such trials failed\n", wanted->operation->name, wanted->where.name,
               (int)work.faults, wanted->trial_count);
    }
    return work.faults;
}
