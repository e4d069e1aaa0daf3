/* Walks the tree. It runs ahead of the hardware, and waits only where the script needs a number:
 * in a condition, a size, a loop's bounds or a print. */
#include "evaluator.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "builtins.h"

struct variable {
    const struct token *name;
    struct value value;
    struct variable *next;
};

struct evaluator {
    struct engine *engine;
    struct error *error;
    struct variable *variables;
    int depth;
};

static struct variable *find_variable(const struct evaluator *evaluator, const struct token *name) {
    struct variable *variable = evaluator->variables;
    while (variable && (variable->name->length != name->length ||
                        memcmp(variable->name->text, name->text, (size_t)name->length) != 0)) {
        variable = variable->next;
    }
    return variable;
}

/* Takes over `value`, and destroys what the variable held. */
static bool assign(struct evaluator *evaluator, const struct token *name, struct value value) {
    struct variable *variable = find_variable(evaluator, name);
    if (!variable) {
        variable = malloc(sizeof *variable);
        if (!variable) {
            value_destroy(&value);
            return FAIL(evaluator->error, 0, "out of memory");
        }
        *variable = (struct variable){.name = name, .next = evaluator->variables};
        evaluator->variables = variable;
    }
    value_destroy(&variable->value);
    variable->value = value;
    return true;
}

static bool read_variable(struct evaluator *evaluator, const struct token *name,
                          struct value *out) {
    const struct variable *variable = find_variable(evaluator, name);
    if (variable) return value_share(evaluator->engine, &variable->value, out);
    return FAIL(evaluator->error, 0, "'%.*s' has no value", name->length, name->text);
}

static bool evaluate(struct evaluator *evaluator, const struct node *node, struct value *out);

/* `arguments` has room for MAX_ARGUMENTS, and the caller destroys them. */
static bool call(struct evaluator *evaluator, const struct node *node, struct value *arguments,
                 struct value *out) {
    const struct token *name = node->token;
    const struct builtin *builtin = builtin_find(name);
    if (!builtin) {
        return FAIL(evaluator->error, 0, "there is no function '%.*s'", name->length, name->text);
    }
    int count = 0;
    for (const struct node *child = node->first_child; child; child = child->next) count++;
    if (count != builtin->argument_count) {
        return FAIL(evaluator->error, 0, "%s takes %d argument%s, not %d", builtin->name,
                    builtin->argument_count, builtin->argument_count == 1 ? "" : "s", count);
    }
    struct value *argument = arguments;
    for (const struct node *child = node->first_child; child; child = child->next) {
        if (!evaluate(evaluator, child, argument++)) return false;
    }
    return builtin->apply(evaluator->engine, builtin, arguments, out);
}

static bool negate(struct evaluator *evaluator, const struct node *operand, struct value *arguments,
                   struct value *out) {
    const struct builtin *times = builtin_find(&(struct token){.text = "*", .length = 1});
    arguments[1] = value_of_number(-1);
    return evaluate(evaluator, operand, &arguments[0]) &&
           times->apply(evaluator->engine, times, arguments, out);
}

static bool compute(struct evaluator *evaluator, const struct node *node, struct value *temporaries,
                    struct value *out) {
    switch (node->kind) {
    case NODE_NUMBER:
        *out = value_of_number(node->token->number);
        return true;
    case NODE_VARIABLE:
        return read_variable(evaluator, node->token, out);
    case NODE_NEGATE:
        return negate(evaluator, node->first_child, temporaries, out);
    case NODE_TRANSPOSE:
        return evaluate(evaluator, node->first_child, temporaries) &&
               value_transpose(evaluator->engine, temporaries, out);
    default: /* an operator is a call by another spelling */
        return call(evaluator, node, temporaries, out);
    }
}

/* Fills a zeroed `out`, or leaves it zeroed. The operands die as soon as the operation on them is
 * queued, so berth can reuse their memory the moment it has run. */
