#include "baselines/baseline.h"

#include <dlfcn.h>
#include <string.h>

#define OPENBLAS_FILE "libopenblas.so.0"

enum { COPY_BATCH = 10 };
#define COPY_BUDGET_SECONDS 0.1

/* Above this many elements dgels takes about a second, and a warm-up would change nothing. */
#define SLOW_SOLVE_ELEMENTS 30000000

typedef void fortran_dgels(const char *trans, const int *m, const int *n, const int *columns,
                           double *a, const int *lda, double *b, const int *ldb, double *workspace,
                           const int *workspace_count, int *info, size_t trans_length);

typedef struct baseline {
    const work *work;
    scope *scope;
    const cuda_baselines *cuda;
    array result;
    const double *device_result; /* NULL if the result is made on the host */
    double *a, *b;               /* the inputs, on the device */
    bool upper_only;
    blas_product product;
    qr_problem qr;
    void *routine; /* of OpenBLAS */
} baseline;

static baseline *new_baseline(const work *w, bool available) {
    baseline *b = available ? scope_host_memory(w->scope, 1, sizeof *b) : NULL;
    if (!b) return NULL;
    *b = (baseline){.work = w, .scope = w->scope, .cuda = w->scope->run->cuda};
    b->result = w->job.operation->make_output(w);
    return scope_ok(w->scope) ? b : NULL;
}

static blas_product product_of(const job *what, const double *a, const double *b, double *c) {
    int m = (int)what->m;
    int n = (int)what->n;
    if (what->operation == &gram_operation) return (blas_product){true, n, n, m, a, a, 0, c};
    return (blas_product){what->row_major, m, n, (int)what->k, a, b, 0, c};
}

static baseline *new_on_host(const work *w, bool available) {
    baseline *b = new_baseline(w, available);
    if (b) b->product = product_of(&w->job, w->a.values.data, w->b.values.data, b->result.data);
    return b;
}

static void upload(const baseline *b, double *device, const array *host) {
    if (device) expect_cuda(b->scope, b->cuda->transfer(device, host->data, array_bytes(host)));
}

static void upload_inputs(const baseline *b) {
    upload(b, b->a, &b->work->a.values);
    upload(b, b->b, &b->work->b.values);
}

static void download_result(const baseline *b) {
    size_t bytes = array_bytes(&b->result);
    expect_cuda(b->scope, b->cuda->transfer(b->result.data, b->device_result, bytes));
}

static baseline *new_on_device(const work *w) {
    baseline *b = new_baseline(w, w->scope->run->cuda != NULL);
    if (!b) return NULL;
    b->a = scope_device_memory(b->scope, array_count(&w->a.values));
    if (w->b.values.data) b->b = scope_device_memory(b->scope, array_count(&w->b.values));
    double *out = scope_device_memory(b->scope, array_count(&b->result));
    upload_inputs(b);
    upload(b, out, &b->result);
    b->device_result = out;
    b->product = product_of(&w->job, b->a, b->b, out);
    return scope_ok(b->scope) ? b : NULL;
}

static void wait_for_device(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, b->cuda->wait());
}

static contender on_device(baseline *b, void (*prepare)(void *), void (*call)(void *)) {
    if (!b) return (contender){0};
    return (contender){.prepare = prepare, .call = call, .finish = wait_for_device, .state = b};
}

static void call_product(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, (b->product.n == 1 ? b->cuda->gemv : b->cuda->gemm)(&b->product));
}

contender cublas_product(const work *w) { return on_device(new_on_device(w), NULL, call_product); }

static void call_syrk(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, b->cuda->syrk(&b->product));
}

contender cublas_syrk(const work *w) {
    baseline *b = new_on_device(w);
    if (b) b->upper_only = true;
    return on_device(b, NULL, call_syrk);
}

static void call_with_copies(void *state) {
    upload_inputs(state);
    call_product(state);
    download_result(state);
}

contender cublas_with_copies(const work *w) {
    return on_device(new_on_device(w), NULL, call_with_copies);
}

static void clear_result(void *state) {
    const baseline *b = state;
    memset(b->result.data, 0, array_bytes(&b->result));
    upload(b, b->product.c, &b->result);
    wait_for_device(state);
}

static void call_axpy(void *state) {
    const baseline *b = state;
    int count = (int)array_count(&b->result);
    expect_cuda(b->scope, b->cuda->axpy(count, SCALE_FACTOR, b->a, b->product.c));
}

contender cublas_accumulate(const work *w) {
    baseline *b = new_on_device(w);
    if (b) b->product.beta = 1;
    bool is_product = w->job.operation == &matmul_operation;
    return on_device(b, clear_result, is_product ? call_product : call_axpy);
}

/* QR overwrites its inputs. Restoring them is not timed, though berth must keep them whole. */
static void restore_on_device(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, b->cuda->copy(b->qr.a, b->a, array_bytes(&b->work->a.values)));
    expect_cuda(b->scope, b->cuda->copy(b->qr.b, b->b, array_bytes(&b->work->b.values)));
    wait_for_device(state);
}

static void call_qr(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, b->cuda->solve_by_qr(&b->qr));
}

