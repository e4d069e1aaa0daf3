/* A program as text, for whoever has to find out why it went wrong. */
#include "fuse/program/program.h"

static void print_buffer(const buffer *self, int index) {
    print_error("  m%d: %s %s %lldx%lld%s%s", index, self->dtype == BERTH_F64 ? "f64" : "f32",
                self->layout == BERTH_COL_MAJOR ? "column-major" : "row-major",
                (long long)self->rows, (long long)self->cols, self->is_input ? ", input" : "",
                self->is_kept ? ", kept" : "");
    if (self->is_wrapped) print_error(", wrapped with padding %d", (int)self->padding);
    print_error("\n");
}

static void print_part(const program *self, part of) {
    const buffer *whole = &self->buffers[of.buffer];
    part stored = of;
    if (of.is_transposed) stored = (part){.rows = of.cols, .cols = of.rows};
    print_error(" m%d", of.buffer);
    if (stored.rows != whole->rows || stored.cols != whole->cols)
        print_error("[%lld+%lld,%lld+%lld]", (long long)of.row, (long long)stored.rows,
                    (long long)of.col, (long long)stored.cols);
    if (of.is_transposed) print_error("'");
}

void print_program(const program *self) {
    static const char *const names[] = {
        "fill",       "unary",       "binary",    "binary_scalar", "scalar_binary",
        "add_scaled", "add_product", "transpose", "reduce",        "matmul",
        "where",      "sequence",    "random"};
    print_error("the program of seed %llu:\n", (unsigned long long)self->recipe.seed);
    for (int i = 0; i < self->buffer_count; i++) print_buffer(&self->buffers[i], i);
    for (int i = 0; i < self->call_count; i++) {
        const call *each = &self->calls[i];
        print_error("  %d: %s", i, names[each->kind]);
        for (int n = 0; n < each->operand_count; n++) print_part(self, each->operands[n]);
        print_error("; function %d, axis %d, scalar %g, beta %g, step %g, first %llu\n",
                    each->function, (int)each->axis, each->scalar, each->beta, each->step,
                    (unsigned long long)each->first);
    }
}
