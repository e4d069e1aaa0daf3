#include "plan/first_use.h"

#include "base/sizes.h"
#include "pool/staging.h"

void warmth_add_copy(warmth *self, bool to_host, uint64_t bytes) {
    self->pinned_bytes[to_host] = size_max(self->pinned_bytes[to_host], staging_bytes_for(bytes));
}

double first_use_seconds(const first_use_prices *prices, const warmth *before,
                         const warmth *after) {
    double seconds = 0;
    for (int i = 0; i < 2; i++) {
        unsigned of_type = ((1U << ROUTINE_COUNT) - 1) << (i * ROUTINE_COUNT);
        unsigned added = after->routines & ~before->routines & of_type;
        if (added) seconds += prices->routine_seconds * __builtin_popcount(added);
        if (added && !(before->routines & of_type)) seconds += prices->library_seconds;
        seconds += prices->pin_seconds_a_byte *
                   (double)size_sub(after->pinned_bytes[i], before->pinned_bytes[i]);
    }
    return seconds;
}
