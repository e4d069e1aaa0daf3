/* Running a program. Every handle is made before the first call, so that calls follow closely. */
#include <math.h>

#include "fuse/program/program.h"

#define GUARD_VALUE 777.0

typedef struct run {
    berth_runtime *runtime;
    const program *program;
    berth_matrix *matrices[MAX_BUFFERS];
    void *memory[MAX_BUFFERS];                         /* of those that are wrapped */
    berth_matrix *views[MAX_CALLS][MAX_CALL_OPERANDS]; /* NULL for a whole buffer as it is */
} run;

static int64_t line_length(const buffer *self) {
    return self->layout == BERTH_COL_MAJOR ? self->rows : self->cols;
}

static int64_t padded_count(const buffer *self) {
    return self->rows * self->cols / line_length(self) * (line_length(self) + self->padding);
}

static void make_buffer(run *self, int index, manner how) {
    const buffer *own = &self->program->buffers[index];
    berth_matrix **made = &self->matrices[index];
    if (own->is_wrapped) {
        void *memory = allocate_zeroed(padded_count(own), element_bytes(own->dtype));
        for (int64_t i = 0; i < padded_count(own); i++)
            store_element(memory, own->dtype, i, GUARD_VALUE);
        assert_ok(berth_matrix_wrap(self->runtime, own->dtype, own->layout, own->rows, own->cols,
                                    memory, line_length(own) + own->padding, made));
        self->memory[index] = memory;
    } else {
        *made = make_matrix(self->runtime, own->dtype, own->layout, own->rows, own->cols, NULL);
    }
    if (!own->is_input || how.has_no_values) return;
    double *values = first_values(self->program, index);
    write_matrix(*made, values);
    free(values);
    if (how.starts_on_gpu) assert_ok(berth_matrix_prefetch(*made, BERTH_FORCE_GPU));
    if (how.failed_bits >> index % 64 & 1) mark_failed(self->runtime, *made);
}

static berth_matrix *make_view(const run *self, part of) {
    const buffer *whole = &self->program->buffers[of.buffer];
    berth_matrix *window = NULL, *turned = NULL;
    if (!of.is_transposed && of.rows == whole->rows && of.cols == whole->cols) return NULL;
    assert_ok(berth_matrix_view(self->matrices[of.buffer], of.row, of.col,
                                of.is_transposed ? of.cols : of.rows,
                                of.is_transposed ? of.rows : of.cols, &window));
    if (!of.is_transposed) return window;
    assert_ok(berth_matrix_view_transposed(window, &turned));
    destroy_matrices(window);
    return turned;
}

static run *begin_run(berth_runtime *runtime, const program *given, manner how) {
    run *self = allocate_zeroed(1, sizeof *self);
    self->runtime = runtime;
    self->program = given;
    for (int i = 0; i < given->buffer_count; i++) make_buffer(self, i, how);
    for (int i = 0; i < given->call_count; i++)
        for (int n = 0; n < given->calls[i].operand_count; n++)
            self->views[i][n] = make_view(self, given->calls[i].operands[n]);
    return self;
}

