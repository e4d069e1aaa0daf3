/* Finds an operation in the tables, and makes the matrices for a call of it. */
#include <string.h>

#include "cli/operations/tables.h"

const operation *operation_at(int index) {
    static const operation *const tables[] = {arithmetic_operations, data_operations,
                                              factor_operations};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const operation *each = tables[i]; each->name; each++)
            if (index-- == 0) return each;
    return NULL;
}

const operation *find_operation(const char *name) {
    const operation *each;
    for (int i = 0; (each = operation_at(i)); i++)
        if (strcmp(each->name, name) == 0) break;
    return each;
}

static berth_status create(berth_runtime *runtime, const request *work, holding holds, shape size,
                           berth_matrix **out) {
    return berth_matrix_create(runtime, holds == INDICES ? BERTH_I64 : work->dtype, BERTH_COL_MAJOR,
                               size.rows, size.cols, out);
}

berth_status request_create_inputs(berth_runtime *runtime, request *work) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < MAX_INPUTS && status == BERTH_OK; i++) {
        operand input = work->operation->inputs[i];
        if (input.shape_of) work->shapes[i] = input.shape_of(work);
        if (input.shape_of || (i < work->operation->shape_count && input.holds != SHAPE_ONLY))
            status = create(runtime, work, input.holds, work->shapes[i], &work->inputs[i]);
    }
    return status;
}

berth_status request_submit(berth_runtime *runtime, const request *work, berth_flags flags,
                            berth_matrix *results[MAX_OUTPUTS]) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        operand output = work->operation->outputs[i];
        results[i] = NULL;
        if (output.shape_of && status == BERTH_OK)
            status = create(runtime, work, output.holds, output.shape_of(work), &results[i]);
    }
    return status == BERTH_OK ? work->operation->submit(results, work, flags) : status;
}

berth_status request_explain(berth_runtime *runtime, const request *work,
                             berth_decision *decision) {
    request blank = *work;
    memset(blank.inputs, 0, sizeof blank.inputs);
    berth_matrix *results[MAX_OUTPUTS] = {0};
    berth_status status = request_create_inputs(runtime, &blank);
    if (status == BERTH_OK) status = request_submit(runtime, &blank, BERTH_EXPLAIN, results);
    *decision = (berth_decision){.size = sizeof *decision};
    if (status == BERTH_OK) status = berth_explained_decision(decision);
    results_clear(results);
    request_clear(&blank);
    return status;
}

static void destroy_all(berth_matrix **matrices, int count) {
    for (int i = 0; i < count; i++) {
        berth_matrix_destroy(matrices[i]);
        matrices[i] = NULL;
    }
}

void request_clear(request *work) { destroy_all(work->inputs, MAX_INPUTS); }

void results_clear(berth_matrix *results[MAX_OUTPUTS]) { destroy_all(results, MAX_OUTPUTS); }
