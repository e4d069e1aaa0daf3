/* A script's variables, as a list that is NULL while it is empty. */
#ifndef INTERPRETER_VARIABLES_H
#define INTERPRETER_VARIABLES_H

#include "lexer.h"
#include "value.h"

struct variable;

/* Takes over `value`, and destroys what the variable held. */
bool variable_assign(struct engine *engine, struct variable **variables, const struct token *name,
                     struct value value);

bool variable_read(struct engine *engine, struct variable *variables, const struct token *name,
                   struct value *out);

/* Gives a matrix through which the variable can be written with no other variable changing. */
bool variable_open(struct engine *engine, struct variable *variables, const struct token *name,
                   struct value *out);

void variables_destroy(struct variable *variables);

#endif
