/* The program that the fault sweep runs again and again, and the results it must give. */
#include "runtime/mixed_program.h"

#include "runtime/harness/harness.h"

/* A square is large enough to be staged, and two do not fit the smaller GPU. */
enum { SIDE = 96, CORNER = 5, POINTS = 12, TERMS = 3 };
enum { A, TWICE, C, CORNER_VIEW, SUM, TALL, RIGHT_SIDE, X, MATRIX_COUNT };

static const double COEFFICIENTS[TERMS] = {1, 2, 3};

static struct {
    double a[SIDE][SIDE], c[SIDE][SIDE], sum;
    double tall[POINTS][TERMS], right_side[POINTS];
} truth;

typedef struct run {
    berth_runtime *runtime;
    berth_matrix *matrices[MATRIX_COUNT];
    double c[SIDE][SIDE];
    verdict result;
} run;

/* C = AA' + A with its corner doubled, the sum of that, and points on a parabola. */
static void work_out_the_truth(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) truth.a[i][j] = (i * j + 2 * j) % 7 - 2;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            double value = truth.a[i][j];
            for (int k = 0; k < SIDE; k++) value += truth.a[i][k] * truth.a[j][k];
            truth.c[i][j] = i < CORNER && j < CORNER ? 2 * value : value;
            truth.sum += truth.c[i][j];
        }
    }
    for (int i = 0; i < POINTS; i++) {
        for (int term = 0, power = 1; term < TERMS; term++, power *= i) {
            truth.tall[i][term] = power;
            truth.right_side[i] += power * COEFFICIENTS[term];
        }
    }
}

static void note_wrong(run *self, const char *what, const char *detail) {
    if (!self->result.wrong[0])
        snprintf(self->result.wrong, sizeof self->result.wrong, "%s: %s", what, detail);
}

static bool ok(run *self, berth_status status) {
    if (status == BERTH_OK) return true;
    bool fits_a_fault = status == BERTH_ERR_NO_MEMORY || status == BERTH_ERR_SYSTEM ||
                        status == BERTH_ERR_DEVICE || status == BERTH_ERR_NO_DEVICE;
    if (fits_a_fault && berth_last_error()[0])
        self->result.clear_errors++;
    else
        note_wrong(self, berth_status_name(status), berth_last_error());
    return false;
}

static void compare(run *self, const char *what, const double *actual, const double *expected,
                    int count) {
    for (int i = 0; i < count; i++)
        if (!is_close(actual[i], expected[i], 1e-9)) note_wrong(self, what, "a wrong value");
}

static bool start(run *self, const char *faults) {
    const char *options[][2] = {{"BACKEND", "sim"},    {"SIM_DEVICES", "224K,128K"},
                                {"POLICY", "budget"},  {"LANES", "1"},
                                {"THREADS", "2"},      {"LOG", "off"},
                                {"SIM_FAULTS", faults}};
    berth_config *config = NULL;
    bool going = ok(self, berth_config_create(&config));
    for (size_t i = 0; i < COUNT_OF(options) && going; i++)
        going = ok(self, berth_config_set(config, options[i][0], options[i][1]));
    going = going && ok(self, berth_runtime_create(config, &self->runtime));
    berth_config_destroy(config);
    return going;
}

static bool wrap_input(run *self, int index, int64_t rows, int64_t cols, const double *data) {
    return ok(self, berth_matrix_wrap_const(self->runtime, BERTH_F64, BERTH_ROW_MAJOR, rows, cols,
                                            data, cols, &self->matrices[index]));
}

static bool make_matrices(run *self) {
    berth_runtime *runtime = self->runtime;
    berth_matrix **m = self->matrices;
    return wrap_input(self, A, SIDE, SIDE, &truth.a[0][0]) &&
           wrap_input(self, TALL, POINTS, TERMS, &truth.tall[0][0]) &&
           wrap_input(self, RIGHT_SIDE, POINTS, 1, truth.right_side) &&
           ok(self, berth_matrix_wrap(runtime, BERTH_F64, BERTH_ROW_MAJOR, SIDE, SIDE, self->c,
                                      SIDE, &m[C])) &&
           ok(self,
              berth_matrix_create(runtime, BERTH_F64, BERTH_ROW_MAJOR, SIDE, SIDE, &m[TWICE])) &&
           ok(self, berth_matrix_view(m[C], 0, 0, CORNER, CORNER, &m[CORNER_VIEW])) &&
           ok(self, berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, 1, 1, &m[SUM])) &&
           ok(self, berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, TERMS, 1, &m[X]));
}

