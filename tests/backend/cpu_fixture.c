/* Lanes and guarded blocks for the tests of the CPU kernels. */
#include "cpu_fixture.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"

enum { MAX_BLOCKS = 64, MAX_MARGIN = 7 };

/* So large that reading it by mistake spoils any result. */
static const double guard = -0x1p100;

typedef struct guarded {
    block whole; /* one column: a margin, the stored columns, a margin */
    int64_t margin, stored_rows, ld, stored_cols;
} guarded;

cpu_lane one_thread = {NULL, 1}, many_threads = {NULL, 3};
const berth_dtype dtypes[2] = {BERTH_F64, BERTH_F32};

static blas_table *blas;
static guarded live[MAX_BLOCKS];
static int live_count;

int open_lanes(void **unused) {
    (void)unused;
    parallel_add_user();
    berth_status status = blas_open("", &blas);
    one_thread.blas = many_threads.blas = blas;
    return status != BERTH_OK;
}

int close_lanes(void **unused) {
    (void)unused;
    release_blocks();
    blas_close(blas);
    parallel_remove_user();
    return 0;
}

static double next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) * 0x1p-52 - 1;
}

int random_below(int count) { return (int)((next_random() + 1) / 2 * count); }

static void *address_of(block b, int64_t row, int64_t col) {
    int64_t index = b.transposed ? col + row * b.ld : row + col * b.ld;
    return (char *)b.data + index * dtype_bytes(b.dtype);
}

long double get(block b, int64_t row, int64_t col) {
    const void *element = address_of(b, row, col);
    return b.dtype == BERTH_F64 ? *(const double *)element : *(const float *)element;
}

void set(block b, int64_t row, int64_t col, long double value) {
    void *element = address_of(b, row, col);
    if (b.dtype == BERTH_F64)
        *(double *)element = (double)value;
    else
        *(float *)element = (float)value;
}

void fill(block b, long double value) {
    for (int64_t j = 0; j < b.cols; j++)
        for (int64_t i = 0; i < b.rows; i++) set(b, i, j, value);
}

long double epsilon(berth_dtype dtype) { return dtype == BERTH_F64 ? DBL_EPSILON : FLT_EPSILON; }

/* Writes the guard values, or checks them. */
static void visit_guards(const guarded *g, bool write) {
    for (int64_t j = 0, i = 0; j <= g->stored_cols; j++, i += g->stored_rows) {
        int64_t end = j < g->stored_cols ? g->margin + j * g->ld : g->whole.rows;
        for (; i < end; i++) {
            if (write) set(g->whole, i, 0, guard);
            assert_near(get(g->whole, i, 0), guard, 0);
        }
    }
}

block random_block(berth_dtype dtype, int64_t rows, int64_t cols, bool transposed,
                   int64_t padding) {
    assert_true(live_count < MAX_BLOCKS);
    guarded *g = &live[live_count];
    g->margin = 1 + live_count++ % MAX_MARGIN; /* successive blocks are aligned differently */
    g->stored_rows = transposed ? cols : rows;
    g->stored_cols = transposed ? rows : cols;
    g->ld = g->stored_rows + padding;
    int64_t count = 2 * g->margin + g->ld * (g->stored_cols - 1) + g->stored_rows;
    g->whole = block_packed(malloc((size_t)(count * dtype_bytes(dtype))), dtype, count, 1);
    assert_non_null(g->whole.data);
    for (int64_t i = 0; i < count; i++) set(g->whole, i, 0, next_random());
    visit_guards(g, true);
    return (block){
        block_part(g->whole, g->margin, 0, 1, 1).data, rows, cols, g->ld, dtype, transposed};
}

void release_blocks(void) {
    int count = live_count;
    live_count = 0;
    for (int i = 0; i < count; i++) {
        visit_guards(&live[i], false);
        free(live[i].whole.data);
    }
}

block random_input(block_form form, berth_dtype dtype, int64_t rows, int64_t cols) {
    bool is_vector = form == COLUMN || form == ROW;
    return random_block(dtype, form == ROW || form == SINGLE ? 1 : rows,
                        form == COLUMN || form == SINGLE ? 1 : cols,
                        form == TRANSPOSED || (is_vector && random_below(2)),
                        form == PACKED ? 0 : 2);
}

block copy_of(block b) {
    int64_t padding = b.ld - (b.transposed ? b.cols : b.rows);
    block copy = random_block(b.dtype, b.rows, b.cols, b.transposed, padding);
    for (int64_t j = 0; j < b.cols; j++)
        for (int64_t i = 0; i < b.rows; i++) set(copy, i, j, get(b, i, j));
    return copy;
}