static berth_status submit(const call *made, berth_matrix *const *m) {
    switch (made->kind) {
    case CALL_FILL:
        return berth_fill(m[0], made->scalar, BERTH_AUTO);
    case CALL_UNARY:
        return berth_unary(m[0], made->function, m[1], BERTH_AUTO);
    case CALL_BINARY:
        return berth_binary(m[0], m[1], made->function, m[2], BERTH_AUTO);
    case CALL_BINARY_SCALAR:
        return berth_binary_scalar(m[0], m[1], made->function, made->scalar, BERTH_AUTO);
    case CALL_SCALAR_BINARY:
        return berth_scalar_binary(m[0], made->scalar, made->function, m[1], BERTH_AUTO);
    case CALL_ADD_SCALED:
        return berth_add_scaled(m[0], m[1], made->scalar, m[2], BERTH_AUTO);
    case CALL_ADD_PRODUCT:
        return berth_add_product(m[0], m[1], made->scalar, m[2], m[3], BERTH_AUTO);
    case CALL_TRANSPOSE:
        return berth_transpose(m[0], m[1], BERTH_AUTO);
    case CALL_REDUCE:
        return berth_reduce(m[0], made->function, made->axis, m[1], BERTH_AUTO);
    case CALL_WHERE:
        return berth_where(m[0], m[1], m[2], m[3], BERTH_AUTO);
    case CALL_SEQUENCE:
        return berth_sequence(m[0], made->scalar, made->step, BERTH_AUTO);
    case CALL_RANDOM:
        return berth_random(m[0], made->function, made->seed, made->first, BERTH_AUTO);
    default:
        return berth_matmul(m[0], made->scalar, m[1], BERTH_NO_TRANS, m[2], BERTH_NO_TRANS,
                            made->beta, BERTH_AUTO);
    }
}

static void make_call(run *self, int index) {
    const call *made = &self->program->calls[index];
    berth_matrix *operands[MAX_CALL_OPERANDS] = {0}, **views = self->views[index];
    for (int i = 0; i < made->operand_count; i++)
        operands[i] = views[i] ? views[i] : self->matrices[made->operands[i].buffer];
    assert_ok(submit(made, operands));
    destroy_matrix_list(views, MAX_CALL_OPERANDS);
}

static void drop_spent_handles(run *self, int index) {
    const call *made = &self->program->calls[index];
    for (int i = 0; i < made->operand_count; i++) {
        int used = made->operands[i].buffer;
        const buffer *own = &self->program->buffers[used];
        if (own->is_kept || own->last_call != index) continue;
        destroy_matrices(self->matrices[used]);
        self->matrices[used] = NULL;
    }
}

static void assert_padding_is_untouched(const buffer *own, const void *memory) {
    int64_t length = line_length(own);
    for (int64_t start = 0; start < padded_count(own); start += length + own->padding)
        for (int64_t i = 0; i < own->padding; i++)
            assert_true(load_element(memory, own->dtype, start + length + i) == GUARD_VALUE);
}

static results *end_run(run *self, bool reads) {
    const program *ran = self->program;
    results *found = allocate_zeroed(1, sizeof *found);
    for (int i = 0; i < ran->buffer_count && reads; i++) {
        if (!ran->buffers[i].is_kept) continue;
        found->statuses[i] =
            berth_matrix_acquire(self->matrices[i], BERTH_READ, &(void *){0}, NULL);
        if (found->statuses[i] != BERTH_OK) continue;
        assert_ok(berth_matrix_release(self->matrices[i]));
        found->values[i] = read_matrix(self->matrices[i]);
    }
    for (int i = 0; i < ran->buffer_count; i++) {
        const buffer *own = &ran->buffers[i];
        assert_int_equal(berth_matrix_destroy(self->matrices[i]),
                         own->is_wrapped ? found->statuses[i] : BERTH_OK);
        if (own->is_wrapped) assert_padding_is_untouched(own, self->memory[i]);
        free(self->memory[i]);
    }
    free(self);
    return found;
}

static void hold_up_gpu(berth_runtime *runtime, blocker *kernel) {
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    block_stream(kernel, lease);
    assert_ok(berth_lease_release(lease));
}

/* Launches until the fault is due, and gives the number of calls that this took. */
static uint64_t lose_gpu(const run *self) {
    berth_matrix *straw = blank_matrix(self->runtime, 2, 2);
    uint64_t count = 0;
    for (int i = 0; i < self->program->buffer_count; i++)
        if (self->matrices[i] && self->program->buffers[i].last_call >= 0)
            berth_matrix_decision(self->matrices[i],
                                  &(berth_decision){.size = sizeof(berth_decision)});
    for (; !read_counter(self->runtime, "devices_lost"); count++) {
        assert_ok(berth_fill(straw, 1, BERTH_AUTO));
        decision_of(straw);
    }
    destroy_matrices(straw);
    return count;
}

