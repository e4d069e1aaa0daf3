/* A thin QR by Householder's method, in place. cuSOLVER takes some 256 more columns of workspace
 * for each row, so a very tall matrix goes by panels, whose Rs are stacked and factored again. */
#pragma once

#include "ops/common.h"

typedef struct reflectors {
    block rows; /* A at first; its first min(m, n) columns then get Q, if that is wanted */
    bool wants_q;
    bool is_finite; /* the caller may set this if A is known to be */
    int64_t panel_count;
    block tau, stacked, spare;
    void *library_space;
    uint64_t library_bytes;
} reflectors;

reflectors reflectors_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows,
                            int64_t cols, bool wants_q);

/* `r` gets zeros below its diagonal. */
berth_status reflectors_factor(const job *work, const reflectors *self, block r);
