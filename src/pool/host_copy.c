#include "pool/host_copy.h"

#include <string.h>
#include <unistd.h>

#include "base/sizes.h"

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#include <immintrin.h>

/* A core's own prefetcher stops at each page's end. On a Xeon host of an H200, these were the best
 * of 1 to 8 parts abreast and 0 to 2048 bytes ahead. */
enum { LINE_BYTES = 64, LEAST_LONG_RUN_BYTES = 2048, ABREAST = 2, AHEAD_BYTES = 2048 };

#define WITH_AVX512 __attribute__((target("avx512f,prfchw")))

ALWAYS_INLINE void copy_by_lines(copy_shape shape, void (*copy_line)(char *, const char *)) {
    for (uint64_t run = 0; run < shape.count; run++) {
        char *to = (char *)shape.to + run * shape.to_pitch;
        const char *from = (const char *)shape.from + run * shape.from_pitch;
        size_t head = -(uintptr_t)to % LINE_BYTES;
        size_t part = (shape.width - head) / ABREAST / LINE_BYTES * LINE_BYTES;
        size_t tail = head + ABREAST * part;
        memcpy(to, from, head);
        for (size_t at = head; at < head + part; at += LINE_BYTES) {
            bool nears_end = at + AHEAD_BYTES >= head + part; /* then look into the next run */
            size_t ahead = at + AHEAD_BYTES + (nears_end ? shape.from_pitch - part : 0);
            for (size_t i = 0; i < ABREAST; i++) {
                __builtin_prefetch(from + ahead + i * part, 0, 2);
                copy_line(to + at + i * part, from + at + i * part);
            }
        }
        memcpy(to + tail, from + tail, shape.width - tail);
    }
}

static inline void stream_line(char *to, const char *from) {
    __m128i parts[4];
    for (int i = 0; i < 4; i++) parts[i] = _mm_loadu_si128((const __m128i *)from + i);
    for (int i = 0; i < 4; i++) _mm_stream_si128((__m128i *)to + i, parts[i]);
}

WITH_AVX512 static inline void store_line(char *to, const char *from) {
    __builtin_prefetch(to + AHEAD_BYTES / 2, 1, 3);
    _mm512_store_si512(to, _mm512_loadu_si512(from));
}

WITH_AVX512 static void store_lines(copy_shape shape) { copy_by_lines(shape, store_line); }

/* False if memcpy has to do. */
static bool copy_specially(copy_shape shape, copy_route route) {
    if (route == ROUTE_ANY || shape.width < LEAST_LONG_RUN_BYTES) return false;
    if (route == ROUTE_SHARED_CACHE) {
        if (!__builtin_cpu_supports("avx512f")) return false;
        store_lines(shape);
        return true;
    }
    copy_by_lines(shape, stream_line);
    _mm_sfence();
    return true;
}

/* AMD's figure adds up caches that only a few cores share. */
uint64_t shared_cache_bytes(void) {
#if defined(_SC_LEVEL3_CACHE_SIZE)
    long bytes = __builtin_cpu_is("intel") ? sysconf(_SC_LEVEL3_CACHE_SIZE) : 0;
    if (bytes > 0) return (uint64_t)bytes;
#endif
    return 0;
}
#else
static bool copy_specially(copy_shape shape, copy_route route) {
    (void)shape, (void)route;
    return false;
}

uint64_t shared_cache_bytes(void) { return 0; }
#endif

void copy_runs(copy_shape shape, copy_route route) {
    if (copy_specially(shape, route)) return;
    for (uint64_t run = 0; run < shape.count; run++)
        memcpy((char *)shape.to + run * shape.to_pitch,
               (const char *)shape.from + run * shape.from_pitch, shape.width);
}
