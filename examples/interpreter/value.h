/* The interpreter's values. A value never changes once it is made, so two may share elements. */
#ifndef INTERPRETER_VALUE_H
#define INTERPRETER_VALUE_H

#include <berth/berth.h>

#include "error.h"

struct engine {
    berth_runtime *runtime;
    uint64_t random_state;
    struct error error;
};

/* A number on the host, or a float64 matrix wherever berth keeps it. A function that makes one
 * takes a zeroed `out`, which its caller destroys whether or not it succeeded. */
struct value {
    berth_matrix *matrix; /* this value's own handle; NULL for a number */
    int64_t rows, cols;   /* 1 x 1 for a number */
    double number;
};

/* True for BERTH_OK. Otherwise berth's message becomes the engine's error. */
bool succeeded(struct engine *engine, berth_status status);

struct value value_of_number(double number);

/* A column-major matrix of zeros, which takes no memory until it is used. */
bool value_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out);

/* Neither of these copies or waits. */
bool value_share(struct engine *engine, const struct value *value, struct value *out);
bool value_transpose(struct engine *engine, const struct value *value, struct value *out);

/* Turns a number into a 1 x 1 matrix. */
bool value_make_matrix(struct engine *engine, struct value *value);

/* These two wait for the value to be computed. `what` names it if it is not 1 x 1. */
bool value_read_number(struct engine *engine, const struct value *value, const char *what,
                       double *out);
bool value_print(struct engine *engine, const struct value *value);

/* Does not wait: berth keeps the elements until the queued operations are done with them. */
void value_destroy(struct value *value);

#endif
