/* Sorts what a random program sees into right, clearly failed and wrong. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "sched/workload/program.h"

void report_wrong(program *self, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "seed %" PRIu64 ", thread %d, step %d (%s): %s\n", self->shared->work.seed,
            self->index, self->step, self->step_name, text);
    self->outcome.wrong++;
}

/* From the level `excused` on, a clear error is no wrong result. */
static bool judge(program *self, berth_status status, fault_level excused) {
    if (status == BERTH_OK) return true;
    bool from_a_fault = status == BERTH_ERR_DEVICE || status == BERTH_ERR_NO_MEMORY ||
                        status == BERTH_ERR_NO_DEVICE;
    if (self->shared->work.faults >= excused && from_a_fault && berth_last_error()[0])
        self->outcome.failed++;
    else
        report_wrong(self, "%s: %s", berth_status_name(status), berth_last_error());
    return false;
}

bool succeeded(program *self, berth_status status) { return judge(self, status, ANY_FAULTS); }

bool lease_call_succeeded(program *self, berth_status status) {
    return judge(self, status, SURVIVABLE_FAULTS);
}

void compare_block(program *self, const window *expected, const berth_block *actual) {
    for (int64_t row = 0; row < actual->rows; row++) {
        for (int64_t col = 0; col < actual->cols; col++) {
            double want = *model_cell(expected, row, col), got = block_get(actual, row, col);
            if (got == want) continue;
            report_wrong(self, "element (%d, %d) of %dx%d is %.17g and should be %.17g", (int)row,
                         (int)col, (int)actual->rows, (int)actual->cols, got, want);
            return;
        }
    }
    self->outcome.right++;
}
