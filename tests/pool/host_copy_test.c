/* One thread's copy, by every route that this processor has. */
#include "pool/host_copy.h"

#include <string.h>

#include "support/support.h"

enum { ROUNDS = 300, MOST_WIDTH = 20000, MOST_RUNS = 5, MOST_GAP = 130 };
enum { BYTES = MOST_RUNS * (MOST_WIDTH + MOST_GAP) + MOST_GAP };

static void every_route_copies_the_runs_and_nothing_between_them(void **state) {
    (void)state;
    static unsigned char from[BYTES], to[BYTES], expected[BYTES];
    generator random = {20};
    for (size_t i = 0; i < BYTES; i++) from[i] = (unsigned char)random_bits(&random);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t width = 1 + random_below(&random, round % 2 ? MOST_WIDTH : MOST_WIDTH / 8);
        int64_t count = 1 + random_below(&random, MOST_RUNS);
        int64_t to_start = random_below(&random, MOST_GAP);
        int64_t from_start = random_below(&random, MOST_GAP);
        int64_t to_pitch = width + random_below(&random, MOST_GAP);
        int64_t from_pitch = width + random_below(&random, MOST_GAP);
        memset(expected, 0, BYTES);
        for (int64_t run = 0; run < count; run++)
            for (int64_t i = 0; i < width; i++)
                expected[to_start + run * to_pitch + i] = from[from_start + run * from_pitch + i];

        copy_shape shape = {to + to_start,        from + from_start, (uint64_t)to_pitch,
                            (uint64_t)from_pitch, (uint64_t)width,   (uint64_t)count};
        for (copy_route route = ROUTE_ANY; route <= ROUTE_SHARED_CACHE; route++) {
            memset(to, 0, BYTES);
            copy_runs(shape, route);
            assert_memory_equal(to, expected, BYTES);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_route_copies_the_runs_and_nothing_between_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
