#include "fuse/facts.h"

#include "task/pass_operation.h"

/* A core computes about this much in the time that its share of the bus brings one element. */
#define FLOPS_A_PASS 70.0

enum {
    /* A GPU holds whole rows of X. Past this many columns it holds so few that, if X is
     * column-major, each read is shorter than a line of its cache. */
    MOST_STRIDED_CHAIN_COLS = 1024,
    CHAIN_BYTES_A_COLUMN = 64 /* the smallest box, with its vectors and its workspace */
};

bool task_may_fuse(const task *given) {
    if (!given->call_count) return false;
    if (!given->operation->is_product) return task_is_pass(given);
    return given->extent[AXIS_M] == 1 || given->extent[AXIS_N] == 1 || given->extent[AXIS_K] == 1;
}

static sighting sight(const fusion *self, int call, window view) {
    const fuse_call *given = &self->batch.calls[call];
    int index = task_claim_on(given->task, view.data);
    return (sighting){view, given->matrices[index], self->facts[call].sources[index]};
}

/* A product whose inner size is 1 multiplies a column by a row, element by element. */
static void read_outer_product(pass *out, const task *product, window c, window a, window b) {
    double alpha = product->arguments.product.alpha, beta = product->arguments.product.beta;
    pass_begin(out, c.rows, c.cols);
    int left = pass_add_input(out, a), right = pass_add_input(out, b);
    int value = pass_add_step(out, (expression_step){MAP_MUL, left, right, .scalar = 0});
    if (alpha != 1)
        value =
            pass_add_step(out, (expression_step){MAP_MUL, value, SCALAR_VALUE, .scalar = alpha});
    if (beta != 0)
        pass_add_step(
            out, (expression_step){MAP_ADD_SCALED, value, pass_add_input(out, c), .scalar = beta});
    pass_add_store(out, c);
}

static role read_product(fusion *self, int call) {
    const task *product = self->batch.calls[call].task;
    call_facts *known = &self->facts[call];
    window c = product->operands[0].window, a = product->operands[1].window,
           b = product->operands[2].window;
    bool is_outer = a.cols == 1;
    if (is_outer ? c.transposed : c.cols > 1) {
        window left = window_transposed(b);
        b = window_transposed(a);
        a = left;
        c = window_transposed(c);
    }
    if (is_outer) {
        read_outer_product(&known->alone, product, c, a, b);
        return ROLE_MAP;
    }
    if (c.rows == 1) return ROLE_OTHER;
    pass_begin(&known->alone, b.rows, 1);
    pass_add_input(&known->alone, b);
    known->alone.out = c;
    known->alone.ending = (pass_ending){.has_out = true,
                                        .is_chain = true,
                                        .alpha = product->arguments.product.alpha,
                                        .beta = product->arguments.product.beta};
    known->matrix = sight(self, call, a);
    return ROLE_MATRIX_VECTOR;
}

static role read_call(fusion *self, int call) {
    const task *given = self->batch.calls[call].task;
    if (!self->batch.calls[call].places) return ROLE_OTHER;
    if (given->operation->is_product)
        return self->batch.keeps_bits ? ROLE_OTHER : read_product(self, call);
    FOR_EACH_OPERAND(used, given)
        if (window_dtype(used->window) != window_dtype(given->operands->window)) return ROLE_OTHER;
    pass_of_task(&self->facts[call].alone, given);
    return given->arguments.pass.has_out ? ROLE_REDUCTION : ROLE_MAP;
}

bool is_whole_result(const fusion *self, const sighting *found) {
    if (found->source == NO_CALL || self->facts[found->source].role == ROLE_OTHER) return false;
    return window_is_whole(self->facts[found->source].output.window) &&
           window_is_whole(found->window);
}

static double count_passes(const fusion *self, const call_facts *known) {
    double passes = expression_flops(&known->alone.formula) / FLOPS_A_PASS;
    for (int i = 0; i < known->alone.formula.input_count; i++) {
        const sighting *input = &known->inputs[i];
        if (input->window.rows != known->alone.rows || input->window.cols != known->alone.cols ||
            (i && windows_equal(input->window, known->inputs[i - 1].window)))
            continue;
        const call_facts *source =
            is_whole_result(self, input) ? &self->facts[input->source] : NULL;
        passes += source && source->role == ROLE_MAP && !source->lives_on ? source->passes : 1;
    }
    return passes;
}

static void find_sources(fusion *self) {
    const fuse_batch *given = &self->batch;
    for (int i = 0; i < given->matrix_count; i++) self->last_writer[i] = NO_CALL;
    for (int call = 0; call < given->call_count; call++) {
        const fuse_call *each = &given->calls[call];
        for (int i = 0; i < each->task->claim_count; i++) {
            self->facts[call].sources[i] = self->last_writer[each->matrices[i]];
            if (each->task->claims[i].writes) self->last_writer[each->matrices[i]] = call;
        }
    }
}

void find_facts(fusion *self) {
    find_sources(self);
    for (int call = 0; call < self->batch.call_count; call++) {
        call_facts *known = &self->facts[call];
        const pass *alone = &known->alone;
        known->role = read_call(self, call);
        known->origin = known->role == ROLE_MATRIX_VECTOR ? call : NO_CALL;
        known->ends_no_chain = false;
        if (known->role == ROLE_OTHER) continue;
        known->output = sight(self, call, alone->ending.has_out ? alone->out : alone->stores[0]);
        known->lives_on = self->last_writer[known->output.matrix] == call &&
                          self->batch.lives_on[known->output.matrix];
        for (int i = 0; i < alone->formula.input_count; i++) {
            known->inputs[i] = sight(self, call, alone->inputs[i]);
            int source = known->inputs[i].source;
            if (source != NO_CALL && self->facts[source].origin > known->origin)
                known->origin = self->facts[source].origin;
        }
        known->passes = count_passes(self, known);
    }
}

/* `visits` bounds the search, which may come to a call by many ways. */
static int search(const fusion *self, const sighting *from, const sighting *x, int *visits) {
    if (!is_whole_result(self, from) || ++*visits > 2 * MAX_STEPS) return NO_CALL;
    const call_facts *known = &self->facts[from->source];
    if (known->role == ROLE_MATRIX_VECTOR)
        return windows_equal(known->matrix.window, x->window) &&
                       known->matrix.source == x->source && known->alone.ending.beta == 0
                   ? from->source
                   : NO_CALL;
    int found = NO_CALL;
    if (known->role != ROLE_MAP || known->origin == NO_CALL) return found;
    for (int i = 0; i < known->alone.formula.input_count && found == NO_CALL; i++)
        if (window_bytes(known->inputs[i].window) == window_bytes(from->window))
            found = search(self, &known->inputs[i], x, visits);
    return found;
}

int find_first_product(const fusion *self, int call) {
    const call_facts *known = &self->facts[call];
    sighting x = known->matrix;
    x.window = window_transposed(x.window);
    int64_t rows = x.window.rows, cols = x.window.cols;
    if (known->ends_no_chain || cols > rows ||
        cols > (x.window.transposed ? MAX_CHAIN_COLS : MOST_STRIDED_CHAIN_COLS) ||
        (uint64_t)cols * CHAIN_BYTES_A_COLUMN > self->batch.calls[call].room_bytes)
        return NO_CALL;
    int visits = 0;
    return search(self, &known->inputs[0], &x, &visits);
}
