/* The part of a trial that calls berth. It reads counters, so one trial runs at a time. */
#include <stdio.h>
#include <string.h>

#include "ops/conformance/trial.h"

/* What the host holds while the true values are on a GPU alone: about 1e35 or 1e289. */
enum { STALE_BYTE = 0x7b };

void record_fault(trial *t, const char *format, ...) {
    if (t->fault[0]) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(t->fault, sizeof t->fault, format, arguments);
    va_end(arguments);
}

static bool succeeds(trial *t, const char *step, berth_status status) {
    if (status != BERTH_OK) record_fault(t, "%s: %s", step, berth_last_error());
    return status == BERTH_OK;
}

/* After a refusal, the outputs and all that shares their buffers are marked. */
static bool succeeds_unless_refused(trial *t, const char *step, berth_status status) {
    return (t->was_refused && status == BERTH_ERR_NO_MEMORY) || succeeds(t, step, status);
}

static char *start_of(const buffer *b, void *memory) {
    return (char *)memory + (size_t)b->first * dtype_bytes(b->dtype);
}

/* Copies the matrix and not its padding. A NULL `from` writes stale values. */
static void copy_lines(const buffer *b, char *to, int64_t to_ld, const char *from,
                       int64_t from_ld) {
    bool by_column = b->layout == BERTH_COL_MAJOR;
    size_t bytes = dtype_bytes(b->dtype);
    size_t line_bytes = (size_t)(by_column ? b->rows : b->cols) * bytes;
    for (int64_t line = 0; line_bytes > 0 && line < (by_column ? b->cols : b->rows); line++) {
        char *target = to + (size_t)(line * to_ld) * bytes;
        if (from) {
            memcpy(target, from + (size_t)(line * from_ld) * bytes, line_bytes);
        } else {
            memset(target, STALE_BYTE, line_bytes);
        }
    }
}

/* Moves a created matrix's elements from or to the buffer's `after`. */
static void exchange(trial *t, buffer *b, berth_access access) {
    void *data = NULL;
    int64_t ld = 0;
    if (!succeeds(t, "acquire", berth_matrix_acquire(b->matrix, access, &data, &ld))) return;
    if (access == BERTH_WRITE) {
        copy_lines(b, data, ld, start_of(b, b->after), b->ld);
    } else {
        copy_lines(b, start_of(b, b->after), b->ld, data, ld);
    }
    succeeds(t, "release", berth_matrix_release(b->matrix));
}

static berth_status wrap_read_only(const buffer *b, berth_runtime *runtime, void *memory,
                                   berth_matrix **out) {
    return berth_matrix_wrap_const(runtime, b->dtype, b->layout, b->rows, b->cols,
                                   start_of(b, memory), b->ld, out);
}

static berth_status make_handle(buffer *b, berth_runtime *runtime) {
    if (b->holding == HELD_READ_ONLY) return wrap_read_only(b, runtime, b->after, &b->matrix);
    if (b->holding != HELD_WRAPPED) {
        return berth_matrix_create(runtime, b->dtype, b->layout, b->rows, b->cols, &b->matrix);
    }
    if (b->residence == ON_GPU) copy_lines(b, start_of(b, b->after), b->ld, NULL, 0);
    return berth_matrix_wrap(runtime, b->dtype, b->layout, b->rows, b->cols, start_of(b, b->after),
                             b->ld, &b->matrix);
}

/* A matrix that is on a GPU alone comes back from there, so a kernel that wrote to it shows. */
static void open_buffer(trial *t, buffer *b, berth_runtime *runtime) {
    int contexts = berth_pool_context_count(berth_runtime_pool(runtime));
    if (contexts == 0) b->residence = ON_HOST;
    berth_flags there = contexts ? BERTH_ON(random_below(&t->random, contexts)) : BERTH_AUTO;
    if (!succeeds(t, "create", make_handle(b, runtime))) return;
    if (b->residence == ON_GPU) {
        berth_matrix *source = NULL;
        if (!succeeds(t, "wrap", wrap_read_only(b, runtime, b->before, &source))) return;
        succeeds(t, "staging copy", berth_unary(b->matrix, BERTH_COPY, source, there));
        succeeds(t, "staging copy", berth_matrix_destroy(source));
        return;
    }
    if (b->holding == HELD_CREATED) exchange(t, b, BERTH_WRITE);
    if (b->residence == ON_BOTH) succeeds(t, "prefetch", berth_matrix_prefetch(b->matrix, there));
}

