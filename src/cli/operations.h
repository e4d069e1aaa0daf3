/* Every operation of the library behind one signature, for commands that handle them alike. */
#pragma once

#include "cli/arguments.h"

enum { MAX_INPUTS = 3, MAX_OUTPUTS = 3 };

typedef struct shape {
    int64_t rows, cols;
} shape;

/* One call of an operation. Whoever fills in the inputs ends it with request_clear. */
typedef struct request {
    const struct operation *operation;
    int variant;     /* one of the operation's, if it has any */
    berth_axis axis; /* if it takes one */
    berth_dtype dtype;
    shape shapes[MAX_INPUTS];
    berth_matrix *inputs[MAX_INPUTS];
    berth_solve_report *report; /* for solve; may be NULL */
} request;

/* What an operand holds. That gives its type, and tells the health test how to make it up. */
typedef enum holding {
    NUMBERS,
    SOME_ZEROS,
    INDICES,
    SEPARATED, /* symmetric and positive definite, with eigenvalues that lie well apart */
    REVERSED,  /* the same upside down, so that there is no doubt about any pivot */
    SHAPE_ONLY /* it stands for the shape of the output */
} holding;

typedef struct operand {
    shape (*shape_of)(const request *work); /* NULL for an input whose shape is given */
    holding holds;
} operand;

typedef struct operation {
    const char *name;
    int shape_count; /* the inputs whose shapes are given; they come first */
    /* An output that has no shape is made by the call. */
    berth_status (*submit)(berth_matrix **out, const request *work, berth_flags flags);
    operand outputs[MAX_OUTPUTS], inputs[MAX_INPUTS];
    const choice *variants; /* or NULL */
    bool takes_axis;
    bool signs_vary; /* from one place to another */
    /* For a call that takes factors: makes them on the CPU, from the first input and over it. */
    berth_status (*factor)(const request *work);
} operation;

/* From 0; NULL past the last. */
const operation *operation_at(int index);

/* NULL if there is none of that name. */
const operation *find_operation(const char *name);

/* Creates the inputs, as column-major zeros. */
berth_status request_create_inputs(berth_runtime *runtime, request *work);

/* Creates column-major results and calls the operation. Clear them even after a failure. */
berth_status request_submit(berth_runtime *runtime, const request *work, berth_flags flags,
                            berth_matrix *results[MAX_OUTPUTS]);

/* Plans the operation on inputs that have only shapes, and runs nothing. */
berth_status request_explain(berth_runtime *runtime, const request *work, berth_decision *decision);

/* Destroys the inputs. */
void request_clear(request *work);

void results_clear(berth_matrix *results[MAX_OUTPUTS]);
