/* From an expression to the interpreter's instructions. */
#include <utility>

#include "backend/cuda/interpreter.cuh"

namespace {

bool is_square(const expression_step &step) { return step.map == MAP_MUL && step.a == step.b; }

/* Its sources are still values. `last` is that of the step before. */
instruction arrange(const expression_step &step, int last) {
    instruction made = {step.a, step.map, step.b, false, NOWHERE, NOWHERE, step.scalar};
    if (is_square(step)) made.map = SQUARE;
    if (step.a != last && (step.b == last || step.a == SCALAR_VALUE)) {
        std::swap(made.first, made.operand);
        made.is_reversed = true;
    }
    return made;
}

bool has_operand(const expression_step &step) {
    return map_input_count(map_kind(step.map)) == 2 && !is_square(step) && !map_generates(step.map);
}

} // namespace

void translate(const expression &formula, program *out) {
    int last_fetch[SCALAR_VALUE + 1] = {};
    auto value_before = [](int index) { return index ? FIRST_STEP_VALUE + index - 1 : -1; };
    for (int i = 0; i < formula.step_count; i++) {
        const instruction &made = out->steps[i] = arrange(formula.steps[i], value_before(i));
        if (made.first != value_before(i)) last_fetch[made.first] = i;
        if (has_operand(formula.steps[i])) last_fetch[made.operand] = i;
    }

    int busy_until[MAX_LIVE_STEPS] = {}, generators = 0;
    auto source = [&](int value) -> uint8_t {
        if (value == SCALAR_VALUE) return FROM_SCALAR;
        return value < FIRST_STEP_VALUE ? value : out->steps[value - FIRST_STEP_VALUE].slot;
    };
    for (int i = 0; i < formula.step_count; i++) {
        const expression_step &step = formula.steps[i];
        instruction &made = out->steps[i];
        made.first = made.first == value_before(i) ? uint8_t(NOWHERE) : source(made.first);
        made.operand = has_operand(step) ? source(made.operand) : uint8_t(NOWHERE);
        if (map_generates(step.map)) {
            out->generators[generators] = formula.generators[generators];
            made.operand = generators++;
        }
        if (step.store != NO_STORE) made.store = formula.input_count + step.store;
        if (int reader = last_fetch[FIRST_STEP_VALUE + i]) {
            int slot = 0;
            while (busy_until[slot] > i) slot++;
            busy_until[slot] = reader;
            made.slot = FIRST_SLOT + slot;
        }
    }
    out->length = formula.step_count;
}
