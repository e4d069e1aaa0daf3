/* Expressions: short straight-line programs over the elements of blocks of one shape. A single
 * element-wise call is an expression of one step, and a plain reduction is one of none. */
#pragma once

#include <stdint.h>

/* The first two groups follow berth_function and berth_operator, in order. Calibration files store
 * a kind's place in its group, so add only at the end of a group. */
typedef enum map_kind {
    MAP_COPY, /* f(a) */
    MAP_ABS,
    MAP_SQRT,
    MAP_EXP,
    MAP_LOG,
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
    MAP_ADD_SCALED, /* a + scalar b, rounded twice; neither is the scalar */
    MAP_COUNT
} map_kind;

enum {
    MAX_EXPRESSION_BLOCKS = 8, /* inputs and stores together */
    MAX_STEPS = 32,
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

/* Its result is the value of the last step, or input 0 if there is none. Steps past the count need
 * not be set. */
typedef struct expression {
    int input_count, store_count, step_count;
    expression_step steps[MAX_STEPS];
} expression;
