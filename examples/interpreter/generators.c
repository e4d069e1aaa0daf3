/* The builtins that make a matrix from its sizes. berth fills it in the place where it is needed.
 */
#include "builtins.h"

enum { SEED = 1 };

static bool read_size(struct engine *engine, const struct value *value, int64_t *out) {
    return value_read_count(engine, value, "a size", out);
}

static bool zeros(struct engine *engine, struct call *call) {
    int64_t rows = 0, cols = 0;
    return read_size(engine, &call->arguments[0], &rows) &&
           read_size(engine, &call->arguments[1], &cols) &&
           value_create(engine, rows, cols, call->results);
}

static bool ones(struct engine *engine, struct call *call) {
    return zeros(engine, call) &&
           succeeded(engine, berth_fill(call->results->matrix, 1, BERTH_AUTO));
}

/* Each call goes on where the last left off, so a script gets the same numbers in every place. */
static bool draw(struct engine *engine, struct call *call) {
    if (!zeros(engine, call)) return false;
    const struct value *out = call->results;
    berth_distribution distribution = (berth_distribution)call->builtin->variant;
    uint64_t first = engine->random_numbers_drawn;
    engine->random_numbers_drawn += (uint64_t)(out->rows * out->cols);
    return succeeded(engine, berth_random(out->matrix, distribution, SEED, first, BERTH_AUTO));
}

static bool make_sequence(struct engine *engine, struct call *call, double start, double step) {
    int64_t count = 0;
    return read_size(engine, &call->arguments[0], &count) &&
           value_create(engine, count, 1, call->results) &&
           succeeded(engine, berth_sequence(call->results->matrix, start, step, BERTH_AUTO));
}

static bool range(struct engine *engine, struct call *call) {
    return make_sequence(engine, call, 1, 1);
}

static bool sequence(struct engine *engine, struct call *call) {
    double start = 0, step = 0;
    return value_read_number(engine, &call->arguments[1], "a start", &start) &&
           value_read_number(engine, &call->arguments[2], "a step", &step) &&
           make_sequence(engine, call, start, step);
}

const struct builtin generator_builtins[] = {
    {"zeros", 2, 1, zeros, .takes_numbers = true},
    {"ones", 2, 1, ones, .takes_numbers = true},
    {"rand", 2, 1, draw, BERTH_UNIFORM, .takes_numbers = true},
    {"randn", 2, 1, draw, BERTH_NORMAL, .takes_numbers = true},
    {"range", 1, 1, range, .takes_numbers = true},
    {"sequence", 3, 1, sequence, .takes_numbers = true},
    {0},
};
