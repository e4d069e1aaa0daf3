/* Runs a syntax tree. */
#ifndef INTERPRETER_EVALUATOR_H
#define INTERPRETER_EVALUATOR_H

#include "parser.h"
#include "value.h"

/* Runs the script and destroys its variables. On failure, `engine->error` has the line. */
bool run_script(struct engine *engine, const struct node *script);

#endif