contender cusolver_qr(const work *w) {
    baseline *b = new_on_device(w);
    if (!b) return (contender){0};
    b->qr = (qr_problem){.m = (int)w->job.m, .n = (int)w->job.n};
    b->qr.a = scope_device_memory(b->scope, array_count(&w->a.values));
    b->qr.b = scope_device_memory(b->scope, w->job.m);
    b->qr.tau = scope_device_memory(b->scope, w->job.n);
    if (scope_ok(b->scope)) expect_cuda(b->scope, b->cuda->size_qr(&b->qr));
    b->qr.workspace = scope_device_memory(b->scope, b->qr.workspace_count);
    b->device_result = b->qr.b;
    return on_device(b, restore_on_device, call_qr);
}

void *openblas_routine(const char *name) {
    static void *library;
    if (!library) library = dlopen(OPENBLAS_FILE, RTLD_NOW | RTLD_LOCAL);
    return library ? dlsym(library, name) : NULL;
}

const char *openblas_path(void) {
    Dl_info info;
    const void *routine = openblas_routine("dgemm_");
    return routine && dladdr(routine, &info) ? info.dli_fname : NULL;
}

static void call_openblas_product(void *state) {
    const baseline *b = state;
    call_dgemm((fortran_dgemm *)b->routine, &b->product);
}

contender openblas_product(const work *w) {
    void *routine = openblas_routine("dgemm_");
    baseline *b = new_on_host(w, routine != NULL);
    if (!b) return (contender){0};
    b->routine = routine;
    return (contender){.call = call_openblas_product, .state = b};
}

static void restore_on_host(void *state) {
    const baseline *b = state;
    array_copy(b->scope, &(array){.data = b->qr.a}, &b->work->a.values);
    array_copy(b->scope, &(array){.data = b->qr.b}, &b->work->b.values);
}

static void call_dgels(void *state) {
    const baseline *b = state;
    const qr_problem *p = &b->qr;
    const int columns = 1;
    int info = 0;
    ((fortran_dgels *)b->routine)("N", &p->m, &p->n, &columns, p->a, &p->m, p->b, &p->m,
                                  p->workspace, &p->workspace_count, &info, 1);
    if (info != 0) scope_fail(b->scope, "dgels: info is %d", info);
}

contender openblas_dgels(const work *w) {
    void *routine = openblas_routine("dgels_");
    baseline *b = new_baseline(w, routine != NULL);
    if (!b) return (contender){0};
    double best_count = 0;
    b->routine = routine;
    b->qr = (qr_problem){.m = (int)w->job.m, .n = (int)w->job.n};
    b->qr.a = scope_host_memory(b->scope, array_count(&w->a.values), sizeof(double));
    b->qr.b = scope_host_memory(b->scope, w->job.m, sizeof(double));
    b->qr.workspace = &best_count;
    b->qr.workspace_count = -1; /* asks for the size */
    if (scope_ok(b->scope)) call_dgels(b);
    b->qr.workspace_count = (int)best_count;
    b->qr.workspace = scope_host_memory(b->scope, b->qr.workspace_count, sizeof(double));
    b->result.data = b->qr.b;
    return (contender){.prepare = restore_on_host,
                       .call = call_dgels,
                       .state = b,
                       .skip_warm_up = array_count(&w->a.values) > SLOW_SOLVE_ELEMENTS};
}

const array *baseline_result(const contender *c) {
    const baseline *b = c->state;
    if (!b || !scope_ok(b->scope)) return NULL;
    if (b->device_result) download_result(b);
    for (int64_t col = 0; b->upper_only && col < b->result.cols; col++) {
        for (int64_t row = col + 1; row < b->result.rows; row++) {
            *array_at(&b->result, row, col) = *array_at(&b->result, col, row);
        }
    }
    return &b->result;
}

void baseline_check(const contender *c) {
    const array *result = baseline_result(c);
    if (!result) return;
    const baseline *b = c->state;
    scope own = scope_within(b->scope);
    work checked = *b->work;
    checked.scope = &own;
    work_check_array(&checked, result);
    if (!scope_ok(&own)) scope_fail(b->scope, "baseline: %s", own.error);
    scope_close(&own);
}

static void call_copy(void *state) {
    const baseline *b = state;
    expect_cuda(b->scope, b->cuda->copy(b->b, b->a, array_bytes(&b->result)));
}

timing time_device_byte(bench *run, int64_t elements) {
    if (!run->cuda) return (timing){0};
    scope s = scope_open(run);
    baseline b = {.scope = &s, .cuda = run->cuda};
    b.result = array_random(&s, (shape){elements, 1}, BERTH_COL_MAJOR, 0, 1);
    b.a = scope_device_memory(&s, elements);
    b.b = scope_device_memory(&s, elements);
    upload(&b, b.a, &b.result);
    contender copy = on_device(&b, NULL, call_copy);
    time_in_turns(&s, &copy, 1, COPY_BATCH, COPY_BUDGET_SECONDS);
    if (!scope_ok(&s)) copy.time = (timing){0};
    scope_close(&s);
    return timing_scaled(copy.time, 0.5 / (double)array_bytes(&b.result));
}