static void open_operand(trial *t, operand *o) {
    const buffer *b = o->buffer;
    if (o->layout == b->layout) {
        o->matrix = b->matrix;
        if (o->rows == b->rows && o->cols == b->cols) return;
        o->matrix = NULL;
        succeeds(t, "view",
                 berth_matrix_view(b->matrix, o->row, o->col, o->rows, o->cols, &o->matrix));
        return;
    }
    berth_matrix *flipped = NULL;
    if (!succeeds(t, "view", berth_matrix_view_transposed(b->matrix, &flipped))) return;
    succeeds(t, "view", berth_matrix_view(flipped, o->col, o->row, o->rows, o->cols, &o->matrix));
    succeeds(t, "destroy", berth_matrix_destroy(flipped));
}

static void close_all(trial *t) {
    for (operand *o = t->operands; o < t->operands + t->operation->operand_count; o++) {
        if (o->matrix != o->buffer->matrix)
            succeeds_unless_refused(t, "destroy", berth_matrix_destroy(o->matrix));
    }
    for (buffer *b = t->buffers; b < t->buffers + MAX_OPERANDS; b++) {
        if (!b->matrix) continue;
        bool is_created = b->holding == HELD_CREATED || b->holding == HELD_UNTOUCHED;
        if (is_created && !t->was_refused) exchange(t, b, BERTH_READ);
        succeeds_unless_refused(t, "destroy", berth_matrix_destroy(b->matrix));
    }
}

typedef struct tally {
    uint64_t cpu, gpu, fallbacks;
} tally;

static tally settled_tally(trial *t, berth_runtime *runtime) {
    tally now = {0};
    succeeds(t, "wait", berth_runtime_wait(runtime));
    succeeds(t, "counter", berth_runtime_counter(runtime, "ops_cpu", &now.cpu));
    succeeds(t, "counter", berth_runtime_counter(runtime, "ops_gpu", &now.gpu));
    succeeds(t, "counter", berth_runtime_counter(runtime, "fallbacks", &now.fallbacks));
    return now;
}

static void check_place(trial *t, berth_flags flags, tally before, tally after) {
    uint64_t cpu = after.cpu - before.cpu;
    uint64_t gpu = after.gpu - before.gpu;
    bool misplaced = flags == BERTH_FORCE_CPU ? cpu == 0 || gpu > 0 : gpu == 0 || cpu > 0;
    if (misplaced || after.fallbacks != before.fallbacks) {
        record_fault(t, "ops_cpu +%d, ops_gpu +%d, fallbacks +%d", (int)cpu, (int)gpu,
                     (int)(after.fallbacks - before.fallbacks));
    }
    berth_decision decision = {.size = sizeof decision};
    if (!succeeds(t, "decision", berth_matrix_decision(t->operands[OUT].matrix, &decision))) return;
    for (int context = 0; context < 2; context++) {
        if (flags == BERTH_ON(context) && decision.contexts != 1U << context) {
            record_fault(t, "ran on contexts %#x, not on %d", (unsigned)decision.contexts, context);
        }
    }
}

static berth_status call_and_wait(const trial *t, berth_flags flags) {
    berth_status status = t->operation->call(t, flags);
    for (int index = 0; index < t->operation->operand_count && status == BERTH_OK; index++) {
        if (t->operands[index].is_output) status = berth_matrix_wait(handle(t, index), -1);
    }
    return status;
}

/* Each uncut element may have a place in every operand, in two buffers, and in workspace. */
static bool is_fair_refusal(const trial *t, const venue *where, berth_status status) {
    enum { MOST_BYTES_AN_ELEMENT = 256 };
    return status == BERTH_ERR_NO_MEMORY && where->limit_bytes > 0 &&
           (uint64_t)t->uncut_elements * MOST_BYTES_AN_ELEMENT > where->limit_bytes &&
           strstr(berth_last_error(), "split");
}

void run_trial(trial *t, const venue *where, berth_flags flags) {
    berth_runtime *runtime = where->runtime;
    for (int index = 0; index < t->operation->operand_count && !t->fault[0]; index++) {
        if (t->buffers[index].before) open_buffer(t, &t->buffers[index], runtime);
        if (!t->fault[0]) open_operand(t, &t->operands[index]);
    }
    bool may_do_nothing = t->shape.tier == TIER_EMPTY || (t->alpha == 0 && t->beta == 1);
    tally before = settled_tally(t, runtime);
    berth_status status = t->fault[0] ? BERTH_OK : call_and_wait(t, flags);
    t->was_refused = is_fair_refusal(t, where, status);
    succeeds_unless_refused(t, "call", status);
    if (!t->fault[0] && !t->was_refused && !may_do_nothing && !where->has_faults) {
        check_place(t, flags, before, settled_tally(t, runtime));
    }
    close_all(t);
}
