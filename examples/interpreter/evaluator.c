/* Walks the tree. It runs ahead of the hardware, and waits only where the script needs a number:
 * in a condition, a size, the bounds of a loop or a range, or a print. */
#include "evaluator.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "builtins.h"
#include "subscript.h"
#include "variables.h"

struct evaluator {
    struct engine *engine;
    struct error *error;
    struct variable *variables;
    int depth;
};

static int count_children(const struct node *node) {
    int count = 0;
    for (const struct node *child = node->first_child; child; child = child->next) count++;
    return count;
}

static bool evaluate(struct evaluator *evaluator, const struct node *node, struct value *out);

/* Fills `wanted` zeroed results. The arguments die as soon as the operation on them is queued, so
 * berth can reuse their memory the moment it has run. */
static bool evaluate_call(struct evaluator *evaluator, const struct node *node, int wanted,
                          struct value *results) {
    struct call call = {0};
    bool ok = call_prepare(evaluator->engine, node->token, count_children(node), wanted, &call);
    struct value *argument = call.arguments;
    for (const struct node *child = node->first_child; ok && child; child = child->next) {
        ok = evaluate(evaluator, child, argument++);
    }
    ok = ok && call_apply(evaluator->engine, &call);
    for (int i = 0; ok && i < wanted; i++) results[i] = value_move(&call.results[i]);
    call_destroy(&call);
    return ok;
}

static bool evaluate_transpose(struct evaluator *evaluator, const struct node *node,
                               struct value *out) {
    struct value operand = {0};
    bool ok = evaluate(evaluator, node->first_child, &operand) &&
              value_transpose(evaluator->engine, &operand, out);
    value_destroy(&operand);
    return ok;
}

static bool evaluate_subscript(struct evaluator *evaluator, const struct node *node,
                               struct subscript *out) {
    if (node->kind != NODE_RANGE) {
        out->kind = SUBSCRIPT_VALUE;
        return evaluate(evaluator, node, &out->first);
    }
    out->kind = node->first_child ? SUBSCRIPT_RANGE : SUBSCRIPT_ALL;
    return !node->first_child || (evaluate(evaluator, node->first_child, &out->first) &&
                                  evaluate(evaluator, node->last_child, &out->last));
}

static bool evaluate_subscripts(struct evaluator *evaluator, const struct node *index,
                                struct subscripts *out) {
    for (const struct node *node = index->first_child->next; node; node = node->next) {
        if (!evaluate_subscript(evaluator, node, &out->items[out->count++])) return false;
    }
    return true;
}

static bool evaluate_index(struct evaluator *evaluator, const struct node *index,
                           struct value *out) {
    struct value matrix = {0};
    struct subscripts subscripts = {0};
    bool ok = evaluate(evaluator, index->first_child, &matrix) &&
              value_make_matrix(evaluator->engine, &matrix) &&
              evaluate_subscripts(evaluator, index, &subscripts) &&
              subscripts_read(evaluator->engine, &matrix, &subscripts, out);
    subscripts_destroy(&subscripts);
    value_destroy(&matrix);
    return ok;
}

static bool compute(struct evaluator *evaluator, const struct node *node, struct value *out) {
    switch (node->kind) {
    case NODE_NUMBER:
        *out = value_of_number(node->token->number);
        return true;
    case NODE_VARIABLE:
        return variable_read(evaluator->engine, evaluator->variables, node->token, out);
    case NODE_TRANSPOSE:
        return evaluate_transpose(evaluator, node, out);
    case NODE_INDEX:
        return evaluate_index(evaluator, node, out);
    default: /* an operator is a call by another spelling */
        return evaluate_call(evaluator, node, 1, out);
    }
}

/* Fills a zeroed `out`, or leaves it zeroed. */
static bool evaluate(struct evaluator *evaluator, const struct node *node, struct value *out) {
    bool ok = ++evaluator->depth <= MAX_DEPTH
                  ? compute(evaluator, node, out)
                  : FAIL(evaluator->error, 0, "nested more than %d deep", MAX_DEPTH);
    evaluator->depth--;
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

static bool assign(struct evaluator *evaluator, const struct token *name, struct value value) {
    return variable_assign(evaluator->engine, &evaluator->variables, name, value);
}

static bool run_assign(struct evaluator *evaluator, const struct node *node) {
    const struct node *name = node->first_child, *source = node->last_child;
    int count = count_children(node) - 1;
    if (count > 1 && source->kind != NODE_CALL) {
        return FAIL(evaluator->error, 0, "only a function can give %d results", count);
    }
    struct value values[MAX_RESULTS] = {{0}};
    bool ok = count == 1 ? evaluate(evaluator, source, values)
                         : evaluate_call(evaluator, source, count, values);
    for (int i = 0; ok && i < count; i++, name = name->next) {
        ok = assign(evaluator, name->token, value_move(&values[i]));
    }
    for (int i = 0; i < MAX_RESULTS; i++) value_destroy(&values[i]);
    return ok;
}

static bool run_update(struct evaluator *evaluator, const struct node *node) {
    struct engine *engine = evaluator->engine;
    const struct node *index = node->first_child;
    berth_combine combine = token_is(node->token, "+=") ? BERTH_ACCUMULATE : BERTH_REPLACE;
    struct value source = {0}, target = {0};
    struct subscripts subscripts = {0};
    bool ok = evaluate_subscripts(evaluator, index, &subscripts) &&
              evaluate(evaluator, node->last_child, &source) &&
              value_make_matrix(engine, &source) &&
              variable_open(engine, evaluator->variables, index->first_child->token, &target) &&
              subscripts_write(engine, &target, &subscripts, &source, combine);
    subscripts_destroy(&subscripts);
    value_destroy(&source);
    value_destroy(&target);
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
    switch (node->kind) {
    case NODE_ASSIGN:
        return run_assign(evaluator, node);
    case NODE_UPDATE:
        return run_update(evaluator, node);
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
    variables_destroy(evaluator.variables);
    return ok;
}
