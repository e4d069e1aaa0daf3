/* What the host tells a sweep: the one kernel that evaluates an expression, and reduces it.
 *
 * Each thread keeps one index along the fixed axis, and walks along the other in batches. A group
 * is `width` threads by `depth`, with neighbouring threads on neighbouring elements. No size has to
 * be a power of two and no load is wider than an element, so any width or alignment does as well as
 * another, and the order of a reduction follows from the shape alone. */
#pragma once

#include "backend/expression.h"

/* A thread has this much of an operand in flight. A multiprocessor needs 32 KiB or more from all
 * its threads to fill the bus. */
constexpr int BATCH_BYTES = 64;

/* Larger groups are too few to a multiprocessor to hide each other's waits. */
constexpr int MOST_SWEEP_THREADS = 288;

/* The threads that a multiprocessor holds of a kernel with 64 registers, 80 and 128. A kernel's
 * launch bound is one of these. */
constexpr int LIGHT_THREADS = 1024, HEAVY_THREADS = 768, WIDE_THREADS = 512;

template <typename T>
constexpr int BATCH_LENGTH = BATCH_BYTES / sizeof(T);

/* The rest follow berth_reduction, in order. */
enum reducer_kind {
    NO_REDUCER,
    REDUCE_SUM,
    REDUCE_SQUARES,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_MEAN,
    REDUCE_VARIANCE,
    REDUCE_PRODUCT
};

/* Where an instruction finds an operand, if not in the block of that number. */
enum { FIRST_SLOT = MAX_EXPRESSION_BLOCKS, FROM_SCALAR = FIRST_SLOT + MAX_LIVE_STEPS, NOWHERE };

/* A map of the last value and itself, which is too common to go by way of a slot. */
enum { SQUARE = MAP_COUNT };

/* A step, as value = map(value, operand). Any but `map` may be NOWHERE. */
struct alignas(16) instruction {
    uint8_t first;        /* the value to begin with, in place of the last step's */
    uint8_t map, operand; /* of a map that generates, the operand is its generator */
    bool is_reversed;     /* the operand is on the left */
    uint8_t store, slot;  /* where the value goes: a block, and a slot for later steps to read */
    double scalar;
};

/* Element (f, w) is data[f * fixed_step + w * walk_step]. A step of 0 broadcasts. */
struct sweep_block {
    void *data;
    int64_t fixed_step, walk_step;
};

struct program {
    sweep_block blocks[MAX_EXPRESSION_BLOCKS]; /* the inputs, then the stores */
    int length;
    generator_setup generators[MAX_GENERATORS]; /* their rows are along the fixed axis */
    instruction steps[MAX_STEPS];
};

/* out = alpha result + beta out, unless a fold is to follow. */
struct reduce_target {
    void *out;
    int64_t count, step;
    bool is_double;
    bool more; /* this and the next three are a reduce_fold's */
    int64_t before;
    double *saved;
    int64_t saved_ld;
    double taken; /* how many elements each result is of */
    double alpha, beta;
    void *partials;     /* room for the states of the parts */
    unsigned *arrivals; /* zeros, to count the parts that have ended */
};

/* What the results of a reduction run along. */
enum results_axis { ON_FIXED_AXIS, ON_WALK, ON_NEITHER };

struct sweep_job {
    int64_t fixed_length, walk_length;
    int width, depth;
    bool walk_is_minor; /* neighbouring threads lie along the walk */
    unsigned tiles;     /* groups side by side */
    unsigned parts;     /* and one behind another */
    int part_steps;     /* the most elements that a thread takes */
    reducer_kind reducer;
    results_axis results;
    int sharers; /* with results ON_WALK, how many threads share each */
    reduce_target target;
    program code;
};
