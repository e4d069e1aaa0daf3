#include "harness/single.h"

#include <math.h>

/* Widens a check's tolerance to about 30 roundings of float32. */
#define FLOAT32_SLACK 2e4L

/* Each checked element is fetched from the GPU by itself. */
enum { MAX_FETCHED = 32 };

static void round_range(int part, int64_t begin, int64_t end, void *state) {
    (void)part;
    const numbers *both = state;
    for (int64_t i = begin; i < end; i++) {
        both->floats[i] = (float)both->doubles[i];
        both->doubles[i] = both->floats[i];
    }
}

numbers numbers_random(scope *s, int64_t count, double centre, double radius) {
    numbers made = {array_random(s, (shape){count, 1}, BERTH_COL_MAJOR, centre, radius).data, NULL};
    made.floats = scope_host_memory(s, count, sizeof(float));
    if (scope_ok(s)) run_in_threads(threads_for(count), count, round_range, &made);
    return made;
}

operand numbers_upload(scope *s, numbers from, berth_dtype dtype, berth_layout layout, shape size) {
    operand made = {.values = {from.doubles, size.rows, size.cols, layout}};
    if (!scope_ok(s)) return made;
    const void *data = dtype == BERTH_F32 ? (void *)from.floats : (void *)from.doubles;
    int64_t ld = layout == BERTH_ROW_MAJOR ? size.cols : size.rows;
    expect(s, berth_matrix_wrap_const(s->run->runtime, dtype, layout, size.rows, size.cols, data,
                                      ld, &made.matrix));
    made.matrix = scope_adopt(s, made.matrix);
    if (made.matrix) expect(s, berth_matrix_prefetch(made.matrix, BERTH_FORCE_GPU));
    return made;
}

static int64_t length_of(side which, const array *x) {
    return which == ROWS ? x->rows : which == COLS ? x->cols : 1;
}

static shape shape_of(const side *sides, const array *x) {
    return (shape){length_of(sides[0], x), length_of(sides[1], x)};
}

single_call single_prepare(scope *s, const single *what, berth_dtype dtype, operand x,
                           numbers for_vector) {
    single_call call = {.scope = s, .what = what, .dtype = dtype, .x = x};
    berth_layout layout = x.values.layout;
    if (what->vector[0] != NO_SIDE) {
        call.vector =
            numbers_upload(s, for_vector, dtype, layout, shape_of(what->vector, &x.values));
    }
    shape size = shape_of(what->output, &x.values);
    call.out.values = (array){NULL, size.rows, size.cols, layout};
    if (!scope_ok(s)) return call;
    berth_runtime *runtime = s->run->runtime;
    expect(s, berth_matrix_create(runtime, dtype, layout, size.rows, size.cols, &call.out.matrix));
    call.out.matrix = scope_adopt(s, call.out.matrix);
    expect(s, berth_fill(call.out.matrix, NAN, BERTH_FORCE_GPU));
    expect(s, berth_runtime_wait(runtime));
    return call;
}

static void submit_alone(void *state) {
    const single_call *call = state;
    expect(call->scope, call->what->submit(call));
    close_batch(call->scope, call->scope->run->runtime);
}

static void wait_for_output(void *state) {
    const single_call *call = state;
    expect(call->scope, berth_matrix_wait(call->out.matrix, -1));
}

contender single_contender(single_call *call) {
    return (contender){.call = submit_alone, .finish = wait_for_output, .state = call};
}

job single_job(const single_call *call) {
    const single *what = call->what;
    return (job){.operation = what->axis ? &reduce_operation : &what->named,
                 .m = call->x.values.rows,
                 .n = call->x.values.cols,
                 .row_major = call->x.values.layout == BERTH_ROW_MAJOR,
                 .reduction = what->reduction,
                 .axis = what->axis,
                 .dtype = call->dtype};
}

double single_bytes(const single_call *call) {
    int64_t elements = array_count(&call->x.values) + array_count(&call->vector.values) +
                       array_count(&call->out.values);
    return (double)elements * (double)element_bytes(call->dtype);
}

/* No term is far above 1, so the rounding of a sum goes by how many it has. */
void single_check(const single_call *call) {
    scope *s = call->scope;
    const array *out = &call->out.values;
    int64_t inputs_each = array_count(&call->x.values) / array_count(out);
    bool is_sum = !call->what->axis || call->what->reduction == BERTH_SUM;
    int64_t terms = is_sum ? inputs_each : 1;
    long double slack = call->dtype == BERTH_F32 ? FLOAT32_SLACK : 1;
    for (int i = 0; i < sample_count(s, out, inputs_each) && i < MAX_FETCHED; i++) {
        position p = sample(out, i);
        double found = NAN;
        expect(s, berth_matrix_get(call->out.matrix, p.row, p.col, &found));
        check_value(s, found, p, call->what->element(call, p), slack * (long double)terms);
    }
}

