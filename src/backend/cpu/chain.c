/* KERNEL_PRODUCT_CHAIN: a'f(ab), by panels of a's rows that stay in the cache between the two
 * products. Each piece sums its panels in double, and the pieces are added in order. */
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/evaluator.h"
#include "backend/cpu/panels.h"
#include "base/parallel.h"
#include "base/status.h"

enum { ELEMENT_COST = 4 }; /* of both products, in a program's units */

typedef struct chain {
    block a;
    const void *b; /* with no gaps */
    program code;
    int64_t panel_rows, piece_rows, sums_stride;
    double *sums; /* for each piece, one for each column */
} chain;

/* The loops of a panel may overrun their results by a cache line. */
typedef struct workspace {
    _Alignas(CACHE_LINE_BYTES) double products[MAX_PANEL_ROWS + LINE_DOUBLES];
    double weights[MAX_PANEL_ROWS], sums[MAX_CHAIN_COLS + LINE_DOUBLES];
} workspace;

/* Makes the program start `rows` further down in all its blocks but input 0. */
static void skip_rows(program *code, int64_t rows) {
    for (int i = 1; i < code->formula->input_count + code->formula->store_count; i++)
        code->blocks[i] = strided_from(code->blocks[i], rows, 0);
    for (int i = 0; i < code->formula->generator_count; i++)
        code->positions[i] = numbering_from(code->positions[i], rows, 0);
}

static void run_panel(const chain *c, evaluator *worker, block a, workspace *space) {
    const typed_loops *loops = loops_of_type(c->code.loops, a.dtype);
    multiply_panel(loops, space->products, &a, false, c->b, 0);
    evaluate(worker, &(region){0, 0, a.rows, 1}, space->weights);
    multiply_panel(loops, space->sums, &a, true, space->weights, 1);
}

static void run_piece(void *shared, int64_t piece) {
    const chain *c = shared;
    int64_t top = piece * c->piece_rows, end = min_i64(top + c->piece_rows, c->a.rows);
    workspace space;
    program code = c->code;
    code.blocks[0].data = space.products;
    skip_rows(&code, top);
    evaluator worker;
    evaluator_init(&worker, &code);
    double *sums = c->sums + piece * c->sums_stride;
    memset(sums, 0, (size_t)c->a.cols * sizeof *sums);
    for (int64_t row = top; row < end; row += c->panel_rows) {
        int64_t rows = min_i64(c->panel_rows, end - row);
        run_panel(c, &worker, block_part(c->a, row, 0, rows, c->a.cols), &space);
        loops_of_type(code.loops, code.dtype)->accumulate(sums, space.sums, c->a.cols);
        skip_rows(&code, rows);
    }
}

/* The program's input 0 is a panel's products, whose address each piece fills in. */
static void init_program(program *code, const kernel_call *call) {
    block inputs[MAX_EXPRESSION_BLOCKS] = {block_packed(NULL, call->a.dtype, call->a.rows, 1)};
    for (int i = 1; i < call->formula->input_count; i++) inputs[i] = call->inputs[i];
    kernel_call inner = {.formula = call->formula, .inputs = inputs, .stores = call->stores};
    program_init(code, &inner, call->a.dtype, call->a.rows, 1);
}

static void write_result(const chain *c, int64_t pieces, const kernel_call *call) {
    for (int64_t piece = 1; piece < pieces; piece++)
        c->code.loops->f64.accumulate(c->sums, c->sums + piece * c->sums_stride, c->a.cols);
    const block *out = &call->out;
    for (int64_t j = 0; j < c->a.cols; j++)
        element_update(out->data, out->dtype, j * row_step(out), call->alpha * c->sums[j],
                       call->beta);
}

berth_status cpu_product_chain(const cpu_lane *lane, const kernel_call *call) {
    const block *a = &call->a;
    chain c = {*a, .panel_rows = rows_in_panel(a),
               .sums_stride = share_of(a->cols, 1, LINE_DOUBLES)};
    init_program(&c.code, call);
    c.piece_rows = rows_in_piece(a, c.panel_rows);
    int64_t pieces = divide_up(a->rows, c.piece_rows);

    c.sums =
        aligned_alloc(CACHE_LINE_BYTES, (size_t)((pieces + 1) * c.sums_stride) * sizeof(double));
    if (!c.sums) return fail_host_memory("the partial sums of a product");
    strided b = strided_of(&call->b), packed = {c.sums + pieces * c.sums_stride, 1, 0, a->dtype};
    c.code.loops->copy(&packed, &b, a->cols, 1);
    c.b = packed.data;

    int64_t cost = a->rows * (a->cols * ELEMENT_COST + c.code.cost);
    parallel_for((int)min_i64(lane->threads, cost / PIECE_COST), pieces, run_piece, &c);
    write_result(&c, pieces, call);
    free(c.sums);
    return BERTH_OK;
}
