/* Least squares by the Gram matrix of A's shorter side, refined against the true residual.
 *
 * That the Cholesky factorisation succeeds proves nothing. The answer is kept only if a bound on
 * the scaled condition number says that refinement must converge, and the steps show that it has.
 */
#include <math.h>

#include "ops/solve.h"

enum { MAX_REFINEMENTS = 4 };

/* Numbers that are computed where the data is, and read together. */
enum {
    LEAST_LENGTH,
    GRAM_SQUARES,
    INVERSE_SQUARES,
    STEP,
    LEAST_ANSWER,
    ANSWER_SQUARES,
    RESIDUAL_SQUARES,
    FIGURES
};

_Static_assert((int)FIGURES >= ESTIMATE_FIGURES, "the estimate has room");

typedef struct refinement {
    block gram;    /* the scaled Gram matrix, then its factor, then its inverse */
    block inverse; /* of the factor */
    block lengths; /* a column: what scales the Gram matrix to a unit diagonal */
    block gradient, descent;
    block answer; /* X; for a tall A, in the scaled variables */
    block x;      /* for a wide A, the last step */
    block residual;
    block step_squares, answer_squares; /* for each right-hand side */
    block probes;                       /* three columns */
    block figures;
    kernel_call factor;
    bool tall;
} refinement;

static refinement carve(arena *space, const task *self, sizer place) {
    berth_dtype dtype = window_dtype(self->operands[0].window);
    int64_t m = self->extent[AXIS_K], n = self->extent[AXIS_M], sides = self->extent[AXIS_N];
    int64_t order = min_i64(m, n);
    refinement carved = {.tall = m > n};
    carved.gram = arena_block(space, dtype, order, order);
    carved.inverse = arena_block(space, dtype, order, order);
    carved.lengths = arena_block(space, dtype, order, 1);
    carved.gradient = arena_block(space, dtype, order, sides);
    carved.descent = arena_block(space, dtype, order, sides);
    carved.answer = arena_block(space, dtype, n, sides);
    carved.x = arena_block(space, dtype, n, sides);
    carved.residual = arena_block(space, dtype, m, sides);
    carved.step_squares = arena_block(space, BERTH_F64, 1, sides);
    carved.answer_squares = arena_block(space, BERTH_F64, 1, sides);
    carved.probes = arena_block(space, dtype, order, CONDITION_PROBES);
    carved.figures = arena_block(space, BERTH_F64, FIGURES, 1);
    carved.factor = (kernel_call){.kind = KERNEL_CHOLESKY, .out = carved.gram};
    arena_lend(space, place, &carved.factor);
    return carved;
}

uint64_t cholesky_workspace(const task *self, sizer place) {
    arena space = {0};
    carve(&space, self, place);
    return space.used_bytes;
}

static berth_status read_figures(const job *work, const refinement *self, int first, int end,
                                 double *figures) {
    return job_read(work, block_packed(figures + first, BERTH_F64, end - first, 1),
                    block_part(self->figures, first, 0, end - first, 1));
}

/* Where the solve is spread, A has no block, and each of its products is a task. */
static window window_of_a(const job *work, bool transposes) {
    window a = work->task->operands[1].window;
    return transposes ? window_transposed(a) : a;
}

static block block_of_a(const job *work, bool transposes) {
    return transposes ? block_transposed(work->blocks[1]) : work->blocks[1];
}

/* out = A A', or A'A. */
static berth_status square_a(const job *work, block out, bool transposes) {
    if (!work->spread) return launch_gram(work, out, block_of_a(work, transposes));
    task inner;
    matrix_data result;
    gram_begin(&inner, window_wrapping(&result, work->task->store, out),
               window_of_a(work, transposes));
    return work->spread(work, &inner);
}

/* out = alpha A b + beta out, or the same with A'. */
static berth_status apply_a(const job *work, block out, double alpha, bool transposes, block b,
                            double beta) {
    if (!work->spread)
        return launch_product(work, out, alpha, block_of_a(work, transposes), b, beta);
    task inner;
    matrix_data result, factor;
    store *owner = work->task->store;
    product_begin(&inner, window_wrapping(&result, owner, out), alpha,
                  window_of_a(work, transposes), window_wrapping(&factor, owner, b), beta,
                  BERTH_AUTO);
    return work->spread(work, &inner);
}

