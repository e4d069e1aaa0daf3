/* A DLPack export belongs to no thread: any may end it, so a wait for it is no deadlock. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>

#include "runtime/harness/harness.h"

typedef struct exporter {
    berth_matrix *matrix;
    berth_flags place;
    int additions;
    _Atomic(DLManagedTensor *) tensor;
} exporter;

static berth_status export_only(void *argument) {
    exporter *self = argument;
    DLManagedTensor *tensor = NULL;
    berth_status status =
        berth_dlpack_export(self->matrix, BERTH_READ, self->place, NULL, NULL, &tensor);
    self->tensor = tensor;
    return status;
}

static berth_status add_ones(const exporter *self) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < self->additions && status == BERTH_OK; i++)
        status = berth_binary_scalar(self->matrix, self->matrix, BERTH_ADD, 1, BERTH_AUTO);
    return status;
}

static berth_status export_then_wait(void *argument) {
    exporter *self = argument;
    berth_status status = export_only(self);
    if (status == BERTH_OK) status = add_ones(self);
    return status == BERTH_OK ? berth_matrix_wait(self->matrix, -1) : status;
}

static void the_exporter_waits_for_another_thread_to_end_the_export(void **state) {
    (void)state;
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_FORCE_GPU};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        berth_runtime *runtime = make_runtime(NULL);
        exporter first = {constant_matrix(runtime, 4, 4, 1), places[i], .additions = 1};
        aside other;
        aside_start(&other, export_then_wait, &first);
        do assert_true(aside_blocks(&other));
        while (!first.tensor);
        assert_true(aside_blocks(&other));
        DLManagedTensor *tensor = first.tensor;
        tensor->deleter(tensor);
        assert_ok(aside_finish(&other));
        assert_true(holds_constant(first.matrix, 2));
        tear_down(runtime, first.matrix);
    }
}

static void whoever_is_handed_an_export_may_submit_past_the_limit_behind_it(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MAX_PENDING=4");
    exporter ended = {constant_matrix(runtime, 4, 4, 1), BERTH_FORCE_CPU, .additions = 10};
    assert_ok(call_aside(export_only, &ended));
    assert_ok(add_ones(&ended));
    assert_error(berth_matrix_wait(ended.matrix, 10), BERTH_ERR_TIMEOUT, "");
    DLManagedTensor *tensor = ended.tensor;
    tensor->deleter(tensor);
    assert_true(holds_constant(ended.matrix, 11));
    tear_down(runtime, ended.matrix);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exporter_waits_for_another_thread_to_end_the_export),
        cmocka_unit_test(whoever_is_handed_an_export_may_submit_past_the_limit_behind_it),
    };
    return run_on_backend(tests);
}
