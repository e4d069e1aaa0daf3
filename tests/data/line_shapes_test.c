/* The operations along lines, at every shape that may have a method of its own on a GPU. */
#include "data/sweep.h"

int main(void) {
    const struct CMUnitTest tests[] = {
        sweep_test(sweep_lines, arg_reduce), sweep_test(sweep_positions, arg_reduce),
        sweep_test(sweep_lines, scan),       sweep_test(sweep_positions, scan),
        sweep_test(sweep_lines, sort),       sweep_test(sweep_positions, sort),
    };
    return run_on_backend(tests);
}
