/* The language's operators and functions. */
#ifndef INTERPRETER_BUILTINS_H
#define INTERPRETER_BUILTINS_H

#include "lexer.h"
#include "value.h"

enum { MAX_ARGUMENTS = 2 };

struct builtin {
    const char *name;
    int argument_count;
    /* Queues the work, and may turn an argument that is a number into a matrix. */
    bool (*apply)(struct engine *engine, const struct builtin *builtin, struct value *arguments,
                  struct value *out);
    int variant; /* tells apart the builtins that share `apply` */
    berth_axis axis;
};

/* NULL if there is none of that name. */
const struct builtin *builtin_find(const struct token *name);

#endif
