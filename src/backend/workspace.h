/* What a GPU's libraries are expected to ask for, as a formula, so that planning needs no GPU. */
#pragma once

#include "backend/kernels.h"

/* Stands in for kernel_table.workspace; the device is ignored. */
uint64_t expected_workspace(void *unused_device, const kernel_call *call);
