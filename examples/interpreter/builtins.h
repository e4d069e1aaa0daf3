/* The language's operators and functions. Each makes its results and queues the work. None chooses
 * a device or moves data, and berth checks the shapes. */
#ifndef INTERPRETER_BUILTINS_H
#define INTERPRETER_BUILTINS_H

#include "lexer.h"
#include "value.h"

enum { MAX_ARGUMENTS = 3, MAX_RESULTS = 3 };

/* One use of a builtin. The caller destroys all the values, whether or not it succeeded. */
struct call {
    const struct builtin *builtin;
    berth_axis axis;
    int wanted; /* how many results the script takes; the builtin may make more */
    struct value arguments[MAX_ARGUMENTS], results[MAX_RESULTS];
};

struct builtin {
    const char *name;
    int argument_count, result_count;
    bool (*apply)(struct engine *engine, struct call *call);
    int variant;        /* tells apart the builtins that share `apply` */
    bool takes_numbers; /* otherwise an argument that is a number becomes a 1 x 1 matrix */
    bool has_axes;      /* it is also called row_NAME and col_NAME */
};

/* Each table ends with a row that has no name. */
extern const struct builtin elementwise_builtins[], generator_builtins[], data_builtins[],
    algebra_builtins[];

/* Starts a call of the builtin `name`, unless there is none that fits the counts. */
bool call_prepare(struct engine *engine, const struct token *name, int argument_count, int wanted,
                  struct call *call);

/* Runs it, once the caller has filled in the arguments. */
bool call_apply(struct engine *engine, struct call *call);

void call_destroy(struct call *call);

#endif