static berth_status divide(const job *work, block out, block a, block b) {
    return launch_map(work, MAP_DIV, out, a, b, 0);
}

static berth_status invert_gram(const job *work, const refinement *self) {
    block gram = self->gram;
    block diagonal = block_diagonal(gram);
    block lengths_across = block_packed(self->lengths.data, gram.dtype, 1, gram.cols);
    TRY(square_a(work, gram, self->tall));
    TRY(launch_map(work, MAP_SQRT, lengths_across, diagonal, (block){0}, 0));
    TRY(launch_figure(work, self->figures, LEAST_LENGTH, BERTH_MIN, self->lengths));
    TRY(divide(work, gram, gram, lengths_across));
    TRY(divide(work, gram, gram, self->lengths));
    TRY(launch_figure(work, self->figures, GRAM_SQUARES, BERTH_SUM_SQ, gram));
    TRY(job_launch(work, &self->factor));
    TRY(launch_inverse(work, self->inverse, gram));
    TRY(launch_gram(work, gram, self->inverse));
    return launch_figure(work, self->figures, INVERSE_SQUARES, BERTH_SUM_SQ, gram);
}

/* Rounding in a long sum can make a singular Gram matrix look merely ill-conditioned, and
 * refinement would not notice: a null direction leaves no residual. The inverse magnifies such a
 * direction, so take what it makes of an arbitrary vector, and see that it comes back from a trip
 * through A. */
static berth_status check_inverse(const job *work, const refinement *self, bool *holds) {
    int64_t order = self->gram.rows;
    block sent = block_part(self->probes, 0, 0, order, 1),
          passing = block_part(self->probes, 0, 1, order, 1);
    block returned = block_part(self->probes, 0, 2, order, 1);
    block long_side = self->tall ? self->residual : self->x;
    long_side.cols = 1;
    TRY(launch_noise(work, passing));
    TRY(launch_product(work, sent, 1, self->gram, passing, 0));
    TRY(divide(work, passing, sent, self->lengths));
    TRY(apply_a(work, long_side, 1, !self->tall, passing, 0));
    TRY(apply_a(work, passing, 1, self->tall, long_side, 0));
    TRY(divide(work, passing, passing, self->lengths));
    TRY(launch_copy(work, returned, sent));
    TRY(launch_product(work, returned, 1, self->gram, passing, -1));
    TRY(launch_figure(work, self->figures, STEP, BERTH_SUM_SQ, returned));
    TRY(launch_figure(work, self->figures, LEAST_ANSWER, BERTH_SUM_SQ, sent));
    double figures[FIGURES];
    TRY(read_figures(work, self, STEP, LEAST_ANSWER + 1, figures));
    *holds = sqrt(figures[STEP] / figures[LEAST_ANSWER]) <= 4 * MOST_CONTRACTION;
    return BERTH_OK;
}

static block current_x(const refinement *self) { return self->tall ? self->x : self->answer; }
static block last_step(const refinement *self) { return self->tall ? self->descent : self->x; }

/* Adds to the answer the least-squares solution for `residual`. */
static berth_status take_step(const job *work, const refinement *self, block residual, bool first) {
    if (self->tall) TRY(apply_a(work, self->gradient, 1, true, residual, 0));
    TRY(divide(work, self->gradient, self->tall ? self->gradient : residual, self->lengths));
    TRY(launch_product(work, self->descent, 1, self->gram, self->gradient, 0));
    if (!self->tall) {
        TRY(divide(work, self->descent, self->descent, self->lengths));
        TRY(apply_a(work, self->x, 1, true, self->descent, 0));
    }
    TRY(first ? launch_copy(work, self->answer, last_step(self))
              : launch_map(work, MAP_ADD, self->answer, self->answer, last_step(self), 0));
    return self->tall ? divide(work, self->x, self->answer, self->lengths) : BERTH_OK;
}

static berth_status compute_residual(const job *work, const refinement *self) {
    TRY(launch_copy(work, self->residual, work->blocks[2]));
    return apply_a(work, self->residual, -1, false, current_x(self), 1);
}

