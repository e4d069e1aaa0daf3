/* Writing or reading a view moves about that view. */
#include "pieces/fixture.h"

enum { ROWS = 1000, COLS = 200, UPDATES = 50 };
#define ROOMY_BYTES (16 * MIB)

typedef struct part {
    int64_t row, col, rows, cols;
} part;

static uint64_t part_bytes(const known *x, part at) {
    return (uint64_t)(at.rows * at.cols) * element_bytes(x->kind.dtype);
}

static void add_to_part(const known *x, part at, double addend, berth_flags flags) {
    berth_matrix *view = view_of(x->matrix, at.row, at.col, at.rows, at.cols);
    assert_ok(berth_binary_scalar(view, view, BERTH_ADD, addend, flags));
    destroy_matrices(view);
    for (int64_t row = at.row; row < at.row + at.rows; row++)
        for (int64_t col = at.col; col < at.col + at.cols; col++) *known_at(x, row, col) += addend;
}

/* Acquires the part. It is compared if it is read, and gets the addend if it is written. */
static void access_part(const known *x, part at, berth_access access, double addend) {
    berth_matrix *view = view_of(x->matrix, at.row, at.col, at.rows, at.cols);
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(view, access, &data, &ld));
    for (int64_t row = 0; row < at.rows; row++) {
        for (int64_t col = 0; col < at.cols; col++) {
            double *value = known_at(x, at.row + row, at.col + col);
            int64_t offset = element_offset(x->kind.layout, ld, row, col);
            if (access != BERTH_WRITE)
                assert_close(load_element(data, x->kind.dtype, offset), *value, 0);
            if (access != BERTH_READ) store_element(data, x->kind.dtype, offset, *value += addend);
        }
    }
    assert_ok(berth_matrix_release(view));
    destroy_matrices(view);
}

static part whole_of(const known *x) { return (part){0, 0, x->rows, x->cols}; }

static void finish(const rig *on, const known *x) {
    assert_known(x);
    assert_int_equal(settled_counter(on->runtime, "fallbacks"), 0);
    known_free(x);
    close_rig(on);
}

typedef enum start { ON_HOST, ON_GPU, ON_BOTH, IN_BANDS, START_COUNT } start;

static known matrix_from(start where, form kind, rig *on) {
    uint64_t bytes = element_bytes(kind.dtype) * ROWS * COLS;
    *on = open_rig(2, where == IN_BANDS ? bytes / 4 * 3 : ROOMY_BYTES, NULL);
    known x = known_integers(on, kind, ROWS, COLS, 1);
    if (where == ON_BOTH) assert_ok(berth_matrix_prefetch(x.matrix, BERTH_ON(0)));
    if (where == ON_GPU) add_to_part(&x, whole_of(&x), 1, BERTH_ON(0));
    if (where == IN_BANDS) add_to_part(&x, whole_of(&x), 1, BERTH_FORCE_GPU);
    return x;
}

static void a_column_that_is_updated_in_turn_moves_about_itself(void **state) {
    (void)state;
    const part column = {0, 17, ROWS, 1};
    for (int i = 0; i < 2 * START_COUNT * FORM_COUNT; i++) {
        rig on;
        known x = matrix_from(i / FORM_COUNT % START_COUNT, form_at(i), &on);
        uint64_t before = moved_bytes(&on);
        for (int update = 0; update < UPDATES; update++) {
            if (update % 2 || i < START_COUNT * FORM_COUNT)
                add_to_part(&x, column, update, update % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU);
            else
                access_part(&x, column, BERTH_READ_WRITE, update);
        }
        assert_in_range(moved_bytes(&on) - before, 1, part_bytes(&x, column) * UPDATES * 10);
        finish(&on, &x);
    }
}

static const part PARTS[] = {
    {0, 3, ROWS, 1}, {ROWS / 2, 0, 1, COLS}, {300, 50, 200, 20}, {ROWS - 1, COLS - 1, 1, 1}};

static void reading_a_view_on_the_host_downloads_about_that_view_once(void **state) {
    (void)state;
    for (int i = 0; i < 2 * FORM_COUNT; i++) {
        rig on;
        known x = matrix_from(i < FORM_COUNT ? ON_GPU : IN_BANDS, form_at(i), &on);
        for (const part *each = PARTS; each < PARTS + COUNT_OF(PARTS); each++) {
            uint64_t before = moved_bytes(&on);
            access_part(&x, *each, BERTH_READ, 0);
            uint64_t after = moved_bytes(&on);
            assert_in_range(after - before, 0, 2 * part_bytes(&x, *each));
            access_part(&x, *each, BERTH_READ, 0);
            assert_int_equal(moved_bytes(&on), after);
        }
        assert_false(describe_matrix(x.matrix).on_host); /* that means a whole copy */
        finish(&on, &x);
    }
}

