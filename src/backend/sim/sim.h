/* Simulated GPUs. Their memory is host memory and their streams are threads that run late. */
#pragma once

#include "backend/cpu/cpu.h"
#include "backend/device.h"
#include "base/config.h"

/* Makes the GPUs of SIM_DEVICES, with the faults of SIM_FAULTS. `config` must outlive them. */
berth_status sim_backend_open(const berth_config *config, backend **out);