static bool evaluate(struct evaluator *evaluator, const struct node *node, struct value *out) {
    struct value temporaries[MAX_ARGUMENTS] = {{0}};
    bool ok = ++evaluator->depth <= MAX_DEPTH
                  ? compute(evaluator, node, temporaries, out)
                  : FAIL(evaluator->error, 0, "nested more than %d deep", MAX_DEPTH);
    evaluator->depth--;
    for (int i = 0; i < MAX_ARGUMENTS; i++) value_destroy(&temporaries[i]);
    if (!ok) value_destroy(out);
    return ok;
}

static bool evaluate_number(struct evaluator *evaluator, const struct node *node, const char *what,
                            double *out) {
    struct value value = {0};
    bool ok = evaluate(evaluator, node, &value) &&
              value_read_number(evaluator->engine, &value, what, out);
    value_destroy(&value);
    return ok;
}

/* A NaN is false, so that it can never pass an assertion. */
static bool evaluate_condition(struct evaluator *evaluator, const struct node *node, bool *holds) {
    double number = 0;
    bool ok = evaluate_number(evaluator, node, "a condition", &number);
    *holds = number != 0 && !isnan(number);
    return ok;
}

static bool run_print(struct evaluator *evaluator, const struct node *item) {
    for (; item; item = item->next) {
        if (item->kind == NODE_STRING) {
            printf("%.*s", item->token->length - 2, item->token->text + 1);
        } else {
            struct value value = {0};
            bool ok = evaluate(evaluator, item, &value) && value_print(evaluator->engine, &value);
            value_destroy(&value);
            if (!ok) return false;
        }
        putchar(item->next ? ' ' : '\n');
    }
    return true;
}

static bool run_assert(struct evaluator *evaluator, const struct node *node) {
    bool holds = false;
    if (!evaluate_condition(evaluator, node->first_child, &holds)) return false;
    const char *text = node->token->text;
    return holds || FAIL(evaluator->error, 0, "failed: %.*s", (int)strcspn(text, "#}\r\n"), text);
}

static bool run(struct evaluator *evaluator, const struct node *node);

static bool run_while(struct evaluator *evaluator, const struct node *loop) {
    for (;;) {
        bool holds = false;
        if (!evaluate_condition(evaluator, loop->first_child, &holds)) return false;
        if (!holds) return true;
        if (!run(evaluator, loop->last_child)) return false;
    }
}

static bool run_for(struct evaluator *evaluator, const struct node *loop) {
    double first = 0, last = 0;
    if (!evaluate_number(evaluator, loop->first_child, "a loop's start", &first) ||
        !evaluate_number(evaluator, loop->first_child->next, "a loop's end", &last)) {
        return false;
    }
    for (int64_t step = 0; (double)step <= last - first; step++) {
        if (!assign(evaluator, loop->token, value_of_number(first + (double)step)) ||
            !run(evaluator, loop->last_child)) {
            return false;
        }
    }
    return true;
}

static bool run_block(struct evaluator *evaluator, const struct node *block) {
    for (const struct node *node = block->first_child; node; node = node->next) {
        if (run(evaluator, node)) continue;
        /* A statement is one line, and the innermost is the one to blame. */
        if (evaluator->error->line == 0) evaluator->error->line = node->token->line;
        return false;
    }
    return true;
}

static bool run(struct evaluator *evaluator, const struct node *node) {
    struct value value = {0};
    switch (node->kind) {
    case NODE_ASSIGN:
        return evaluate(evaluator, node->first_child, &value) &&
               assign(evaluator, node->token, value);
    case NODE_PRINT:
        return run_print(evaluator, node->first_child);
    case NODE_ASSERT:
        return run_assert(evaluator, node);
    case NODE_WHILE:
        return run_while(evaluator, node);
    case NODE_FOR:
        return run_for(evaluator, node);
    default:
        return run_block(evaluator, node);
    }
}

bool run_script(struct engine *engine, const struct node *script) {
    struct evaluator evaluator = {.engine = engine, .error = &engine->error};
    bool ok = run(&evaluator, script);
    while (evaluator.variables) {
        struct variable *variable = evaluator.variables;
        evaluator.variables = variable->next;
        value_destroy(&variable->value);
        free(variable);
    }
    return ok;
}