static void check_sum_of_part(const rig *on, const known *x, part at, berth_flags flags) {
    berth_matrix *view = view_of(x->matrix, at.row, at.col, at.rows, at.cols);
    known sum = known_zeros(on, x->kind, 1, 1);
    assert_ok(berth_reduce(sum.matrix, BERTH_SUM, BERTH_ALL, view, flags));
    for (int64_t row = at.row; row < at.row + at.rows; row++)
        for (int64_t col = at.col; col < at.col + at.cols; col++)
            *sum.values += *known_at(x, row, col);
    assert_known(&sum);
    known_free(&sum);
    destroy_matrices(view);
}

static void reading_a_view_on_a_gpu_brings_about_that_view(void **state) {
    (void)state;
    for (int i = 0; i < START_COUNT * FORM_COUNT; i++) {
        rig on;
        known x = matrix_from(i / FORM_COUNT, form_at(i), &on);
        for (const part *each = PARTS; each < PARTS + COUNT_OF(PARTS); each++) {
            uint64_t before = moved_bytes(&on);
            check_sum_of_part(&on, &x, *each, BERTH_ON(1));
            assert_in_range(moved_bytes(&on) - before, 1, 2 * part_bytes(&x, *each) + KIB);
        }
        finish(&on, &x);
    }
}

static void overwriting_a_view_on_the_host_moves_about_that_view_each_way(void **state) {
    (void)state;
    for (int i = 0; i < 2 * FORM_COUNT; i++) {
        rig on;
        known x = matrix_from(i < FORM_COUNT ? ON_GPU : IN_BANDS, form_at(i), &on);
        for (const part *each = PARTS; each < PARTS + COUNT_OF(PARTS); each++) {
            uint64_t before = moved_bytes(&on);
            access_part(&x, *each, BERTH_WRITE, 5);
            assert_in_range(moved_bytes(&on) - before, 0, part_bytes(&x, *each));
            before = moved_bytes(&on);
            check_sum_of_part(&on, &x, whole_of(&x),
                              i < FORM_COUNT ? BERTH_ON(0) : BERTH_FORCE_GPU);
            assert_in_range(moved_bytes(&on) - before, 1, 2 * part_bytes(&x, *each) + KIB);
        }
        finish(&on, &x);
    }
}

static void a_wrapped_buffer_gets_back_only_what_a_gpu_wrote(void **state) {
    (void)state;
    rig on = open_rig(1, ROOMY_BYTES, NULL);
    double *buffer = allocate_zeroed((int64_t)ROWS * COLS, sizeof *buffer);
    known x = {NULL, form_at(2), ROWS, COLS, allocate_zeroed((int64_t)ROWS * COLS, sizeof(double))};
    assert_ok(berth_matrix_wrap(on.runtime, BERTH_F64, BERTH_ROW_MAJOR, ROWS, COLS, buffer, COLS,
                                &x.matrix));
    uint64_t touched_bytes = 0;
    for (const part *each = PARTS; each < PARTS + COUNT_OF(PARTS); each++) {
        add_to_part(&x, *each, 1, BERTH_FORCE_GPU);
        touched_bytes += part_bytes(&x, *each);
    }
    destroy_matrices(x.matrix);
    assert_memory_equal(buffer, x.values, known_bytes(&x));
    assert_in_range(moved_bytes(&on), 1, 4 * touched_bytes);
    free(x.values);
    free(buffer);
    close_rig(&on);
}

/* They seldom touch, so what is current in each place falls into hundreds of fragments. */
static void thousands_of_scattered_views_stay_right(void **state) {
    (void)state;
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_ON(0), BERTH_ON(1), BERTH_FORCE_GPU};
    for (int i = 0; i < START_COUNT; i++) {
        rig on;
        known x = matrix_from(i, form_at(i), &on);
        generator random = {(uint64_t)i};
        for (int step = 1; step <= 2400; step++) {
            part at = {.rows = 1 + random_below(&random, 6), .cols = 1 + random_below(&random, 4)};
            at.row = random_below(&random, ROWS - at.rows + 1);
            at.col = random_below(&random, COLS - at.cols + 1);
            int64_t choice = random_below(&random, 10);
            if (choice < 7)
                add_to_part(&x, at, 1, places[choice % 4]);
            else
                access_part(&x, at, BERTH_READ + choice - 7, 2);
            if (step % 800 == 0) check_sum_of_part(&on, &x, whole_of(&x), places[step / 800]);
        }
        finish(&on, &x);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_that_is_updated_in_turn_moves_about_itself),
        cmocka_unit_test(reading_a_view_on_the_host_downloads_about_that_view_once),
        cmocka_unit_test(reading_a_view_on_a_gpu_brings_about_that_view),
        cmocka_unit_test(overwriting_a_view_on_the_host_moves_about_that_view_each_way),
        cmocka_unit_test(a_wrapped_buffer_gets_back_only_what_a_gpu_wrote),
        cmocka_unit_test(thousands_of_scattered_views_stay_right),
    };
    return run_on_backend(tests);
}
