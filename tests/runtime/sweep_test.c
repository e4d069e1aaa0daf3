/* Fails the 1st, 2nd, ... call of each kind in turn, through start-up, a mixed program and
 * shutdown. Each run must leave nothing behind, and end right or, if the fault cannot be survived,
 * with a clear error.
 * The linker sends berth's calls for host memory and threads to the wrappers here. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/sim/parts.h"
#include "runtime/harness/harness.h"
#include "runtime/mixed_program.h"

/* The kinds that SIM_FAULTS lacks. */
enum { FAULT_HOST_MEMORY = FAULT_KINDS, FAULT_THREAD, ALL_KINDS, NO_FAULT = -1 };

static const char *const KIND_NAMES[ALL_KINDS] = {
    [FAULT_ALLOC] = "alloc",   [FAULT_PIN] = "pin",   [FAULT_COPY] = "copy",
    [FAULT_KERNEL] = "kernel", [FAULT_LOST] = "lost", [FAULT_HOST_MEMORY] = "host memory",
    [FAULT_THREAD] = "thread"};

/* Written only while no runtime exists. */
static struct {
    int kind;
    uint64_t call;
    bool onwards;
} planned = {.kind = NO_FAULT};

static _Atomic uint64_t calls[ALL_KINDS];
static _Atomic int64_t mapped_bytes;
static uint64_t faults_tried;

static bool is_due(int kind) {
    uint64_t call = ++calls[kind];
    if (kind != planned.kind || call < planned.call || (call > planned.call && !planned.onwards))
        return false;
    errno = ENOMEM;
    return true;
}

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void *__real_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset);
int __real_munmap(void *at, size_t bytes);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument);
berth_status __real_sim_backend_open(const berth_config *config, backend **out);

void *__wrap_malloc(size_t bytes) {
    return is_due(FAULT_HOST_MEMORY) ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t bytes) {
    return is_due(FAULT_HOST_MEMORY) ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *old, size_t bytes) {
    return is_due(FAULT_HOST_MEMORY) ? NULL : __real_realloc(old, bytes);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return is_due(FAULT_HOST_MEMORY) ? NULL : __real_aligned_alloc(alignment, bytes);
}

void *__wrap_mmap(void *at, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (is_due(FAULT_HOST_MEMORY)) return MAP_FAILED;
    void *mapped = __real_mmap(at, bytes, protection, flags, file, offset);
    if (mapped != MAP_FAILED) mapped_bytes += (int64_t)bytes;
    return mapped;
}

int __wrap_munmap(void *at, size_t bytes) {
    mapped_bytes -= (int64_t)bytes;
    return __real_munmap(at, bytes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*body)(void *), void *argument) {
    return is_due(FAULT_THREAD) ? EAGAIN
                                : __real_pthread_create(thread, attributes, body, argument);
}

/* The simulated GPUs count their own calls. Those counts are read just before they go. */
static const device_table *sim_table;

static void note_calls_and_destroy(backend *sim) {
    for (int kind = 0; kind < FAULT_KINDS; kind++) calls[kind] = ((sim_backend *)sim)->calls[kind];
    sim_table->destroy(sim);
}

berth_status __wrap_sim_backend_open(const berth_config *config, backend **out) {
    static device_table watched;
    berth_status status = __real_sim_backend_open(config, out);
    if (status != BERTH_OK) return status;
    sim_table = (*out)->table;
    watched = *sim_table;
    watched.destroy = note_calls_and_destroy;
    (*out)->table = &watched;
    return BERTH_OK;
}

/* Whether the run that has just ended had to absorb its fault. Nothing depends on pinned memory,
 * and an allocation, kernel or copy that fails once is tried again. The exception is a lease's own
 * copy, which is the last that the program makes if it fails. */
