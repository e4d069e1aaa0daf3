/* Every operation of the library behind one signature, for commands that handle them alike. */
#pragma once

#include "cli/arguments.h"

enum { MAX_INPUTS = 3 };

typedef struct shape {
    int64_t rows, cols;
} shape;

/* One call of an operation. Whoever fills in the inputs ends it with request_clear. */
typedef struct request {
    const struct operation *operation;
    int variant;     /* one of the operation's, if it has any */
    berth_axis axis; /* for reduce */
    berth_dtype dtype;
    shape shapes[MAX_INPUTS];
    berth_matrix *inputs[MAX_INPUTS];
    berth_solve_report *report; /* for solve; may be NULL */
} request;

typedef struct operation {
    const char *name;
    int shape_count;        /* one for each input; fill, which has none, takes the result's */
    const choice *variants; /* reductions, functions or operators; else NULL */
    shape (*result_shape)(const request *work);
    berth_status (*submit)(berth_matrix *out, const request *work, berth_flags flags);
} operation;

/* Ends with a NULL name. */
extern const operation operations[];

/* NULL if there is none of that name. */
const operation *find_operation(const char *name);

/* Creates a column-major result and calls the operation. Destroy `*result` even after a failure. */
berth_status request_submit(berth_runtime *runtime, const request *work, berth_flags flags,
                            berth_matrix **result);

/* Plans the operation on inputs that have only shapes, and runs nothing. */
berth_status request_explain(berth_runtime *runtime, const request *work, berth_decision *decision);

/* Destroys the inputs. */
void request_clear(request *work);