block block_of(berth_dtype dtype, int64_t rows, int64_t cols, const double *values) {
    block b = random_block(dtype, rows, cols, false, 1);
    for (int64_t i = 0; i < rows * cols; i++) set(b, i / cols, i % cols, values[i]);
    return b;
}

long double product_element(block a, block b, int64_t row, int64_t col) {
    long double sum = 0;
    for (int64_t k = 0; k < a.cols; k++) sum += get(a, row, k) * get(b, k, col);
    return sum;
}

static long double plain_modulo(long double a, long double b) {
    long double rest = fmodl(a, b);
    return rest == 0 ? copysignl(0, b) : (rest < 0) == (b < 0) ? rest : rest + b;
}

long double plain_step(map_kind map, long double a, long double b, long double scalar) {
    /* clang-format off */
    switch (map) {
    case MAP_COPY:    return a;
    case MAP_ABS:     return fabsl(a);
    case MAP_SQRT:    return sqrtl(a);
    case MAP_EXP:     return expl(a);
    case MAP_LOG:     return logl(a);
    case MAP_NEG:     return -a;
    case MAP_SIGN:    return isnan(a) ? a : (long double)((a > 0) - (a < 0));
    case MAP_FLOOR:   return floorl(a);
    case MAP_CEIL:    return ceill(a);
    case MAP_ROUND:   return nearbyintl(a);
    case MAP_LOG1P:   return log1pl(a);
    case MAP_EXPM1:   return expm1l(a);
    case MAP_SIN:     return sinl(a);
    case MAP_COS:     return cosl(a);
    case MAP_TANH:    return tanhl(a);
    case MAP_ERF:     return erfl(a);
    case MAP_LGAMMA:  return lgammal(a);
    case MAP_IS_NAN:  return isnan(a) != 0;
    case MAP_IS_FINITE: return isfinite(a) != 0;
    case MAP_NOT:     return a == 0;
    case MAP_ADD:     return a + b;
    case MAP_SUB:     return a - b;
    case MAP_MUL:     return a * b;
    case MAP_DIV:     return a / b;
    case MAP_POW:     return powl(a, b);
    case MAP_MINIMUM: return isunordered(a, b) ? NAN : fminl(a, b);
    case MAP_MAXIMUM: return isunordered(a, b) ? NAN : fmaxl(a, b);
    case MAP_LT:      return a < b;
    case MAP_LE:      return a <= b;
    case MAP_GT:      return a > b;
    case MAP_GE:      return a >= b;
    case MAP_EQ:      return a == b;
    case MAP_NE:      return a != b;
    case MAP_MOD:     return plain_modulo(a, b);
    case MAP_AND:     return a != 0 && b != 0;
    case MAP_OR:      return a != 0 || b != 0;
    default:          return a + scalar * b;
    }
    /* clang-format on */
}

void run(cpu_lane *lane, kernel_call call) {
    if (cpu_kernels.launch(lane, &call) != BERTH_OK) fail_msg("%s", berth_last_error());
}

void check_near(long double got, long double wanted, long double tolerance, const char *file,
                int line) {
    if (got == wanted || (isnan(got) && isnan(wanted))) return;
    if (isfinite(wanted) && fabsl(got - wanted) <= tolerance) return;
    fail_msg("%s:%d: got %.20Lg, wanted %.20Lg within %.3Lg", file, line, got, wanted, tolerance);
}

void assert_same_elements(block a, block b) {
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++) assert_near(get(a, i, j), get(b, i, j), 0);
}

void assert_same_bits(block a, block b) {
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            if (memcmp(address_of(a, i, j), address_of(b, i, j), (size_t)dtype_bytes(a.dtype)) != 0)
                fail_msg("element (%d, %d) of %d x %d is %La and %La", (int)i, (int)j, (int)a.rows,
                         (int)a.cols, get(a, i, j), get(b, i, j));
}

void run_step(cpu_lane *lane, block out, map_kind map, block a, block b, double scalar) {
    expression formula = {0, 1, 1, .steps = {{map, SCALAR_VALUE, SCALAR_VALUE, 0, scalar}}};
    expression_step *step = &formula.steps[0];
    block inputs[2];
    if (a.data) inputs[step->a = (uint8_t)formula.input_count++] = a;
    if (map < MAP_ADD)
        step->b = step->a;
    else if (b.data)
        inputs[step->b = (uint8_t)formula.input_count++] = b;
    run(lane, (kernel_call){KERNEL_EXPRESSION, .formula = &formula, .inputs = inputs,
                            .stores = &out, .rows = out.rows, .cols = out.cols});
}
