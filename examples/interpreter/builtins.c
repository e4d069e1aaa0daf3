/* Finds a builtin by its name, and calls it. */
#include "builtins.h"

#include <string.h>

/* Prefers a builtin that takes so many arguments, since "-" names two. */
static const struct builtin *find(const struct token *name, int argument_count) {
    static const struct builtin *const tables[] = {elementwise_builtins, generator_builtins,
                                                   data_builtins, algebra_builtins, NULL};
    const struct builtin *found = NULL;
    for (const struct builtin *const *table = tables; *table; table++) {
        for (const struct builtin *builtin = *table; builtin->name; builtin++) {
            if (!token_is(name, builtin->name)) continue;
            if (builtin->argument_count == argument_count) return builtin;
            found = builtin;
        }
    }
    return found;
}

static const struct builtin *find_with_axis(const struct token *name, int argument_count,
                                            berth_axis *axis) {
    enum { PREFIX_LENGTH = sizeof "row_" - 1 };
    bool by_row = strncmp(name->text, "row_", PREFIX_LENGTH) == 0;
    if (!by_row && strncmp(name->text, "col_", PREFIX_LENGTH) != 0) return NULL;
    *axis = by_row ? BERTH_EACH_ROW : BERTH_EACH_COL;
    struct token rest = {.text = name->text + PREFIX_LENGTH,
                         .length = name->length - PREFIX_LENGTH};
    const struct builtin *builtin = find(&rest, argument_count);
    return builtin && builtin->has_axes ? builtin : NULL;
}

static const char *plural(int count) { return count == 1 ? "" : "s"; }

bool call_prepare(struct engine *engine, const struct token *name, int argument_count, int wanted,
                  struct call *call) {
    berth_axis axis = BERTH_ALL;
    const struct builtin *builtin = find(name, argument_count);
    if (!builtin) builtin = find_with_axis(name, argument_count, &axis);
    if (!builtin) {
        return FAIL(&engine->error, 0, "there is no function '%.*s'", name->length, name->text);
    }
    if (argument_count != builtin->argument_count) {
        return FAIL(&engine->error, 0, "%.*s takes %d argument%s, not %d", name->length, name->text,
                    builtin->argument_count, plural(builtin->argument_count), argument_count);
    }
    if (wanted > builtin->result_count) {
        return FAIL(&engine->error, 0, "%.*s gives %d result%s, not %d", name->length, name->text,
                    builtin->result_count, plural(builtin->result_count), wanted);
    }
    *call = (struct call){.builtin = builtin, .axis = axis, .wanted = wanted};
    return true;
}

bool call_apply(struct engine *engine, struct call *call) {
    const struct builtin *builtin = call->builtin;
    for (int i = 0; i < builtin->argument_count && !builtin->takes_numbers; i++) {
        if (!value_make_matrix(engine, &call->arguments[i])) return false;
    }
    return builtin->apply(engine, call);
}

void call_destroy(struct call *call) {
    for (int i = 0; i < MAX_ARGUMENTS; i++) value_destroy(&call->arguments[i]);
    for (int i = 0; i < MAX_RESULTS; i++) value_destroy(&call->results[i]);
}
