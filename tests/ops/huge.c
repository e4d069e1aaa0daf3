/* Sums and products with more than 2^31 elements, or one dimension that large, although BLAS
 * counts in int. The data is zeros with a few thousand marks, so every answer is exact. */
#include <stdlib.h>
#include <unistd.h>

#include "ops/places.h"

static const int64_t SIDE = 46342; /* its square is a little over 2^31 */
static const int64_t COUNT = (int64_t)46342 * 46342;
static const int64_t MARK_SPACING = 30011; /* close enough for several to lie past 2^31 */
static const uint64_t LIMIT_BYTES = (uint64_t)2 << 30;
static const int64_t NEEDED_BYTES = (int64_t)40 << 30;

static float *marked;

/* Marks are numbered from the last element backwards. */
static int64_t mark_count(void) { return (COUNT - 1) / MARK_SPACING + 1; }
static int64_t mark_position(int64_t mark) { return COUNT - 1 - mark * MARK_SPACING; }
static double mark_value(int64_t mark) { return (double)(1 + mark % 7); }

static berth_matrix *wrap_marked(const place *where, int64_t rows, int64_t cols) {
    if (!marked) {
        marked = allocate_zeroed(COUNT, sizeof *marked);
        for (int64_t mark = 0; mark < mark_count(); mark++)
            marked[mark_position(mark)] = (float)mark_value(mark);
    }
    berth_matrix *matrix = NULL;
    assert_ok(berth_matrix_wrap_const(where->runtime, BERTH_F32, BERTH_COL_MAJOR, rows, cols,
                                      marked, rows, &matrix));
    return matrix;
}

static void expect_and_destroy(berth_matrix *matrix, const double *expected) {
    assert_matrix(matrix, expected, 0);
    destroy_matrices(matrix);
}

static void a_vector_longer_than_an_int_is_summed_and_multiplied(void **state) {
    const place *where = *state;
    double sum = 0;
    double squares = 0;
    for (int64_t mark = 0; mark < mark_count(); mark++) {
        sum += mark_value(mark);
        squares += mark_value(mark) * mark_value(mark);
    }
    berth_matrix *x = wrap_marked(where, COUNT, 1);
    expect_and_destroy(reduce_in(where, BERTH_SUM, BERTH_ALL, x), &sum);

    berth_matrix *dot = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, 1, 1, NULL);
    assert_ok(berth_matmul(dot, 1, x, BERTH_TRANS, x, BERTH_NO_TRANS, 0, where->flags));
    expect_and_destroy(dot, &squares);

    berth_matrix *two = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, 1, 1, &(double){2});
    berth_matrix *doubled = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, COUNT, 1, NULL);
    assert_ok(berth_matmul(doubled, 1, x, BERTH_NO_TRANS, two, BERTH_NO_TRANS, 0, where->flags));
    for (int64_t mark = 0; mark < mark_count(); mark = 2 * mark + 1) {
        assert_close(read_element(doubled, mark_position(mark), 0), 2 * mark_value(mark), 0);
    }
    expect_and_destroy(reduce_in(where, BERTH_SUM, BERTH_EACH_COL, doubled), &(double){2 * sum});
    destroy_matrices(x, two, doubled);
}

static void expect_product(const place *where, berth_matrix *a, int64_t cols) {
    double *weights = allocate_zeroed(SIDE * cols, sizeof *weights);
    double *expected = allocate_zeroed(SIDE * cols, sizeof *expected);
    for (int64_t i = 0; i < SIDE * cols; i++) weights[i] = (double)(1 + i % 5);
    for (int64_t i = 0; i < mark_count() * cols; i++) {
        int64_t position = mark_position(i / cols);
        expected[position % SIDE * cols + i % cols] +=
            mark_value(i / cols) * weights[position / SIDE * cols + i % cols];
    }
    berth_matrix *b = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, SIDE, cols, weights);
    berth_matrix *c = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, SIDE, cols, NULL);
    assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 0, where->flags));
    expect_and_destroy(c, expected);
    destroy_matrices(b);
    free(expected);
    free(weights);
}

static void a_square_of_more_elements_than_an_int_is_summed_and_multiplied(void **state) {
    const place *where = *state;
    double *row_sums = allocate_zeroed(SIDE, sizeof *row_sums);
    double *col_sums = allocate_zeroed(SIDE, sizeof *col_sums);
    for (int64_t mark = 0; mark < mark_count(); mark++) {
        row_sums[mark_position(mark) % SIDE] += mark_value(mark);
        col_sums[mark_position(mark) / SIDE] += mark_value(mark);
    }
    berth_matrix *a = wrap_marked(where, SIDE, SIDE);
    expect_and_destroy(reduce_in(where, BERTH_SUM, BERTH_EACH_ROW, a), row_sums);
    expect_and_destroy(reduce_in(where, BERTH_SUM, BERTH_EACH_COL, a), col_sums);
    expect_product(where, a, 1);
    expect_product(where, a, 3);
    destroy_matrices(a);
    free(col_sums);
    free(row_sums);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vector_longer_than_an_int_is_summed_and_multiplied),
        cmocka_unit_test(a_square_of_more_elements_than_an_int_is_summed_and_multiplied),
    };
    if (sysconf(_SC_AVPHYS_PAGES) < NEEDED_BYTES / sysconf(_SC_PAGESIZE)) {
        print_message("skipped: this needs %d GiB of free memory\n", (int)(NEEDED_BYTES >> 30));
        return EXIT_SKIPPED;
    }
    int status = run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
    free(marked);
    return status;
}
