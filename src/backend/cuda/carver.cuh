/* Cuts a workspace into arrays. With no memory behind it, it only adds up their sizes. */
#pragma once

#include <stdint.h>

struct carver {
    char *memory;
    uint64_t used_bytes = 0;

    explicit carver(void *memory) : memory(static_cast<char *>(memory)) {}

    template <typename T>
    T *take(int64_t count) {
        T *taken = memory ? reinterpret_cast<T *>(memory + used_bytes) : nullptr;
        used_bytes += (count * sizeof(T) + 255) / 256 * 256;
        return taken;
    }
};
