/* What sim adds to the CPU's kernels: it runs them late, and checks their pointers. */
#include <stdatomic.h>
#include <string.h>

#include "backend/sim/sim.h"
#include "base/clock.h"
#include "cpu_fixture.h"

enum { ROWS = 4, BLOCKS = 5, POLL_NS = 10000 };

static const berth_config config = {.sim_devices = {1, {MIB}}};
static backend *sim;
static device *gpu;
static device_stream *stream;
static device_lane *lane;
static void *memory;
static atomic_bool is_held;

static int open_sim(void **unused) {
    (void)unused;
    return sim_backend_open(&config, &sim) || sim->table->open(sim, 0, &gpu) ||
           sim->table->stream_create(gpu, &stream) || sim->table->lane_create(gpu, stream, &lane) ||
           sim->table->allocate(gpu, sizeof(double[BLOCKS][ROWS]), &memory);
}

static int close_sim(void **unused) {
    (void)unused;
    sim->table->lane_destroy(lane);
    sim->table->stream_destroy(gpu, stream);
    sim->table->release(gpu, memory);
    sim->table->close(gpu);
    sim->table->destroy(sim);
    return 0;
}

static void wait_while_held(void *unused) {
    (void)unused;
    while (is_held) sleep_ns(POLL_NS);
}

static block device_column(int64_t index, int64_t rows) {
    return block_packed((double *)memory + index * ROWS, BERTH_F64, rows, 1);
}

typedef struct arguments {
    expression formula;
    block inputs[2], store;
    kernel_call call;
} arguments;

/* Stores x + y, and gives its sum. In a chain, x is the product of a column and a single 1. */
static void prepare(arguments *given, kernel_kind kind) {
    *given =
        (arguments){{2, 1, 1, .steps = {{MAP_ADD, 0, 1, 0, 0}}},
                    {device_column(0, ROWS), device_column(1, ROWS)},
                    device_column(2, ROWS),
                    {kind, device_column(3, 1), .alpha = 1, .formula = &given->formula,
                     .inputs = given->inputs, .stores = &given->store, .rows = ROWS, .cols = 1}};
    fill(given->inputs[0], 1);
    fill(given->inputs[1], 2);
    fill(given->store, 0);
    fill(given->call.out, 0);
    if (kind == KERNEL_EXPRESSION) {
        given->call.reduction = BERTH_SUM;
        given->call.axis = BERTH_ALL;
        return;
    }
    given->call.a = given->inputs[0];
    given->call.b = device_column(0, 1);
    given->inputs[0] = (block){0};
}

static void a_formula_and_its_blocks_need_not_outlast_the_launch(void **unused) {
    (void)unused;
    for (int chains = 0; chains < 2; chains++) {
        arguments given;
        prepare(&given, chains ? KERNEL_PRODUCT_CHAIN : KERNEL_EXPRESSION);
        is_held = true;
        sim->table->lane_simulate(lane, wait_while_held, NULL, 0);
        berth_status status = sim->table->kernels.launch(lane, &given.call);
        memset(&given, 0xff, sizeof given);
        is_held = false;
        assert_int_equal(status, BERTH_OK);
        assert_int_equal(sim->table->stream_finish(gpu, stream), BERTH_OK);
        assert_near(get(device_column(2, ROWS), ROWS - 1, 0), 3, 0);
        assert_near(get(device_column(3, 1), 0, 0), 3 * ROWS, 0);
    }
}

static void a_pointer_that_is_not_within_device_memory_is_refused(void **unused) {
    (void)unused;
    double host[ROWS];
    void *wrong[] = {host, (double *)memory + (int64_t)BLOCKS * ROWS - 1, NULL};
    for (int v = 0; v < 6 * COUNT_OF(wrong); v++) {
        arguments given;
        prepare(&given, v & 1 ? KERNEL_PRODUCT_CHAIN : KERNEL_EXPRESSION);
        given.call.fold = (reduce_fold){device_column(4, 1).data, 1, .more = true};
        void *pointer = wrong[v / 6];
        if (v / 2 % 3 == 0) given.inputs[1].data = pointer;
        if (v / 2 % 3 == 1) given.store.data = pointer;
        if (v / 2 % 3 == 2) given.call.fold.state = pointer;
        assert_int_equal(sim->table->kernels.launch(lane, &given.call), BERTH_ERR_DEVICE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_formula_and_its_blocks_need_not_outlast_the_launch),
        cmocka_unit_test(a_pointer_that_is_not_within_device_memory_is_refused),
    };
    return cmocka_run_group_tests(tests, open_sim, close_sim);
}
