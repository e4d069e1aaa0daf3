/* A script's variables. They share elements until one of them is written. */
#include "variables.h"

#include <stdlib.h>
#include <string.h>

struct variable {
    const struct token *name;
    struct value value;
    struct variable *next;
};

static struct variable *find(struct variable *variable, const struct token *name) {
    while (variable && (variable->name->length != name->length ||
                        memcmp(variable->name->text, name->text, (size_t)name->length) != 0)) {
        variable = variable->next;
    }
    return variable;
}

static bool has_no_value(struct engine *engine, const struct token *name) {
    return FAIL(&engine->error, 0, "'%.*s' has no value", name->length, name->text);
}

bool variable_assign(struct engine *engine, struct variable **variables, const struct token *name,
                     struct value value) {
    struct variable *variable = find(*variables, name);
    if (!variable) {
        variable = malloc(sizeof *variable);
        if (!variable) {
            value_destroy(&value);
            return FAIL(&engine->error, 0, "out of memory");
        }
        *variable = (struct variable){.name = name, .next = *variables};
        *variables = variable;
    }
    value_destroy(&variable->value);
    variable->value = value;
    return true;
}

bool variable_read(struct engine *engine, struct variable *variables, const struct token *name,
                   struct value *out) {
    const struct variable *variable = find(variables, name);
    return variable ? value_share(engine, &variable->value, out) : has_no_value(engine, name);
}

/* Only variables count. Operations that are already queued see the old elements, since berth keeps
 * call order, and so does the write itself if its source overlaps its target. */
static bool is_shared(const struct variable *variables, const struct variable *variable) {
    for (const struct variable *other = variables; other; other = other->next) {
        if (other != variable && other->value.origin == variable->value.origin) return true;
    }
    return false;
}

bool variable_open(struct engine *engine, struct variable *variables, const struct token *name,
                   struct value *out) {
    struct variable *variable = find(variables, name);
    if (!variable) return has_no_value(engine, name);
    return value_make_matrix(engine, &variable->value) &&
           (!is_shared(variables, variable) ||
            value_replace_by_copy(engine, BERTH_F64, &variable->value)) &&
           value_share(engine, &variable->value, out);
}

void variables_destroy(struct variable *variables) {
    while (variables) {
        struct variable *next = variables->next;
        value_destroy(&variables->value);
        free(variables);
        variables = next;
    }
}
