/* A result is never held back by a call that it is fused with. The program may be waiting for that
 * result before it gives up whatever the other call waits for. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>

#include "fuse/fixture.h"

enum { SIDE = 100, PATIENCE_MS = 10000 }; /* too large for the short cut */

static berth_runtime *runtime;

/* How the matrix `late` is kept from its readers. */
typedef enum obstacle { ACQUIRE, EXPORT, LEASED_MATRIX, FUNCTION, WHOLE_GPU } obstacle;

typedef struct scene {
    obstacle kind;
    berth_matrix *early, *late;
    berth_lease *lease;
    DLManagedTensor *tensor;
    blocker function;
} scene;

static void raise_obstacle(scene *self) {
    berth_pool *pool = berth_runtime_pool(runtime);
    if (self->kind == ACQUIRE)
        assert_ok(berth_matrix_acquire(self->late, BERTH_READ_WRITE, &(void *){0}, NULL));
    if (self->kind == EXPORT)
        assert_ok(berth_dlpack_export(self->late, BERTH_READ_WRITE, BERTH_FORCE_CPU, NULL, NULL,
                                      &self->tensor));
    if (self->kind == FUNCTION)
        block_matrix(&self->function, runtime, self->late, BERTH_READ_WRITE);
    if (self->kind == LEASED_MATRIX) {
        self->lease = take_lease(pool, MIB, BERTH_AUTO);
        assert_ok(
            berth_lease_matrix(self->lease, self->late, BERTH_READ_WRITE, &(void *){0}, NULL));
    }
    if (self->kind == WHOLE_GPU) {
        self->lease = take_lease(pool, 0, BERTH_EXCLUSIVE);
        assert_ok(berth_fill(self->late, 10, BERTH_FORCE_GPU));
    }
}

static void lower_obstacle(scene *self) {
    if (self->kind == ACQUIRE) assert_ok(berth_matrix_release(self->late));
    if (self->kind == EXPORT) self->tensor->deleter(self->tensor);
    if (self->kind == FUNCTION) blocker_open(&self->function);
    if (self->lease) assert_ok(berth_lease_release(self->lease));
}

static berth_matrix *sum_of(berth_matrix *a, berth_matrix *b) {
    berth_matrix *out = blank_matrix(runtime, SIDE, SIDE);
    assert_ok(berth_binary(out, a, BERTH_ADD, b, BERTH_AUTO));
    return out;
}

/* Each makes `unhindered`, which is 4 and does not follow from `late`, and `hindered`, which is 14.
 */
typedef struct pair {
    berth_matrix *unhindered, *hindered;
} pair;

static pair join_directly(const scene *self) {
    berth_matrix *own =
        consumed(runtime, computed(runtime, self->early, BERTH_ADD, 1), BERTH_MUL, 2);
    return (pair){own, sum_of(own, self->late)};
}

static pair join_indirectly(const scene *self) {
    berth_matrix *turned = blank_matrix(runtime, SIDE, SIDE);
    assert_ok(berth_gram(turned, self->late, BERTH_TRANS, BERTH_AUTO));
    berth_matrix *own = computed(runtime, self->early, BERTH_ADD, 3);
    berth_matrix *other = consumed(runtime, turned, BERTH_DIV, 10 * SIDE);
    pair made = {own, sum_of(own, other)};
    destroy_matrices(other);
    return made;
}

static pair join_by_overwriting(const scene *self) {
    berth_matrix *own = computed(runtime, self->early, BERTH_ADD, 3), *same;
    assert_ok(berth_binary_scalar(self->late, own, BERTH_ADD, 10, BERTH_AUTO));
    assert_ok(berth_matrix_view(self->late, 0, 0, SIDE, SIDE, &same));
    return (pair){own, same};
}

/* Two readers of one result do not wait for each other. */
static pair join_after_sharing_an_input(const scene *self) {
    berth_matrix *shared = computed(runtime, self->early, BERTH_ADD, 1);
    berth_matrix *other = sum_of(shared, self->late);
    berth_matrix *own = computed(runtime, shared, BERTH_MUL, 2), *both = sum_of(own, other);
    destroy_matrices(shared, other);
    return (pair){own, consumed(runtime, both, BERTH_SUB, 2)};
}

