/* From an expression to the interpreter's instructions. */
#include "backend/cuda/interpreter.cuh"

void translate(const expression &formula, program *out) {
    int last_reader[SCALAR_VALUE + 1] = {};
    for (int i = 0; i < formula.step_count; i++) {
        last_reader[formula.steps[i].a] = last_reader[formula.steps[i].b] = i;
    }
    int busy_until[MAX_LIVE_STEPS] = {};
    for (int i = 0; i < formula.step_count; i++) {
        auto source = [&](int value) -> uint8_t {
            if (value == SCALAR_VALUE) return FROM_SCALAR;
            if (value < FIRST_STEP_VALUE) return value;
            int maker = value - FIRST_STEP_VALUE;
            return maker == i - 1 ? uint8_t(FROM_LAST_STEP) : out->steps[maker].slot;
        };
        const expression_step &step = formula.steps[i];
        instruction &made = out->steps[i];
        made = {step.map, source(step.a), source(step.b), NOWHERE, NOWHERE, step.scalar};
        if (map_input_count(map_kind(step.map)) == 1) made.b = NOWHERE;
        if (step.store != NO_STORE) made.store = formula.input_count + step.store;
        if (int reader = last_reader[FIRST_STEP_VALUE + i]; reader > i + 1) {
            int slot = 0;
            while (busy_until[slot] > i) slot++;
            busy_until[slot] = reader;
            made.slot = FIRST_SLOT + slot;
        }
    }
    if (!formula.step_count) out->steps[0] = {MAP_COPY, 0, NOWHERE, NOWHERE, NOWHERE, 0};
    out->length = formula.step_count ? formula.step_count : 1;
}
