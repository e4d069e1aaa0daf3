#include "harness/array.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

/* Starting a thread costs about as much as visiting a tenth of this. */
#define ELEMENTS_PER_THREAD ((int64_t)1 << 18)

typedef struct range {
    range_fn *body;
    void *state;
    int part;
    int64_t begin, end;
    pthread_t thread;
    bool started;
} range;

static void *run_range(void *argument) {
    const range *r = argument;
    r->body(r->part, r->begin, r->end, r->state);
    return NULL;
}

void run_in_threads(int parts, int64_t count, range_fn *body, void *state) {
    range ranges[MAX_THREADS];
    for (int part = 0; part < parts; part++) {
        range *r = &ranges[part];
        *r = (range){.body = body, .state = state, .part = part};
        r->begin = count * part / parts;
        r->end = count * (part + 1) / parts;
        r->started = part < parts - 1 && pthread_create(&r->thread, NULL, run_range, r) == 0;
        if (!r->started) run_range(r);
    }
    for (int part = 0; part < parts; part++) {
        if (ranges[part].started) pthread_join(ranges[part].thread, NULL);
    }
}

int threads_for(int64_t elements) {
    cpu_set_t allowed;
    int64_t threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    if (threads > MAX_THREADS) threads = MAX_THREADS;
    int64_t useful = 1 + elements / ELEMENTS_PER_THREAD;
    return (int)(useful < threads ? useful : threads);
}

/* SplitMix64. It needs no state, so threads can fill any part of an array. */
uint64_t random_bits(uint64_t index) {
    uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

typedef struct filling {
    double *data;
    uint64_t first_index;
    double centre, radius;
} filling;

static void fill_range(int part, int64_t begin, int64_t end, void *state) {
    (void)part;
    const filling f = *(const filling *)state;
    for (int64_t i = begin; i < end; i++) {
        double unit = (double)(int64_t)random_bits(f.first_index + (uint64_t)i) * 0x1p-63;
        f.data[i] = f.centre + f.radius * unit;
    }
}

array array_random(scope *s, shape size, berth_layout layout, double centre, double radius) {
    static uint64_t drawn;
    array a = {.rows = size.rows, .cols = size.cols, .layout = layout};
    int64_t count = array_count(&a);
    a.data = scope_host_memory(s, count, sizeof(double));
    if (!a.data) return a;
    run_in_threads(threads_for(count), count, fill_range,
                   &(filling){a.data, drawn, centre, radius});
    drawn += (uint64_t)count;
    return a;
}

array array_poisoned(scope *s, shape size, berth_layout layout) {
    return array_random(s, size, layout, NAN, 0);
}

array array_transposed(const array *a) {
    berth_layout other = a->layout == BERTH_ROW_MAJOR ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    return (array){.data = a->data, .rows = a->cols, .cols = a->rows, .layout = other};
}

static void copy_range(int part, int64_t begin, int64_t end, void *state) {
    (void)part;
    double *const *to_and_from = state;
    memcpy(to_and_from[0] + begin, to_and_from[1] + begin, (size_t)(end - begin) * sizeof(double));
}

void array_copy(const scope *s, const array *to, const array *from) {
    if (!scope_ok(s)) return;
    int64_t count = array_count(from);
    run_in_threads(threads_for(count), count, copy_range, (double *[]){to->data, from->data});
}
