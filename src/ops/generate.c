/* Sequences and random numbers: element-wise calls whose only input is the position. */
#include "ops/map.h"

/* A map sees its output as it is stored. */
static berth_status submit_generator(const char *call, map_kind map, window out,
                                     generator_setup source, berth_flags flags) {
    source.positions.row_step = out.transposed ? 1 : out.cols;
    source.positions.col_step = out.transposed ? out.cols : 1;
    map_formula wanted = {
        call, (int)map, 1, {{map, SCALAR_VALUE, SCALAR_VALUE, .scalar = 0}}, &source};
    return submit_map(&wanted, &out, 1, flags);
}

berth_status berth_sequence(berth_matrix *out, double start, double step, berth_flags flags) {
    const char *call = "sequence";
    TRY(check_alike(call, &(argument){"out", out}, 1));
    TRY(check_scalar(call, "start", window_dtype(out->window), start));
    TRY(check_scalar(call, "step", window_dtype(out->window), step));
    return submit_generator(call, MAP_SEQUENCE, out->window,
                            (generator_setup){.start = start, .step = step}, flags);
}

berth_status berth_random(berth_matrix *out, berth_distribution distribution, uint64_t seed,
                          uint64_t first, berth_flags flags) {
    const char *call = "random";
    TRY(check_matrices(call, &(argument){"out", out}, 1));
    TRY(check_enum(call, "berth_distribution", (int)distribution, BERTH_UNIFORM, BERTH_NORMAL));
    return submit_generator(call, distribution == BERTH_UNIFORM ? MAP_UNIFORM : MAP_NORMAL,
                            out->window, (generator_setup){.positions.first = first, .seed = seed},
                            flags);
}