/* STEP is the largest squared ratio, over the right-hand sides, of the last step to the answer. */
static berth_status measure_step(const job *work, const refinement *self, bool with_residual,
                                 double *figures) {
    TRY(launch_reduce(work, self->step_squares, BERTH_SUM_SQ, BERTH_EACH_COL, last_step(self)));
    TRY(launch_reduce(work, self->answer_squares, BERTH_SUM_SQ, BERTH_EACH_COL, self->answer));
    TRY(divide(work, self->step_squares, self->step_squares, self->answer_squares));
    TRY(launch_figure(work, self->figures, STEP, BERTH_MAX, self->step_squares));
    TRY(launch_figure(work, self->figures, LEAST_ANSWER, BERTH_MIN, self->answer_squares));
    TRY(launch_figure(work, self->figures, ANSWER_SQUARES, BERTH_SUM, self->answer_squares));
    if (with_residual)
        TRY(launch_figure(work, self->figures, RESIDUAL_SQUARES, BERTH_SUM_SQ, self->residual));
    return read_figures(work, self, STEP, with_residual ? FIGURES : RESIDUAL_SQUARES, figures);
}

/* Where rounding in the residual stops the steps from shrinking, as it limits a QR too. The bound
 * on the squared condition number is too large by at most the order. */
static double noise_floor(const refinement *self, const double *figures, double condition_bound) {
    double squared_condition = fmax(condition_bound / (double)self->gram.rows, 1);
    double residual_share =
        self->tall ? sqrt(figures[RESIDUAL_SQUARES] / figures[ANSWER_SQUARES]) : 0;
    return 4 * dtype_epsilon(self->gram.dtype) *
           (sqrt(squared_condition) + squared_condition * residual_share);
}

static berth_status refine(const job *work, const refinement *self, double condition_bound,
                           bool *converged) {
    double epsilon = dtype_epsilon(self->gram.dtype), contraction = 4 * epsilon * condition_bound;
    TRY(take_step(work, self, work->blocks[2], true));
    for (int count = 1; count <= MAX_REFINEMENTS && !*converged; count++) {
        work->report->steps = count;
        double figures[FIGURES];
        TRY(compute_residual(work, self));
        TRY(take_step(work, self, self->residual, false));
        TRY(measure_step(work, self, count == MAX_REFINEMENTS, figures));
        double step = sqrt(figures[STEP]);
        if (!(step < 0.5 && isfinite(figures[ANSWER_SQUARES]) &&
              sqrt(figures[LEAST_ANSWER]) >= least_safe_length(self->gram.dtype)))
            break;
        if (count == 1)
            contraction = fmax(contraction, step); /* the first step shows the true rate */
        *converged =
            step * contraction <= epsilon ||
            (count == MAX_REFINEMENTS && step <= noise_floor(self, figures, condition_bound));
    }
    return BERTH_OK;
}

berth_status solve_by_cholesky(const job *work, bool *solved, bool *is_finite) {
    refinement self = carve(&(arena){work->workspace, 0}, work->task, work->sizer);
    double figures[FIGURES];
    TRY(invert_gram(work, &self));
    TRY(read_figures(work, &self, 0, STEP, figures));
    *is_finite = isfinite(figures[GRAM_SQUARES]);
    /* The Frobenius norms of the Gram matrix and its inverse bound the squared condition number. */
    double condition_bound = sqrt(figures[GRAM_SQUARES] * figures[INVERSE_SQUARES]);
    if (!(figures[LEAST_LENGTH] >= least_safe_length(self.gram.dtype) &&
          condition_bound * dtype_epsilon(self.gram.dtype) <= MOST_CONTRACTION))
        return BERTH_OK;
    double longer = (double)max_i64(work->blocks[1].rows, work->blocks[1].cols);
    bool holds =
        condition_bound * longer * dtype_epsilon(self.gram.dtype) < 0.25; /* at the very worst */
    if (!holds) TRY(check_inverse(work, &self, &holds));
    if (holds) TRY(refine(work, &self, condition_bound, solved));
    if (!*solved) return BERTH_OK;

    *work->report = (berth_solve_report){
        .rank = self.gram.rows, .method = BERTH_METHOD_CHOLESKY, .steps = work->report->steps};
    TRY(launch_copy(work, work->blocks[0], current_x(&self)));
    if (!work->task->arguments.solve.reports) return BERTH_OK;
    if (work->task->arguments.solve.estimates_condition)
        TRY(estimate_condition(work, self.inverse, self.lengths, self.probes, self.figures,
                               &work->report->condition));
    TRY(compute_residual(work, &self));
    return add_norm(work, self.residual, block_part(self.figures, 0, 0, 1, 1),
                    &work->report->residual_norm);
}
