/* A device's compiled sweeps, and the account of which others would be worth compiling. */
#pragma once

#include "backend/cuda/device.cuh"
#include "backend/cuda/sweep_job.cuh"

/* The job's own kernel; or NULL, and the time that interpreting it will lose is noted. */
CUfunction find_compiled(device *gpu, const expression &formula, berth_dtype dtype,
                         const sweep_job &job);

/* The device must have no work queued. */
void forget_compiled(device *gpu);
