/* The operations' way to the scheduler. An input that overlaps an output is copied first. */
#include "ops/map.h"

berth_status submit_nothing(const char *call, window out, berth_flags flags) {
    task empty;
    const operation nothing = {.name = call};
    task_begin(&empty, &nothing, flags, 0, 0, 0);
    empty.store = out.data->storage.store;
    return submit_task(&empty, NULL);
}

static bool overlaps_an_output(const task *given, const operand *input) {
    if (input->access != BERTH_READ || !given->claims[input->claim].writes) return false;
    for (const operand *output = given->operands; output->access != BERTH_READ; output++)
        if (output->claim == input->claim &&
            rects_overlap(window_rect(output->window), window_rect(input->window)) &&
            !(given->operation->in_place && windows_equal(output->window, input->window)))
            return true;
    return false;
}

berth_status copy_aside(window *input, berth_flags flags, berth_matrix **copy) {
    const map_formula copying = {"copy aside", MAP_COPY, 1, .steps = {{.map = MAP_COPY}}};
    return map_aside(input, &copying, window_dtype(*input), flags, copy);
}

static berth_status submit_with_copies(const task *given, berth_solve_report *report) {
    berth_matrix *copies[BERTH_MAX_OPERANDS] = {0};
    task separate;
    task_copy(&separate, given);
    separate.operand_count = separate.claim_count = 0;
    berth_status status = submit_nothing(given->name, given->operands[0].window, given->flags);
    for (int i = 0; i < given->operand_count && status == BERTH_OK; i++) {
        operand used = given->operands[i];
        if (overlaps_an_output(given, &used))
            status = copy_aside(&used.window, given->flags, &copies[i]);
        task_add(&separate, used.window, used.access, used.row_axis, used.col_axis);
    }
    if (status == BERTH_OK) status = submit_task(&separate, report);
    for (int i = 0; i < given->operand_count; i++) berth_matrix_destroy(copies[i]);
    return status;
}

berth_status submit_operation(task *given, berth_solve_report *report) {
    for (int i = 1; i < given->operand_count && !(given->flags & BERTH_EXPLAIN); i++)
        if (overlaps_an_output(given, &given->operands[i]))
            return submit_with_copies(given, report);
    return submit_task(given, report);
}
