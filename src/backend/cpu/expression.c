/* KERNEL_EXPRESSION. Without a reduction, the elements are cut into a grid of pieces for the
 * threads to share. */
#include "backend/cpu/evaluator.h"
#include "base/parallel.h"

enum {
    PIECES_PER_THREAD = 16, /* enough to keep threads evenly busy to the end */
    BAND_UNIT_ROWS = 64     /* bands meet at a cache line, if the columns start at one */
};

typedef struct grid {
    const program *code;
    int64_t piece_rows, piece_cols, bands;
} grid;

static void evaluate_alone(const program *code, const region *part) {
    evaluator worker;
    evaluator_init(&worker, code);
    evaluate(&worker, part, NULL);
}

static void run_piece(void *shared, int64_t piece) {
    const grid *g = shared;
    int64_t row = piece % g->bands * g->piece_rows, col = piece / g->bands * g->piece_cols;
    evaluate_alone(g->code, &(region){row, col, min_i64(g->piece_rows, g->code->rows - row),
                                      min_i64(g->piece_cols, g->code->cols - col)});
}

static void run_in_pieces(const cpu_lane *lane, const program *code, int64_t pieces) {
    grid g = {code, .piece_cols =
                        share_of(code->cols, pieces, code->is_crossing ? CROSSING_TILE_SIDE : 1)};
    int64_t groups = divide_up(code->cols, g.piece_cols);
    g.piece_rows = share_of(code->rows, pieces / groups, BAND_UNIT_ROWS);
    g.bands = divide_up(code->rows, g.piece_rows);
    parallel_for(lane->threads, g.bands * groups, run_piece, &g);
}

berth_status cpu_expression(const cpu_lane *lane, const kernel_call *call) {
    program code;
    program_init(&code, call, expression_dtype(call), call->rows, call->cols);
    if (call->reduction) return reduce_program(lane, call, &code);
    if (call->formula->store_count == 0) return BERTH_OK;

    program_join_columns(&code);
    int64_t pieces = code.rows * code.cols * code.cost / PIECE_COST;
    if (pieces <= 1 || lane->threads <= 1)
        evaluate_alone(&code, &(region){0, 0, code.rows, code.cols});
    else
        run_in_pieces(lane, &code, min_i64(pieces, (int64_t)lane->threads * PIECES_PER_THREAD));
    return BERTH_OK;
}

void cpu_copy(const cpu_lane *lane, block out, block a) {
    static const expression copy = {1, 1, 1, .steps = {{.map = MAP_COPY}}};
    cpu_expression(lane, &(kernel_call){KERNEL_EXPRESSION, .formula = &copy, .inputs = &a,
                                        .stores = &out, .rows = out.rows, .cols = out.cols});
}