static uint64_t calls_ended(berth_runtime *runtime) {
    uint64_t count = settled_counter(runtime, "ops_cpu");
    return count + read_counter(runtime, "ops_gpu") + read_counter(runtime, "ops_dropped") +
           read_counter(runtime, "ops_failed");
}

results *run_program_in(berth_runtime *runtime, const program *self, manner how) {
    run *running = begin_run(runtime, self, how);
    uint64_t expected = calls_ended(runtime) + (uint64_t)self->call_count + how.starts_blocked;
    uint64_t failed_before = read_counter(runtime, "ops_failed");
    blocker first;
    if (how.loses_gpu) hold_up_gpu(runtime, &first);
    if (how.starts_blocked) block_matrix(&first, runtime, running->matrices[0], BERTH_READ_WRITE);
    for (int i = 0; i < self->call_count; i++) {
        make_call(running, i);
        drop_spent_handles(running, i);
        if (how.calls_a_batch && (i + 1) % how.calls_a_batch == 0) read_counter(runtime, "ops_cpu");
    }
    void *borrowed = how.borrowed_bytes ? borrow(runtime, how.borrowed_bytes) : NULL;
    if (how.starts_blocked) blocker_open(&first);
    if (how.loses_gpu) expected += lose_gpu(running);
    results *found = end_run(running, !how.has_no_values);
    if (how.loses_gpu) blocker_open(&first);
    uint64_t ended = calls_ended(runtime);
    if (borrowed) give_back(runtime, borrowed);
    found->failed_calls = read_counter(runtime, "ops_failed") - failed_before;
    if (ended != expected) print_program(self);
    assert_int_equal(ended, expected);
    return found;
}

results *run_checked(berth_runtime *runtime, const program *self, manner how) {
    run *running = begin_run(runtime, self, how);
    double *values[MAX_BUFFERS] = {0};
    for (int i = 0; i < self->buffer_count; i++) values[i] = first_values(self, i);
    for (int i = 0; i < self->call_count; i++) {
        int out = self->calls[i].operands[0].buffer;
        make_call(running, i);
        double *after = read_matrix(running->matrices[out]);
        bool is_right = call_is_right(self, &self->calls[i], values, after);
        free(values[out]);
        values[out] = after;
        drop_spent_handles(running, i);
        if (is_right) continue;
        print_program(self);
        fail_msg("call %d is wrong by itself", i);
    }
    for (int i = 0; i < self->buffer_count; i++) free(values[i]);
    return end_run(running, true);
}

static bool is_same(const program *self, double a, double b) {
    if (isnan(a) || isnan(b)) return isnan(a) && isnan(b);
    return a == b && (self->recipe.is_exact || !signbit(a) == !signbit(b));
}

static bool buffers_agree(const program *self, int index, const results *actual,
                          const results *expected) {
    const buffer *own = &self->buffers[index];
    const double *found = actual->values[index], *right = expected->values[index];
    if (actual->statuses[index] != expected->statuses[index]) {
        print_error("m%d has %s, and should have %s\n", index,
                    berth_status_name(actual->statuses[index]),
                    berth_status_name(expected->statuses[index]));
        return false;
    }
    for (int64_t i = 0; right && i < own->rows * own->cols; i++) {
        if (is_same(self, found[i], right[i])) continue;
        print_error("m%d(%lld, %lld) is %.17g, and should be %.17g\n", index,
                    (long long)(i / own->cols), (long long)(i % own->cols), found[i], right[i]);
        return false;
    }
    return true;
}

void assert_same_results(const program *self, results *actual, const results *expected) {
    bool all_agree = true;
    for (int i = 0; i < self->buffer_count; i++)
        all_agree &= buffers_agree(self, i, actual, expected);
    free_results(actual);
    if (!all_agree) print_program(self);
    assert_true(all_agree);
}

void free_results(results *self) {
    for (int i = 0; i < MAX_BUFFERS; i++) free(self->values[i]);
    free(self);
}
