/* What the fuzz targets share. A broken promise aborts, which libFuzzer reports with its input. */
#ifndef BERTH_TESTS_FUZZ_HARNESS_H
#define BERTH_TESTS_FUZZ_HARNESS_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(promise)                                                      \
    do {                                                                      \
        if (promise) break;                                                   \
        fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #promise); \
        abort();                                                              \
    } while (0)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
