#include "pool/host_copy.h"

#include <string.h>

#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__)
#include <emmintrin.h>

/* A core's own prefetcher stops at each page's end. On a Xeon host of an H200, these were the best
 * of 1 to 8 parts abreast and 0 to 2048 bytes ahead. */
enum { LINE_BYTES = 64, LEAST_STREAMED_BYTES = 2048, ABREAST = 2, AHEAD_BYTES = 2048 };

static void stream_line(char *to, const char *from) {
    __builtin_prefetch(from + AHEAD_BYTES, 0, 2);
    __m128i parts[4];
    for (int i = 0; i < 4; i++) parts[i] = _mm_loadu_si128((const __m128i *)from + i);
    for (int i = 0; i < 4; i++) _mm_stream_si128((__m128i *)to + i, parts[i]);
}

static void stream_run(char *to, const char *from, size_t bytes) {
    size_t head = bytes < LEAST_STREAMED_BYTES ? bytes : -(uintptr_t)to % LINE_BYTES;
    size_t part = (bytes - head) / ABREAST / LINE_BYTES * LINE_BYTES, tail = head + ABREAST * part;
    memcpy(to, from, head);
    for (size_t at = head; at < head + part; at += LINE_BYTES)
        for (size_t i = 0; i < ABREAST; i++) stream_line(to + at + i * part, from + at + i * part);
    memcpy(to + tail, from + tail, bytes - tail);
}

static void end_streaming(void) { _mm_sfence(); }
#else
static void stream_run(char *to, const char *from, size_t bytes) { memcpy(to, from, bytes); }
static void end_streaming(void) {}
#endif

void copy_runs(copy_shape shape, bool bypass_cache) {
    for (uint64_t run = 0; run < shape.count; run++) {
        char *to = (char *)shape.to + run * shape.to_pitch;
        const char *from = (const char *)shape.from + run * shape.from_pitch;
        if (bypass_cache)
            stream_run(to, from, shape.width);
        else
            memcpy(to, from, shape.width);
    }
    if (bypass_cache) end_streaming();
}