static berth_status double_block(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    for (int64_t row = 0; row < blocks->rows; row++)
        for (int64_t col = 0; col < blocks->cols; col++)
            ((double *)blocks->data)[element_offset(blocks->layout, blocks->ld, row, col)] *= 2;
    return BERTH_OK;
}

static bool compute(run *self) {
    berth_matrix **m = self->matrices;
    bool has_both = berth_pool_context_count(berth_runtime_pool(self->runtime)) == 2;
    berth_task doubling = {.size = sizeof doubling,
                           .name = "doubling",
                           .operands = &(berth_operand){m[CORNER_VIEW], BERTH_READ_WRITE},
                           .operand_count = 1,
                           .cpu = double_block,
                           .workspace_bytes = 64};
    return ok(self, berth_binary_scalar(m[TWICE], m[A], BERTH_MUL, 2, BERTH_FORCE_GPU)) &&
           ok(self, berth_binary(m[C], m[TWICE], BERTH_SUB, m[A], BERTH_FORCE_GPU)) &&
           ok(self, berth_matmul(m[C], 1, m[A], BERTH_NO_TRANS, m[A], BERTH_TRANS, 1,
                                 has_both ? BERTH_ON(1) : BERTH_AUTO)) &&
           ok(self, berth_submit(self->runtime, &doubling, BERTH_AUTO)) &&
           ok(self, berth_reduce(m[SUM], BERTH_SUM, BERTH_ALL, m[C], BERTH_AUTO)) &&
           ok(self, berth_solve(m[X], m[TALL], m[RIGHT_SIDE], NULL, BERTH_AUTO));
}

static void check_results(run *self) {
    double sum = 0, last = 0;
    void *x = NULL;
    if (ok(self, berth_matrix_get(self->matrices[TWICE], SIDE - 1, SIDE - 1, &last)))
        compare(self, "a pass's other result", &last, &(double){2 * truth.a[SIDE - 1][SIDE - 1]},
                1);
    if (ok(self, berth_matrix_get(self->matrices[SUM], 0, 0, &sum)))
        compare(self, "the sum", &sum, &truth.sum, 1);
    if (ok(self, berth_matrix_acquire(self->matrices[X], BERTH_READ, &x, NULL))) {
        compare(self, "the solution", x, COEFFICIENTS, TERMS);
        ok(self, berth_matrix_release(self->matrices[X]));
    }
}

/* Asks for the whole budget, which evicts. */
static void use_a_lease(run *self) {
    berth_pool *pool = berth_runtime_pool(self->runtime);
    berth_lease *lease = NULL;
    void *device = NULL;
    double back[TERMS];
    if (!ok(self,
            berth_lease_acquire(pool, berth_pool_initial_budget(pool), -1, BERTH_AUTO, &lease)))
        return;
    if (ok(self, berth_lease_alloc(lease, sizeof back, &device)) &&
        ok(self, berth_lease_upload(lease, device, COEFFICIENTS, sizeof back)) &&
        ok(self, berth_lease_download(lease, back, device, sizeof back)))
        compare(self, "a round trip", back, COEFFICIENTS, TERMS);
    ok(self, berth_lease_release(lease));
}

static void shut_down(run *self, bool computed) {
    for (int i = MATRIX_COUNT - 1; i >= 0; i--)
        if (ok(self, berth_matrix_destroy(self->matrices[i])) && i == C && computed)
            compare(self, "the product", &self->c[0][0], &truth.c[0][0], SIDE * SIDE);
    if (berth_runtime_destroy(self->runtime) != BERTH_OK)
        note_wrong(self, "shutdown", berth_last_error());
}

verdict run_mixed_program(const char *faults) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, work_out_the_truth);
    run self = {0};
    bool computed = start(&self, faults) && make_matrices(&self) && compute(&self);
    if (computed) check_results(&self);
    if (self.runtime) use_a_lease(&self);
    shut_down(&self, computed);
    return self.result;
}