static berth_status submit_reduce(const single_call *call) {
    return berth_reduce(call->out.matrix, call->what->reduction, call->what->axis, call->x.matrix,
                        BERTH_FORCE_GPU);
}

static long double reduced(const single_call *call, position p) {
    return reduce_line(&call->x.values, call->what->reduction, call->what->axis, p);
}

static const single reductions[MAX_SINGLES] = {
    {{.name = "sum row"}, {0}, {ROWS, ONE}, submit_reduce, reduced, BERTH_SUM, BERTH_EACH_ROW},
    {{.name = "max row"}, {0}, {ROWS, ONE}, submit_reduce, reduced, BERTH_MAX, BERTH_EACH_ROW},
    {{.name = "var row"}, {0}, {ROWS, ONE}, submit_reduce, reduced, BERTH_VAR, BERTH_EACH_ROW},
    {{.name = "sum col"}, {0}, {ONE, COLS}, submit_reduce, reduced, BERTH_SUM, BERTH_EACH_COL},
    {{.name = "max col"}, {0}, {ONE, COLS}, submit_reduce, reduced, BERTH_MAX, BERTH_EACH_COL},
    {{.name = "var col"}, {0}, {ONE, COLS}, submit_reduce, reduced, BERTH_VAR, BERTH_EACH_COL}};

const single_list single_reductions = {COUNT_OF(reductions), reductions};

static long double x_at(const single_call *call, position p) {
    return *array_at(&call->x.values, p.row, p.col);
}

static berth_status submit_minus_row(const single_call *call) {
    return berth_binary(call->out.matrix, call->x.matrix, BERTH_SUB, call->vector.matrix,
                        BERTH_FORCE_GPU);
}

static long double minus_row(const single_call *call, position p) {
    return x_at(call, p) - call->vector.values.data[p.col];
}

static berth_status submit_over_column(const single_call *call) {
    return berth_binary(call->out.matrix, call->x.matrix, BERTH_DIV, call->vector.matrix,
                        BERTH_FORCE_GPU);
}

static long double over_column(const single_call *call, position p) {
    return x_at(call, p) / call->vector.values.data[p.row];
}

static berth_status submit_exp(const single_call *call) {
    return berth_unary(call->out.matrix, BERTH_EXP, call->x.matrix, BERTH_FORCE_GPU);
}

static long double exponential(const single_call *call, position p) { return expl(x_at(call, p)); }

static berth_status submit_square(const single_call *call) {
    return berth_binary_scalar(call->out.matrix, call->x.matrix, BERTH_POW, 2, BERTH_FORCE_GPU);
}

static long double square(const single_call *call, position p) {
    return x_at(call, p) * x_at(call, p);
}

static const single maps[] = {
    {{.name = "X-row"}, {ONE, COLS}, {ROWS, COLS}, submit_minus_row, .element = minus_row},
    {{.name = "X/column"}, {ROWS, ONE}, {ROWS, COLS}, submit_over_column, .element = over_column},
    {{.name = "exp"}, {0}, {ROWS, COLS}, submit_exp, .element = exponential},
    {{.name = "square"}, {0}, {ROWS, COLS}, submit_square, .element = square}};

const single_list single_maps = {COUNT_OF(maps), maps};

static berth_status submit_product(const single_call *call) {
    berth_trans trans = call->what->vector[0] == ROWS ? BERTH_TRANS : BERTH_NO_TRANS;
    return berth_matmul(call->out.matrix, 1, call->x.matrix, trans, call->vector.matrix,
                        BERTH_NO_TRANS, 0, BERTH_FORCE_GPU);
}

static long double product(const single_call *call, position p) {
    array left = call->what->vector[0] == ROWS ? array_transposed(&call->x.values) : call->x.values;
    return row_times_column(&left, p.row, &call->vector.values, 0);
}

static const single products[] = {
    {{.name = "Xv"}, {COLS, ONE}, {ROWS, ONE}, submit_product, .element = product},
    {{.name = "X'v"}, {ROWS, ONE}, {COLS, ONE}, submit_product, .element = product}};

const single_list single_products = {COUNT_OF(products), products};
