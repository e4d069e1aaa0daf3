/* The interpreter's values. Two may share elements, so whoever writes to one first makes sure
 * that no other is in use with the same origin. */
#ifndef INTERPRETER_VALUE_H
#define INTERPRETER_VALUE_H

#include <berth/berth.h>

#include "error.h"

struct engine {
    berth_runtime *runtime;
    uint64_t matrices_made, random_numbers_drawn;
    struct error error;
};

/* A number on the host, or a float64 matrix wherever berth keeps it. A function that makes one
 * takes a zeroed `out`, which its caller destroys whether or not it succeeded. */
struct value {
    berth_matrix *matrix; /* this value's own handle; NULL for a number */
    int64_t rows, cols;   /* 1 x 1 for a number */
    uint64_t origin;      /* which matrix made the elements, from 1; its views have the same */
    double number;
};

/* True for BERTH_OK. Otherwise berth's message becomes the engine's error. */
bool succeeded(struct engine *engine, berth_status status);

struct value value_of_number(double number);

int64_t value_short_side(const struct value *value);
bool value_is_vector(const struct value *value);

/* A column-major matrix of zeros, which takes no memory until it is used. */
bool value_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out);

/* The same, of any type. Only float64 may reach the script. */
bool value_create_typed(struct engine *engine, berth_dtype dtype, int64_t rows, int64_t cols,
                        struct value *out);

/* None of these copies or waits. */
bool value_view(struct engine *engine, const struct value *value, int64_t row, int64_t col,
                int64_t rows, int64_t cols, struct value *out);
bool value_share(struct engine *engine, const struct value *value, struct value *out);
bool value_transpose(struct engine *engine, const struct value *value, struct value *out);

/* Turns a number into a 1 x 1 matrix. */
bool value_make_matrix(struct engine *engine, struct value *value);

/* Gives a matrix a copy of its elements in `dtype`, which it shares with no other. */
bool value_replace_by_copy(struct engine *engine, berth_dtype dtype, struct value *value);

/* These three wait for the value to be computed. `what` names it if it is not 1 x 1. */
bool value_read_number(struct engine *engine, const struct value *value, const char *what,
                       double *out);
bool value_read_count(struct engine *engine, const struct value *value, const char *what,
                      int64_t *out);
bool value_print(struct engine *engine, const struct value *value);

/* Returns the value, and leaves it zeroed. */
struct value value_move(struct value *value);

/* Does not wait: berth keeps the elements until the queued operations are done with them. */
void value_destroy(struct value *value);

#endif
