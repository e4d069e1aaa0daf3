/* What a calibration runs: one call for each family of the cost model. */
#pragma once

#include <berth/ops.h>
#include <stdbool.h>

enum { PROBE_OPERANDS = 4 };

/* An extent, in terms of the side of a square with as many elements as the largest operand. */
typedef enum probe_extent {
    UNUSED,
    ONE,
    THIN, /* 16 */
    NARROW,
    SIDE,
    TALL,
    LONG, /* goes with THIN, as TALL does with NARROW */
    ALL
} probe_extent;

typedef enum probe_content {
    NOISE,
    DEFINITE, /* noise under a heavy diagonal */
    INDICES,  /* each below the number of them */
    RESULT,
    INDEX_RESULT
} probe_content;

typedef struct probe_operand {
    probe_extent rows, cols;
    probe_content holds;
} probe_operand;

/* How much of a calibration's time a probe gets. */
typedef enum probe_effort {
    THOROUGH,
    FEW_RUNS, /* for work whose rate depends on its size, but little on the run */
    SMALL,    /* for work whose rate is soon steady */
    LINK      /* larger, but on GPUs alone and in one type */
} probe_effort;

typedef struct probe {
    const char *name;
    berth_status (*run)(berth_matrix *const *operands, berth_flags place);
    probe_operand operands[PROBE_OPERANDS];
    probe_effort effort;
} probe;

extern const probe probes[];
extern const int probe_count;

/* Makes the operands, with the inputs on the host. Destroy them even after a failure. */
berth_status probe_prepare(const probe *self, berth_runtime *runtime, berth_dtype dtype,
                           int64_t side, berth_matrix *operands[PROBE_OPERANDS]);
