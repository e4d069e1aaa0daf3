/* Regions, against a bitmap. */
#include "storage/region.h"

#include "support/support.h"

enum { SIDE = 24, ROUNDS = 200, STEPS = 120 };

typedef struct mirrored {
    region set;
    bool cells[SIDE][SIDE];
} mirrored;

static bool has_cell(rect part, int64_t row, int64_t col) {
    return row >= part.row && row < part.row + part.rows && col >= part.col &&
           col < part.col + part.cols;
}

/* Some are empty. */
static rect draw_rect(generator *random, int64_t longest) {
    int64_t rows = random_below(random, longest + 1), cols = random_below(random, longest + 1);
    int64_t row = random_below(random, SIDE - rows + 1);
    return (rect){row, random_below(random, SIDE - cols + 1), rows, cols};
}

static void paint(mirrored *self, rect part, bool is_in) {
    assert_true(is_in ? region_add(&self->set, part) : region_remove(&self->set, part));
    for (int64_t row = part.row; row < part.row + part.rows; row++)
        for (int64_t col = part.col; col < part.col + part.cols; col++)
            self->cells[row][col] = is_in;
}

static int64_t cells_in(const mirrored *self, rect part) {
    int64_t count = 0;
    for (int64_t row = part.row; row < part.row + part.rows; row++)
        for (int64_t col = part.col; col < part.col + part.cols; col++)
            count += self->cells[row][col];
    return count;
}

static void check_each_cell_is_in_one_rect(const mirrored *self) {
    int covers[SIDE][SIDE] = {0};
    FOR_EACH_RECT(each, &self->set) {
        assert_true(each->rows > 0 && each->cols > 0);
        assert_true(rect_contains((rect){0, 0, SIDE, SIDE}, *each));
        for (int64_t row = each->row; row < each->row + each->rows; row++)
            for (int64_t col = each->col; col < each->col + each->cols; col++) covers[row][col]++;
    }
    for (int i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(covers[i / SIDE][i % SIDE], self->cells[i / SIDE][i % SIDE]);
}

static void check_questions(const mirrored *self, rect part) {
    int64_t count = cells_in(self, part);
    rect common;
    assert_int_equal(region_area_in(&self->set, part), count);
    assert_int_equal(region_covers(&self->set, part), count == rect_area(part));
    assert_int_equal(region_meets(&self->set, part, &common), count > 0);
    if (!count) return;
    assert_true(rect_area(common) > 0 && rect_contains(part, common));
    assert_int_equal(cells_in(self, common), rect_area(common));
}

static void any_series_of_changes_matches_a_bitmap(void **state) {
    (void)state;
    for (int seed = 0; seed < ROUNDS; seed++) {
        generator random = {(uint64_t)seed};
        mirrored own = {0}, other = {0};
        int64_t longest = 2 + seed % (SIDE - 1);
        for (int step = 0; step < STEPS; step++) {
            mirrored *changed = random_below(&random, 4) ? &own : &other;
            paint(changed, draw_rect(&random, longest), random_below(&random, 3));
            if (!random_below(&random, 16)) {
                assert_true(region_remove_all(&own.set, &other.set));
                for (int i = 0; i < SIDE * SIDE; i++)
                    own.cells[i / SIDE][i % SIDE] &= !other.cells[i / SIDE][i % SIDE];
            }
            check_each_cell_is_in_one_rect(&own);
            check_questions(&own, draw_rect(&random, longest));
        }
        region_clear(&own.set);
        region_clear(&other.set);
        assert_int_equal(own.set.count, 0);
    }
}

static void a_hole_that_is_filled_leaves_no_seam(void **state) {
    (void)state;
    generator random = {1};
    region all = region_of((rect){0, 0, SIDE, SIDE});
    for (int round = 0; round < ROUNDS; round++) {
        rect hole = draw_rect(&random, SIDE);
        assert_true(region_remove(&all, hole) && region_add(&all, hole));
        assert_int_equal(all.count, 1);
        assert_true(rects_equal(*region_rects(&all), (rect){0, 0, SIDE, SIDE}));
    }
    region_clear(&all);
}

static void bands_that_arrive_in_any_order_become_one_rect(void **state) {
    (void)state;
    for (int i = 0; i < 8; i++) {
        int stride = (int[]){1, 5, 7, SIDE - 1}[i / 2];
        region all = {0};
        for (int band = 0; band < SIDE; band++) {
            int at = band * stride % SIDE;
            assert_true(region_add(&all, i % 2 ? (rect){at, 0, 1, SIDE} : (rect){0, at, SIDE, 1}));
        }
        assert_int_equal(all.count, 1);
        region_clear(&all);
    }
}

static void two_rects_relate_as_their_cells_do(void **state) {
    (void)state;
    generator random = {2};
    for (int round = 0; round < 10 * ROUNDS; round++) {
        rect a = draw_rect(&random, SIDE), b = draw_rect(&random, SIDE / 2);
        rect common = rect_common(a, b), around = rect_around(a, b);
        int64_t shared = 0;
        for (int i = 0; i < SIDE * SIDE; i++) {
            bool in_a = has_cell(a, i / SIDE, i % SIDE), in_b = has_cell(b, i / SIDE, i % SIDE);
            shared += in_a && in_b;
            assert_int_equal(has_cell(common, i / SIDE, i % SIDE), in_a && in_b);
            assert_true(has_cell(around, i / SIDE, i % SIDE) || !(in_a || in_b));
        }
        assert_int_equal(rects_overlap(a, b), shared > 0);
        if (rect_area(b)) assert_int_equal(rect_contains(a, b), shared == rect_area(b));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_series_of_changes_matches_a_bitmap),
        cmocka_unit_test(a_hole_that_is_filled_leaves_no_seam),
        cmocka_unit_test(bands_that_arrive_in_any_order_become_one_rect),
        cmocka_unit_test(two_rects_relate_as_their_cells_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
