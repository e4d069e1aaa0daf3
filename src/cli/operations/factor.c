/* Factorisations and solves: their names, their shapes, and how each is called. */
#include "cli/operations/tables.h"

static const choice transpositions[] = {
    {"no_trans", BERTH_NO_TRANS}, {"trans", BERTH_TRANS}, {NULL, 0}};
static const choice triangles[] = {{"lower", BERTH_LOWER}, {"upper", BERTH_UPPER}, {NULL, 0}};
static const choice with_vectors[] = {{"vectors", true}, {"values", false}, {NULL, 0}};

static shape left_factor_shape(const request *work) {
    return (shape){work->shapes[0].rows, shorter_side(work->shapes[0])};
}

static shape right_factor_shape(const request *work) {
    return (shape){shorter_side(work->shapes[0]), work->shapes[0].cols};
}

static shape solution_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[1].cols};
}

static berth_status cholesky(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_cholesky(out[0], work->inputs[0], flags);
}

static berth_status lu(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_lu(out[0], out[1], work->inputs[0], flags);
}

static berth_status factor_by_lu(const request *work) {
    return berth_lu(work->inputs[0], work->inputs[2], work->inputs[0], BERTH_FORCE_CPU);
}

static berth_status lu_solve(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_lu_solve(out[0], work->inputs[0], work->inputs[2], (berth_trans)work->variant,
                          work->inputs[1], flags);
}

static berth_status triangular_solve(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_triangular_solve(out[0], work->inputs[0], (berth_triangle)work->variant,
                                  BERTH_NO_TRANS, BERTH_NON_UNIT, work->inputs[1], flags);
}

static berth_status qr(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_qr(out[0], NULL, work->inputs[0], flags);
}

static berth_status factor_by_qr(const request *work) {
    return berth_qr(work->inputs[0], work->inputs[1], work->inputs[0], BERTH_FORCE_CPU);
}

static berth_status qr_form_q(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_qr_form_q(out[0], work->inputs[0], work->inputs[1], flags);
}

static berth_status qr_thin(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_qr_thin(out[0], out[1], work->inputs[0], flags);
}

static berth_status eigh(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_eigh(out[0], work->variant ? out[1] : NULL, work->inputs[0], flags);
}

static berth_status svd(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_svd(work->variant ? out[0] : NULL, out[1], work->variant ? out[2] : NULL,
                     work->inputs[0], flags);
}

static berth_status solve(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_solve(out[0], work->inputs[0], work->inputs[1], work->report, flags);
}

static berth_status solve_rcond(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_solve_rcond(out[0], out[1], work->inputs[0], work->inputs[1], -1, work->report,
                             flags);
}

const operation factor_operations[] = {
    {"cholesky", 1, cholesky, .outputs = {{first_shape, NUMBERS}},
     .inputs = {{.holds = SEPARATED}}},
    {"lu", 1, lu, .outputs = {{first_shape, NUMBERS}, {diagonal_shape, INDICES}},
     .inputs = {{.holds = REVERSED}}},
    {"lu_solve", 2, lu_solve, .outputs = {{solution_shape, NUMBERS}},
     .inputs = {{.holds = REVERSED}, [2] = {diagonal_shape, INDICES}}, .variants = transpositions,
     .factor = factor_by_lu},
    {"triangular_solve", 2, triangular_solve, .outputs = {{solution_shape, NUMBERS}},
     .variants = triangles},
    {"qr", 1, qr, .outputs = {{right_factor_shape, NUMBERS}}, .signs_vary = true},
    {"qr_form_q", 1, qr_form_q, .outputs = {{left_factor_shape, NUMBERS}},
     .inputs = {[1] = {diagonal_shape, NUMBERS}}, .factor = factor_by_qr},
    {"qr_thin", 1, qr_thin,
     .outputs = {{left_factor_shape, NUMBERS}, {right_factor_shape, NUMBERS}}},
    {"eigh", 1, eigh, .outputs = {{diagonal_shape, NUMBERS}, {first_shape, NUMBERS}},
     .inputs = {{.holds = SEPARATED}}, .variants = with_vectors},
    {"svd", 1, svd,
     .outputs = {{left_factor_shape, NUMBERS},
                 {diagonal_shape, NUMBERS},
                 {right_factor_shape, NUMBERS}},
     .inputs = {{.holds = REVERSED}}, .variants = with_vectors},
    {"solve", 2, solve, .outputs = {{solution_shape, NUMBERS}}},
    {"solve_rcond", 2, solve_rcond,
     .outputs = {{solution_shape, NUMBERS}, {diagonal_shape, NUMBERS}}},
    {0},
};
