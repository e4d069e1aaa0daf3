#include "plan/described.h"

machine hardware;
cost_model model;
batch described;
planner scratch;
plan planned;

processor single_unit(uint64_t id, double launch_seconds, double flops, double bandwidth) {
    return (processor){.id = id,
                       .launch_seconds = launch_seconds,
                       .units = 1,
                       .unit_flops = {flops, flops},
                       .unit_bandwidth = bandwidth,
                       .bandwidth = bandwidth};
}

void set_link(double bandwidth) {
    for (int i = 0; i < 2; i++) hardware.gpus[i].link = single_unit(1, 10e-6, 1, bandwidth);
}

int describe_machine(void **state) {
    (void)state;
    model_clear(&model);
    hardware = (machine){.cpu = single_unit(0, 0.1e-6, 100e9, 20e9),
                         .started = true,
                         .contexts = place_bit(0),
                         .budget_bytes = 16 * GIB};
    for (int i = 0; i < 2; i++)
        hardware.gpus[i] = (gpu_description){.chip = single_unit(1, 5e-6, 10e12, 2e12),
                                             .card = i,
                                             .capacity_bytes = 16 * GIB,
                                             .state.room_bytes = 16 * GIB};
    set_link(5e9);
    begin_batch();
    return 0;
}

void add_second_card(void) { hardware.contexts |= place_bit(1); }

void begin_batch(void) {
    described.policy = POLICY_COST;
    described.may_experiment = false;
    described.counts_first_uses = true;
    described.task_count = described.value_count = 0;
}

int add_input(uint64_t bytes, place_set places) {
    return batch_add_value(
        &described, (plan_value){bytes, .is_input = true, .lives_on = true, .places = places});
}

int add_call(double flops, uint64_t result_bytes, int a, int b) {
    plan_task *added = &described.tasks[described.task_count++];
    *added =
        (plan_task){.work = {.family = "work", .dtype = BERTH_F64, .flops = flops, .launches = 1},
                    .estimate_bytes = result_bytes,
                    .allowed = HOST_BIT | ALL_CONTEXTS};
    int result = batch_add_value(&described, (plan_value){.bytes = result_bytes});
    batch_add_operand(&described, (plan_operand){NO_VALUE, result, .bytes = result_bytes});
    const int inputs[] = {a, b};
    for (int i = 0; i < 2 && inputs[i] != NO_VALUE; i++) {
        uint64_t bytes = described.values[inputs[i]].bytes;
        batch_add_operand(&described, (plan_operand){inputs[i], NO_VALUE, .bytes = bytes});
        added->estimate_bytes += bytes;
    }
    added->work.bytes = (double)added->estimate_bytes;
    return result;
}

void plan_described(void) { plan_batch(&scratch, &hardware, &model, &described, &planned); }
