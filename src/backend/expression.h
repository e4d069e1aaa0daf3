/* Expressions: short straight-line programs over the elements of blocks of one shape. A single
 * element-wise call is an expression of one step, and a plain reduction is one of none. */
#pragma once

#include <stdint.h>

/* For a function that the CPU and the GPU share. */
#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ __forceinline__
#else
#include <stdbool.h>
#define ANYWHERE static inline __attribute__((always_inline))
#endif

/* The first two groups follow berth_function and berth_operator, in order. Calibration files store
 * a kind's place in its group, so add only at the end of a group. */
typedef enum map_kind {
    MAP_COPY, /* f(a) */
    MAP_ABS,
    MAP_SQRT,
    MAP_EXP,
    MAP_LOG,
    MAP_NEG,
    MAP_SIGN,
    MAP_FLOOR,
    MAP_CEIL,
    MAP_ROUND,
    MAP_LOG1P,
    MAP_EXPM1,
    MAP_SIN,
    MAP_COS,
    MAP_TANH,
    MAP_ERF,
    MAP_LGAMMA,
    MAP_IS_NAN,
    MAP_IS_FINITE,
    MAP_NOT,
    MAP_ADD, /* a op b */
    MAP_SUB,
    MAP_MUL,
    MAP_DIV,
    MAP_POW,
    MAP_MINIMUM,
    MAP_MAXIMUM,
    MAP_LT,
    MAP_LE,
    MAP_GT,
    MAP_GE,
    MAP_EQ,
    MAP_NE,
    MAP_MOD,
    MAP_AND,
    MAP_OR,
    MAP_ADD_SCALED, /* a + scalar b, rounded twice; neither is the scalar */
    /* These three make up a choice between two values. */
    MAP_IF,     /* b if a is not 0, and else +0 */
    MAP_UNLESS, /* b if a is 0, and else +0 */
    MAP_MERGE,  /* the bits that are set in either */
    /* These read no value, and name the scalar as both. Each takes the next generator. */
    MAP_SEQUENCE,
    MAP_UNIFORM,
    MAP_NORMAL,
    MAP_COUNT
} map_kind;

ANYWHERE bool map_generates(int map) { return map >= MAP_SEQUENCE && map < MAP_COUNT; }

/* Whether it is a call into a library of mathematics. */
ANYWHERE bool map_is_function(int map) {
    return map == MAP_EXP || map == MAP_LOG || (map >= MAP_LOG1P && map <= MAP_LGAMMA);
}

enum {
    MAX_EXPRESSION_BLOCKS = 8, /* inputs and stores together */
    MAX_STEPS = 32,
    MAX_GENERATORS = 2,
    /* Values of steps that later steps have still to read, at any one time. Fusion keeps to this,
     * since it counts each call's result as an input until it has taken in that call. */
    MAX_LIVE_STEPS = MAX_EXPRESSION_BLOCKS + 2,

    /* A value is an input's number, FIRST_STEP_VALUE plus a step's number, or SCALAR_VALUE. */
    FIRST_STEP_VALUE = MAX_EXPRESSION_BLOCKS,
    SCALAR_VALUE = FIRST_STEP_VALUE + MAX_STEPS,
    NO_STORE = MAX_EXPRESSION_BLOCKS
};

/* A step's value is rounded to the expression's type, and has the same bits whatever steps are
 * around it, wherever the element lies, and however the blocks are laid out. */
typedef struct expression_step {
    uint8_t map;   /* a map_kind */
    uint8_t a, b;  /* inputs, earlier steps or the scalar; in a function of one value, b is a */
    uint8_t store; /* the block that gets the value, or NO_STORE; each gets that of one step */
    double scalar; /* is rounded to the type first */
} expression_step;

/* Element (i, j) has the position first + i row_step + j col_step, which wraps round. */
typedef struct numbering {
    uint64_t first;
    int64_t row_step, col_step;
} numbering;

ANYWHERE numbering numbering_from(numbering order, int64_t row, int64_t col) {
    order.first += (uint64_t)(row * order.row_step + col * order.col_step);
    return order;
}

ANYWHERE numbering numbering_flipped(numbering order) {
    numbering flipped = {order.first, order.col_step, order.row_step};
    return flipped;
}

typedef struct generator_setup {
    numbering positions;
    uint64_t seed;      /* of random numbers; see philox.h */
    double start, step; /* of a sequence */
} generator_setup;

/* Its result is the value of the last step, or input 0 if there is none. Steps and generators past
 * their counts need not be set. */
typedef struct expression {
    int input_count, store_count, step_count, generator_count;
    expression_step steps[MAX_STEPS];
    generator_setup generators[MAX_GENERATORS];
} expression;

/* A term of a sequence. Nothing that uses the first may be built to contract it. */
ANYWHERE double real_term(const generator_setup *of, uint64_t position) {
    return of->start + (double)(int64_t)position * of->step;
}

ANYWHERE int64_t integer_term(const generator_setup *of, uint64_t position) {
    return (int64_t)((uint64_t)(int64_t)of->start + position * (uint64_t)(int64_t)of->step);
}

ANYWHERE int64_t integer_modulo(int64_t a, int64_t b) {
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The maps that BERTH_I64 has. */
ANYWHERE int64_t integer_formula(int map, int64_t a, int64_t b) {
    /* clang-format off */
    switch (map) {
    case MAP_ADD:     return (int64_t)((uint64_t)a + (uint64_t)b);
    case MAP_SUB:     return (int64_t)((uint64_t)a - (uint64_t)b);
    case MAP_MUL:     return (int64_t)((uint64_t)a * (uint64_t)b);
    case MAP_MINIMUM: return a < b ? a : b;
    case MAP_MAXIMUM: return a > b ? a : b;
    case MAP_LT:      return a < b;
    case MAP_LE:      return a <= b;
    case MAP_GT:      return a > b;
    case MAP_GE:      return a >= b;
    case MAP_EQ:      return a == b;
    case MAP_NE:      return a != b;
    case MAP_MOD:     return integer_modulo(a, b);
    case MAP_IF:      return a ? b : 0;
    case MAP_UNLESS:  return a ? 0 : b;
    case MAP_MERGE:   return a | b;
    default:          return a;
    }
    /* clang-format on */
}
