#include <deque>
#include <new>
#include <unordered_map>

#include "backend/cuda/compiled.cuh"
#include "backend/cuda/source.cuh"

namespace {

/* What the interpreter loses on an H100: for each step, and for each of its elements. */
constexpr double STEP_SECONDS = 0.2e-6, ELEMENT_SECONDS = 0.5e-12;

/* A compilation runs on a spare core. The program itself loses about this much to it, while the
 * driver loads the result. */
constexpr double WORTH_COMPILING_SECONDS = 3e-3;

constexpr size_t MOST_KINDS = 4096, MOST_COMPILED = 512;

struct sweep_record {
    double lost_seconds;
    bool is_chosen; /* to be compiled, once */
    CUmodule code;
    CUfunction kernel;
};

std::string key_of(const sweep_kind &kind) {
    return {reinterpret_cast<const char *>(&kind),
            offsetof(sweep_kind, steps) + kind.step_count * sizeof kind.steps[0]};
}

} // namespace

struct sweep_records {
    std::unordered_map<std::string, sweep_record> all;
    std::deque<sweep_kind> wanted;
    size_t chosen_count = 0;
    sweep_record *compiled; /* these two are the compiling thread's */
    std::string binary;
};

namespace {

void forget_unchosen(sweep_records *records) {
    for (auto each = records->all.begin(); each != records->all.end();) {
        each = each->second.is_chosen ? std::next(each) : records->all.erase(each);
    }
}

CUfunction note_use(device *gpu, const sweep_kind &kind, double elements) {
    std::lock_guard<std::mutex> held(gpu->sweeps_lock);
    if (!gpu->sweeps) gpu->sweeps = new sweep_records;
    sweep_records *records = gpu->sweeps;
    if (records->all.size() == MOST_KINDS) forget_unchosen(records);
    sweep_record &record = records->all[key_of(kind)];
    record.lost_seconds += kind.step_count * (STEP_SECONDS + ELEMENT_SECONDS * elements);
    if (!record.is_chosen && record.lost_seconds >= WORTH_COMPILING_SECONDS &&
        records->chosen_count < MOST_COMPILED) {
        records->wanted.push_back(kind);
        records->chosen_count++;
        record.is_chosen = true;
        gpu->wants_compiling = true;
    }
    return record.kernel;
}

berth_status compile_next(device *gpu) {
    std::unique_lock<std::mutex> held(gpu->sweeps_lock);
    sweep_kind kind = gpu->sweeps->wanted.front();
    gpu->sweeps->wanted.pop_front();
    gpu->wants_compiling = !gpu->sweeps->wanted.empty();
    gpu->sweeps->compiled = &gpu->sweeps->all.at(key_of(kind));
    held.unlock();
    return compile_source(source_of(kind), 10 * gpu->compute_major + gpu->compute_minor,
                          differs_by_release(kind), &gpu->sweeps->binary);
}

berth_status load_compiled(device *gpu) {
    sweep_record *record = gpu->sweeps->compiled;
    device_scope scope(gpu);
    TRY(scope.status());
    CUfunction kernel;
    TRY(check(gpu, "loading a compiled sweep",
              driver.load_module(&record->code, gpu->sweeps->binary.data())));
    TRY(check(gpu, "finding its kernel",
              driver.get_function(&kernel, record->code, COMPILED_KERNEL)));
    std::lock_guard<std::mutex> held(gpu->sweeps_lock);
    record->kernel = kernel;
    return BERTH_OK;
}

berth_status compile(device *gpu) {
    try {
        return compile_next(gpu);
    } catch (const std::bad_alloc &) {
        return fail(BERTH_ERR_NO_MEMORY, "out of host memory for a compilation");
    }
}

} // namespace

CUfunction find_compiled(device *gpu, const expression &formula, berth_dtype dtype,
                         const sweep_job &job) {
    try {
        return note_use(gpu, kind_of(formula, dtype, job),
                        double(job.fixed_length) * double(job.walk_length));
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void forget_compiled(device *gpu) {
    if (!gpu->sweeps) return;
    if (device_scope scope(gpu); scope.entered()) {
        for (const auto &[key, record] : gpu->sweeps->all) {
            if (record.code) succeeded(gpu, driver.unload_module(record.code));
        }
    }
    delete gpu->sweeps;
}

void add_compiler_calls(device_table *table) {
    table->wants_compiling = [](device *gpu) -> bool { return gpu->wants_compiling; };
    table->compile = compile;
    table->load_compiled = load_compiled;
}
