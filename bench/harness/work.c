#include "harness/work.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void wrap(const work *w, operand *o) {
    const array *a = &o->values;
    o->matrix = NULL;
    if (!a->data || !scope_ok(w->scope)) return;
    expect(w->scope, berth_matrix_wrap(w->runtime, BERTH_F64, a->layout, a->rows, a->cols, a->data,
                                       array_ld(a), &o->matrix));
    o->matrix = scope_adopt(w->scope, o->matrix);
}

static void add_output(work *w) {
    if (!w->job.operation->make_output) return;
    w->out.values = w->job.operation->make_output(w);
    wrap(w, &w->out);
}

static void wrap_operands(work *w) {
    wrap(w, &w->a);
    wrap(w, &w->b);
    add_output(w);
}

work work_create(scope *s, berth_runtime *runtime, berth_flags flags, job what) {
    work w = {.scope = s, .runtime = runtime, .flags = flags, .job = what};
    what.operation->make_inputs(&w);
    wrap_operands(&w);
    return w;
}

work work_rewrap(const work *original, berth_runtime *runtime, berth_flags flags) {
    work w = *original;
    w.runtime = runtime;
    w.flags = flags;
    wrap_operands(&w);
    w.parts = scope_host_memory(w.scope, w.part_count, sizeof(work));
    if (!w.parts) w.part_count = 0;
    for (int i = 0; i < w.part_count; i++) {
        w.parts[i] = work_rewrap(&original->parts[i], runtime, flags);
    }
    return w;
}

work work_vary(scope *s, const work *original, job what) {
    work w = *original;
    w.scope = s;
    w.job = what;
    add_output(&w);
    return w;
}

static void touch(scope *s, berth_matrix *matrix, berth_access access) {
    void *data = NULL;
    if (!matrix) return;
    berth_status status = berth_matrix_acquire(matrix, access, &data, NULL);
    expect(s, status == BERTH_OK ? berth_matrix_release(matrix) : status);
}

static void invalidate_inputs(void *state) {
    work *w = state;
    touch(w->scope, w->a.matrix, BERTH_READ_WRITE);
    touch(w->scope, w->b.matrix, BERTH_READ_WRITE);
    for (int i = 0; i < w->part_count; i++) invalidate_inputs(&w->parts[i]);
}

static void submit(void *state) {
    work *w = state;
    w->job.operation->submit(w);
}

static void acquire_output(void *state) {
    work *w = state;
    touch(w->scope, w->out.matrix, BERTH_READ);
    for (int i = 0; i < w->part_count; i++) acquire_output(&w->parts[i]);
}

static void wait_for_output(void *state) {
    work *w = state;
    expect(w->scope, berth_matrix_wait(w->out.matrix, -1));
}

contender work_from_host(work *w) {
    return (contender){.prepare = invalidate_inputs,
                       .call = submit,
                       .finish = acquire_output,
                       .state = w,
                       .may_fuse = w->job.is_program};
}

contender work_resident(work *w) {
    if (scope_ok(w->scope) && w->flags != BERTH_FORCE_CPU) {
        expect(w->scope, berth_matrix_prefetch(w->a.matrix, w->flags));
        if (w->b.matrix) expect(w->scope, berth_matrix_prefetch(w->b.matrix, w->flags));
        expect(w->scope, berth_runtime_wait(w->runtime));
    }
    return (contender){.call = submit, .finish = wait_for_output, .state = w};
}

void work_check_array(const work *w, const array *result) {
    if (scope_ok(w->scope)) w->job.operation->check(w, result);
}

void work_check(const work *w) {
    for (int i = 0; i < w->part_count; i++) work_check(&w->parts[i]);
    if (!w->out.matrix || !scope_ok(w->scope)) return;
    void *data = NULL;
    if (!expect(w->scope, berth_matrix_acquire(w->out.matrix, BERTH_READ, &data, NULL))) return;
    work_check_array(w, &w->out.values);
    expect(w->scope, berth_matrix_release(w->out.matrix));
}

double work_bytes(const work *w) {
    return (double)(array_bytes(&w->a.values) + array_bytes(&w->b.values) +
                    array_bytes(&w->out.values));
}

void close_batch(scope *s, berth_runtime *runtime) {
    uint64_t unused = 0;
    expect(s, berth_runtime_counter(runtime, "ops_gpu", &unused));
}

berth_layout job_layout(const job *what) {
    return what->row_major ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
}

const char *job_operation_name(const job *what) {
    static const char *const names[] = {"sum", "sumsq", "min", "max", "mean", "var", "prod"};
    if (what->operation != &reduce_operation) return what->operation->name;
    return names[what->reduction - BERTH_SUM];
}

const char *job_axis_name(const job *what) {
    static const char *const names[] = {"all", "row", "col"};
    return what->operation == &reduce_operation ? names[what->axis - BERTH_ALL] : "";
}

label make_label(const char *format, ...) {
    label made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

label job_label(const job *what, const char *suffix) {
    label size = make_label("%" PRId64 "x%" PRId64, what->m, what->n);
    if (what->k > 0) {
        bool square = what->m == what->n && what->n == what->k;
        size = square ? make_label("%" PRId64, what->n)
                      : make_label("%" PRId64 "x%" PRId64 "x%" PRId64, what->m, what->k, what->n);
    }
    const char *axis = job_axis_name(what);
    return make_label("%s%s%s %s%s%s", job_operation_name(what), axis[0] ? " " : "", axis,
                      size.text, suffix[0] ? " " : "", suffix);
}
