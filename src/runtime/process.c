/* Fork and exit. Both first stop new CPU kernels and wait for running ones, or OpenBLAS would hang.
 * A forked child, and a process that is exiting, make no device call. */
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/gate.h"
#include "base/parallel.h"
#include "base/status.h"
#include "place/report.h"
#include "runtime/runtime.h"
#include "sched/catch_up.h"

/* glibc runs what is registered here before any atexit handler. */
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library)
    __attribute__((weak));

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static berth_runtime *runtimes;

void process_add_runtime(berth_runtime *runtime) {
    pthread_mutex_lock(&list_lock);
    DL_APPEND(runtimes, runtime);
    pthread_mutex_unlock(&list_lock);
}

void process_remove_runtime(berth_runtime *runtime) {
    pthread_mutex_lock(&list_lock);
    DL_DELETE(runtimes, runtime);
    pthread_mutex_unlock(&list_lock);
}

static void before_fork(void) {
    pthread_mutex_lock(&list_lock);
    for (berth_runtime *each = runtimes; each; each = each->next)
        catch_up_for_fork(&each->scheduler);
    pthread_mutex_unlock(&list_lock);

    gate_pause(GATE_CPU);
    pthread_mutex_lock(&list_lock);
    pools_lock_starts();
    for (berth_runtime *each = runtimes; each; each = each->next)
        store_lock(&each->scheduler.store);
    pools_lock_state();
}

static void unlock_everything(void) {
    for (berth_runtime *each = runtimes; each; each = each->next)
        store_unlock(&each->scheduler.store);
    pools_unlock();
    pthread_mutex_unlock(&list_lock);
}

static void after_fork_in_parent(void) {
    unlock_everything();
    gate_resume(GATE_CPU);
}

static void after_fork_in_child(void) {
    gates_reset_after_fork();
    parallel_reset_after_fork();
    pools_reset_after_fork();
    for (berth_runtime *each = runtimes; each; each = each->next)
        scheduler_reset_after_fork(&each->scheduler);
    unlock_everything();
}

static void retire_contexts(berth_pool *pool) {
    place_set alive = pool->alive;
    fail(BERTH_ERR_SYSTEM, "the process is exiting");
    FOR_EACH_PLACE(index, alive) context_retire(pool->contexts[index]);
}

static void stop_devices(void) {
    gate_shut(GATE_DEVICE);
    pools_visit(retire_contexts);
}

static void stop_devices_first(void *unused) {
    (void)unused;
    stop_devices();
}

static void finish_trace(berth_pool *pool) {
    if (pool->timeline) timeline_finish(pool->timeline);
}

static void at_exit(void) {
    stop_devices();
    gate_shut(GATE_CPU);
    pools_visit(finish_trace);
    pthread_mutex_lock(&list_lock);
    for (berth_runtime *each = runtimes; each; each = each->next)
        report_summary(&each->scheduler.placer);
    pthread_mutex_unlock(&list_lock);
}

/* Exit handlers run newest first, and ours has to run before those of the GPU's libraries. */
static void get_ahead_of_device_libraries(void) {
    enum { MAX_HANDLERS = 1024 };
    static atomic_int added;
    if (added < MAX_HANDLERS && ++added) atexit(stop_devices);
}

/* Those libraries also add handlers whenever they like, even while starting in the background. If
 * the main thread is the one to exit, this gets ahead of them all. */
static void get_ahead_of_every_handler(void) {
    static atomic_bool done;
    if (__cxa_thread_atexit_impl && gettid() == getpid() && !atomic_exchange(&done, true))
        __cxa_thread_atexit_impl(stop_devices_first, NULL, &done);
}

static void install_handlers(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    atexit(at_exit);
}

void process_watch(berth_pool *pool) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* BLAS is loaded first, so that its fork handler, which joins its threads, runs after ours. */
    blas_table *blas;
    if (!pool->reclaim && blas_open(pool->config.blas_library, &blas) == BERTH_OK) blas_close(blas);
    pthread_once(&once, install_handlers);
    get_ahead_of_every_handler();
    pool->after_loading = get_ahead_of_device_libraries;
}
