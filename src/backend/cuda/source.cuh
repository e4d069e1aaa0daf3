/* The source of a sweep that knows its expression, and its compilation by NVRTC. Neither needs a
 * GPU. Both may throw std::bad_alloc. */
#pragma once

#include <string>

#include "backend/cuda/errors.cuh"
#include "backend/cuda/sweep_job.cuh"

#define COMPILED_KERNEL "compiled_sweep"

/* All that the source follows from. Scalars, shapes and addresses stay in the job. */
struct sweep_kind {
    uint8_t dtype, reducer, results, input_count, step_count;
    uint8_t still_inputs; /* a bit for each that is broadcast along the walk */
    struct {
        uint8_t map, a, b, store;
    } steps[MAX_STEPS];
};

/* With every byte set. */
sweep_kind kind_of(const expression &formula, berth_dtype dtype, const sweep_job &job);

std::string source_of(const sweep_kind &kind);

/* Whether releases of CUDA may compute it differently, as they do pow in float32. */
bool differs_by_release(const sweep_kind &kind);

/* Gives machine code for a compute capability such as 90. */
berth_status compile_source(const std::string &source, int capability, bool needs_own_release,
                            std::string *binary);
