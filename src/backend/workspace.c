#include "backend/workspace.h"

#include "base/sizes.h"

/* cuSOLVER 12 asks for about m (n + 256) + n^2 elements for a QR, from 10^4 x 100 to 10^6 x 128. */
enum { QR_EXTRA_COLUMNS = 256 };

uint64_t expected_workspace(void *unused_device, const kernel_call *call) {
    (void)unused_device;
    if (call->kind != KERNEL_QR) return 0;
    uint64_t rows = (uint64_t)call->out.rows, cols = (uint64_t)call->out.cols;
    uint64_t elements =
        size_add(size_mul(rows, cols + QR_EXTRA_COLUMNS), size_mul(size_min(rows, cols), cols));
    return size_mul(elements, (uint64_t)dtype_bytes(call->out.dtype));
}
