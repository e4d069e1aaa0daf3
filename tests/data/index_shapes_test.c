/* The operations that move elements by index, at every shape that may have a method of its own on a
 * GPU. */
#include "data/sweep.h"

int main(void) {
    const struct CMUnitTest tests[] = {
        sweep_test(sweep_lines, take),     sweep_test(sweep_positions, take),
        sweep_test(sweep_lines, put),      sweep_test(sweep_positions, put),
        sweep_test(sweep_positions, find), sweep_test(sweep_positions, reshape),
    };
    return run_on_backend(tests);
}
