/* Writing a sweep's source. It holds only numbers that berth has chosen, and no text of a user's.
 */
#include <algorithm>

#include "backend/cuda/source.cuh"

namespace {

/* With more inputs and stores in registers than this, half as many threads serve better. */
constexpr int MOST_RESIDENT_BATCHES = 2;

std::string number(int value) { return std::to_string(value); }

bool is_still(const sweep_kind &kind, int input) { return kind.still_inputs >> input & 1; }

/* As an operand of `apply`, from element k on. */
std::string value_text(const sweep_kind &kind, int value, int step) {
    if (value == SCALAR_VALUE) return "scalar" + number(step);
    return "value" + number(value) +
           (value < FIRST_STEP_VALUE && is_still(kind, value) ? "" : ".at + k");
}

/* Every load comes first, so that all are in flight together. */
std::string loads_text(const sweep_kind &kind) {
    std::string text;
    for (int i = 0; i < kind.input_count; i++) {
        std::string value = "value" + number(i), block = "job.code.blocks[" + number(i) + "]";
        text += is_still(kind, i)
                    ? "T " + value + " = *first_element<T>(" + block + ", at);\n"
                    : "batch<T> " + value + "; load(" + value + ", " + block + ", at);\n";
    }
    return text;
}

std::string evaluation_text(const sweep_kind &kind) {
    std::string before, each, after, result;
    for (int i = 0, generators = 0; i < kind.step_count; i++) {
        const auto &step = kind.steps[i];
        std::string scalar = "scalar" + number(i);
        result = "value" + number(FIRST_STEP_VALUE + i);
        before += "T " + scalar + " = T(job.code.steps[" + number(i) + "].scalar);\n";
        before += "batch<T> " + result + ";\n";
        if (map_generates(step.map)) {
            before += "generate<" + number(step.map) + ">(" + result + ", job.code.generators[" +
                      number(generators++) + "], at);\n";
        } else {
            each += "apply<" + number(step.map) + ", HALF>(" + result + ".at + k, " +
                    value_text(kind, step.a, i) + ", " + value_text(kind, step.b, i) + ", " +
                    scalar + ");\n";
        }
        if (step.store == NO_STORE) continue;
        after += "store(job.code.blocks[" + number(kind.input_count + step.store) + "], at, " +
                 result + ");\n";
    }
    return before +
           "constexpr int HALF = BATCH_LENGTH<T> / 2;\n#pragma unroll\nfor (int k = 0; k < "
           "BATCH_LENGTH<T>; k += HALF) {\n" +
           each + "}\n" + after + "results = " + result + ";\n";
}

/* As many as leave each the registers for its batches, and for its functions in float64. */
int resident_threads(const sweep_kind &kind) {
    int loaded = kind.input_count - __builtin_popcount(kind.still_inputs), stored = 0;
    bool is_heavy = false;
    for (int i = 0; i < kind.step_count; i++) {
        int map = kind.steps[i].map;
        stored += kind.steps[i].store != NO_STORE;
        is_heavy |= map == MAP_SQRT || map == MAP_DIV || map == MAP_POW || map == MAP_NORMAL ||
                    map_is_function(map);
    }
    if (loaded > MOST_RESIDENT_BATCHES || stored > MOST_RESIDENT_BATCHES) return WIDE_THREADS;
    return is_heavy && kind.dtype != BERTH_F32 && kind.step_count > 1 ? HEAVY_THREADS
                                                                      : LIGHT_THREADS;
}

} // namespace

sweep_kind kind_of(const expression &formula, berth_dtype dtype, const sweep_job &job) {
    sweep_kind kind = {};
    kind.dtype = dtype;
    kind.reducer = job.reducer;
    kind.results = job.results;
    kind.input_count = formula.input_count;
    kind.step_count = formula.step_count;
    for (int i = 0; i < formula.input_count; i++) {
        kind.still_inputs |= (job.code.blocks[i].walk_step == 0) << i;
    }
    for (int i = 0; i < formula.step_count; i++) {
        const expression_step &step = formula.steps[i];
        kind.steps[i] = {step.map, step.a, step.b, step.store};
    }
    return kind;
}

std::string source_of(const sweep_kind &kind) {
    return std::string("#include \"backend/cuda/sweep.cuh\"\nusing T = ") +
           (kind.dtype == BERTH_F64   ? "double"
            : kind.dtype == BERTH_F32 ? "float"
                                      : "int64_t") +
           ";\nextern \"C\" __global__ void __launch_bounds__(" + number(resident_threads(kind)) +
           ", 1)\n" COMPILED_KERNEL
           "(const __grid_constant__ sweep_job job) {\n"
           "sweep<T>(job, reducer_kind(" +
           number(kind.reducer) + "), results_axis(" + number(kind.results) +
           "), [&](const cursor &at, batch<T> &results) {\n" + loads_text(kind) +
           evaluation_text(kind) + "});\n}\n";
}

bool differs_by_release(const sweep_kind &kind) {
    return std::any_of(kind.steps, kind.steps + kind.step_count, [](const auto &step) {
        return step.map == MAP_POW || step.map == MAP_NORMAL ||
               (step.map >= MAP_LOG1P && step.map <= MAP_LGAMMA);
    });
}