static bool is_survivable(int kind, uint64_t call, bool onwards) {
    if (kind == FAULT_PIN) return true;
    if (onwards) return false;
    return kind == FAULT_ALLOC || kind == FAULT_KERNEL ||
           (kind == FAULT_COPY && call < calls[kind]);
}

/* Returns whether the program got as far as that call. */
static bool run_with_fault(int kind, uint64_t call, bool onwards, int *runs_with_errors) {
    char fault[64];
    snprintf(fault, sizeof fault, "%s:%" PRIu64 "%s", KIND_NAMES[kind], call, onwards ? "+" : "");
    calls[kind] = 0;
    planned.call = call;
    planned.onwards = onwards;
    planned.kind = kind;
    verdict result = run_mixed_program(kind < FAULT_KINDS ? fault : "");
    planned.kind = NO_FAULT;
    bool reached = calls[kind] >= call;
    if (result.wrong[0]) fail_msg("with the fault %s, %s", fault, result.wrong);
    if (mapped_bytes) fail_msg("with the fault %s, memory stays mapped", fault);
    if (result.clear_errors && (!reached || is_survivable(kind, call, onwards)))
        fail_msg("with the fault %s, a call failed that should have succeeded", fault);
    *runs_with_errors += result.clear_errors > 0;
    return reached;
}

static void assert_threads_end(int64_t count) {
    /* A thread that has been joined may be listed a moment longer. */
    for (int look = 0; look < 10000 && process_figure("Threads") > count; look++) usleep(1000);
    assert_in_range(process_figure("Threads"), 1, count);
}

static void sweep(int kind) {
    /* LeakSanitizer finds any leak. Without it, this allows for the C library's own caches. */
    const uint64_t allowed_growth_bytes = 256 * KIB;
    verdict warm_up = run_mixed_program("");
    assert_string_equal(warm_up.wrong, "");
    assert_int_equal(warm_up.clear_errors, 0);
    uint64_t heap_before = heap_bytes(), tried = 0;
    int64_t threads_before = process_figure("Threads");
    int runs_with_errors = 0;
    uint64_t step = kind == FAULT_THREAD ? 1 : SWEEP_STEP;
    for (int onwards = 0; onwards <= 1; onwards++)
        for (uint64_t call = 1; run_with_fault(kind, call, onwards, &runs_with_errors);
             call += step)
            tried++;
    print_message("%s: %" PRIu64 " faults tried, %d ended with a clear error\n", KIND_NAMES[kind],
                  tried, runs_with_errors);
    faults_tried += tried;
    assert_true(tried > 0);
    assert_in_range(heap_bytes(), 0, heap_before + allowed_growth_bytes);
    assert_threads_end(threads_before);
}

static void any_device_allocation_may_fail(void **state) {
    (void)state;
    sweep(FAULT_ALLOC);
}

static void any_pinned_allocation_may_fail(void **state) {
    (void)state;
    sweep(FAULT_PIN);
}

static void any_copy_may_fail(void **state) {
    (void)state;
    sweep(FAULT_COPY);
}

static void any_kernel_may_fail(void **state) {
    (void)state;
    sweep(FAULT_KERNEL);
}

static void a_gpu_may_be_lost_at_any_call(void **state) {
    (void)state;
    sweep(FAULT_LOST);
}

static void any_host_allocation_may_fail(void **state) {
    (void)state;
    sweep(FAULT_HOST_MEMORY);
}

static void any_thread_may_fail_to_start(void **state) {
    (void)state;
    sweep(FAULT_THREAD);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_device_allocation_may_fail),
        cmocka_unit_test(any_pinned_allocation_may_fail),
        cmocka_unit_test(any_copy_may_fail),
        cmocka_unit_test(any_kernel_may_fail),
        cmocka_unit_test(a_gpu_may_be_lost_at_any_call),
        cmocka_unit_test(any_host_allocation_may_fail),
        cmocka_unit_test(any_thread_may_fail_to_start),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    printf("%" PRIu64 " faults tried in all\n", faults_tried);
    return failures;
}