static void check_obstacle(obstacle kind) {
    pair (*const joins[])(const scene *) = {join_directly, join_indirectly, join_by_overwriting,
                                            join_after_sharing_an_input};
    runtime = make_runtime("MAX_GPUS=1");
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        gathering batch = {.runtime = runtime};
        for (bool was_one = false; !was_one;) {
            scene own = {kind, constant_matrix(runtime, SIDE, SIDE, 1),
                         .late = constant_matrix(runtime, SIDE, SIDE, 10)};
            begin_batch(&batch);
            raise_obstacle(&own);
            restart_batch(&batch);
            pair made = joins[i](&own);
            was_one = end_batch(&batch);
            berth_status status = berth_matrix_wait(made.unhindered, PATIENCE_MS);
            lower_obstacle(&own);
            if (status != BERTH_OK) fail_msg("join %zu: %s", i, berth_status_name(status));
            assert_true(holds_constant(made.unhindered, 4) && holds_constant(made.hindered, 14));
            destroy_matrices(own.early, own.late, made.unhindered, made.hindered);
        }
    }
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_call_that_waits_for_an_acquire_holds_back_no_other(void **state) {
    (void)state;
    check_obstacle(ACQUIRE);
}

static void a_call_that_waits_for_an_export_holds_back_no_other(void **state) {
    (void)state;
    check_obstacle(EXPORT);
}

static void a_call_that_waits_for_a_leased_matrix_holds_back_no_other(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    check_obstacle(LEASED_MATRIX);
}

static void a_call_that_waits_for_a_leased_gpu_holds_back_no_other(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    check_obstacle(WHOLE_GPU);
}

static void a_call_that_waits_for_a_function_holds_back_no_other(void **state) {
    (void)state;
    check_obstacle(FUNCTION);
}

/* `distance` calls come between the two functions. */
static void wait_between_two_functions(int distance) {
    gathering batch = {.runtime = runtime};
    for (bool was_one = false; !was_one;) {
        berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
        berth_matrix *b = constant_matrix(runtime, SIDE, SIDE, 10);
        berth_matrix *other = blank_matrix(runtime, SIDE, SIDE);
        blocker first, second;
        begin_batch(&batch);
        block_matrix(&first, runtime, a, BERTH_READ_WRITE);
        for (int i = 0; i < distance; i++) assert_ok(berth_fill(other, i, BERTH_FORCE_CPU));
        block_matrix(&second, runtime, b, BERTH_READ_WRITE);
        restart_batch(&batch);
        berth_matrix *own = computed(runtime, a, BERTH_ADD, 3), *both = sum_of(own, b);
        read_counter(runtime, "ops_cpu");
        blocker_open(&first);
        was_one = end_batch(&batch);
        berth_status status = berth_matrix_wait(own, PATIENCE_MS);
        blocker_open(&second);
        if (status != BERTH_OK) fail_msg("at a distance of %d: %s", distance, berth_last_error());
        assert_true(holds_constant(both, 14));
        destroy_matrices(a, b, other, own, both);
    }
}

static void a_call_that_waits_for_two_functions_holds_back_none_that_waits_for_one(void **state) {
    (void)state;
    runtime = make_runtime("BACKEND=none");
    for (int distance = 0; distance < 70; distance++) wait_between_two_functions(distance);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_waits_for_an_acquire_holds_back_no_other),
        cmocka_unit_test(a_call_that_waits_for_an_export_holds_back_no_other),
        cmocka_unit_test(a_call_that_waits_for_a_leased_matrix_holds_back_no_other),
        cmocka_unit_test(a_call_that_waits_for_a_leased_gpu_holds_back_no_other),
        cmocka_unit_test(a_call_that_waits_for_a_function_holds_back_no_other),
        cmocka_unit_test(a_call_that_waits_for_two_functions_holds_back_none_that_waits_for_one),
    };
    return run_on_backend(tests);
}
