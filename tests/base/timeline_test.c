/* Perfetto drops a span that overlaps another of its row without lying inside it. */
#include "base/timeline.h"

#include <limits.h>

#include "base/clock.h"
#include "runtime/harness/harness.h"

enum { MAX_SPANS = 1024 };

/* In microseconds, as a viewer reads them. */
typedef struct read_span {
    double process, row, start, end;
} read_span;

static char *folder, path[PATH_MAX];
static read_span spans[MAX_SPANS];

static double number_after(const char *line, const char *key) {
    const char *found = strstr(line, key);
    assert_non_null(found);
    return strtod(found + strlen(key), NULL);
}

static int read_spans(void) {
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, file);) {
        if (!strstr(line, "\"ph\":\"X\"")) continue;
        assert_true(count < MAX_SPANS);
        double start = number_after(line, "\"ts\":");
        spans[count++] = (read_span){number_after(line, "\"pid\":"), number_after(line, "\"tid\":"),
                                     start, start + number_after(line, "\"dur\":")};
    }
    fclose(file);
    return count;
}

/* Returns how many rows there are. */
static int assert_rows_are_sound(int count) {
    int rows = 0;
    for (const read_span *a = spans; a < spans + count; a++) {
        bool first = true;
        for (const read_span *b = spans; b < spans + count; b++) {
            if (a->process != b->process || a->row != b->row) continue;
            first &= a <= b;
            assert_false(a->start < b->start && b->start < a->end && a->end < b->end);
        }
        rows += first;
    }
    return rows;
}

/* Adds spans that start a step apart, and gives the number of rows that they take. */
static int rows_for(int row, int64_t step_ns, int64_t duration_ns) {
    enum { COUNT = 200 };
    timeline *trace;
    assert_ok(timeline_open(path, &trace));
    int64_t now_ns = clock_ns();
    for (int i = 0; i < COUNT; i++)
        timeline_add(trace,
                     &(span){"work", 0, row, now_ns + i * step_ns, .duration_ns = duration_ns});
    assert_ok(timeline_finish(trace));
    timeline_free(trace);
    assert_int_equal(read_spans(), COUNT);
    return assert_rows_are_sound(COUNT);
}

static void overlapping_spans_take_as_many_rows_as_run_at_once(void **state) {
    (void)state;
    for (int row = 0; row <= ROW_FROM_PEER; row++) assert_int_equal(rows_for(row, 1000, 2500), 3);
    assert_int_equal(rows_for(ROW_TO_HOST, 10, 1000000), 200);
}

static void spans_that_touch_share_a_row_and_rounding_does_not_make_them_overlap(void **state) {
    (void)state;
    assert_int_equal(rows_for(0, 1237, 1237), 1);
}

static void a_busy_runtime_leaves_sound_rows(void **state) {
    (void)state;
    enum { COUNT = 24, SIDE = 400 };
    berth_runtime *runtime = make_runtime("TRACE=%s %s", path, two_contexts_setting());
    const berth_flags places[] = {BERTH_ON(0), BERTH_ON(1), BERTH_FORCE_CPU};
    berth_matrix *m[COUNT];
    for (int i = 0; i < COUNT; i++) m[i] = constant_matrix(runtime, SIDE, SIDE, i);
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < COUNT; i++)
            assert_ok(berth_binary_scalar(m[i], m[i], BERTH_ADD, 1, places[round]));
    for (int i = 0; i < COUNT; i++) assert_true(holds_constant(m[i], i + 3));
    destroy_matrix_list(m, COUNT);
    assert_ok(berth_runtime_destroy(runtime));
    int count = read_spans();
    assert_true(count >= 6 * COUNT); /* each operation, and a copy before it */
    assert_rows_are_sound(count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_spans_take_as_many_rows_as_run_at_once),
        cmocka_unit_test(spans_that_touch_share_a_row_and_rounding_does_not_make_them_overlap),
        cmocka_unit_test(a_busy_runtime_leaves_sound_rows),
    };
    folder = make_folder();
    snprintf(path, sizeof path, "%s/trace.json", folder);
    int result = run_on_backend(tests);
    remove_folder(folder);
    return result;
}
