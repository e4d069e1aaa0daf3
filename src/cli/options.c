/* berth options: the library's option table, with the values that the environment gives. */
#include <limits.h>
#include <stdio.h>

#include "cli/report.h"

static const char *or_unset(const char *value) { return *value ? value : "(unset)"; }

static exit_status print_text(const berth_config *config) {
    for (int i = 0; berth_option_name(i); i++) {
        char value[PATH_MAX];
        berth_status status = berth_config_get(config, berth_option_name(i), value, sizeof value);
        if (status != BERTH_OK) return outcome_of(status);
        printf("%sBERTH_%s = %s\n", i == 0 ? "" : "\n", berth_option_name(i),
               or_unset(*value ? value : berth_option_default(i)));
        printf("  meaning: %s\n", berth_option_meaning(i));
        printf("  accepts: %s\n", berth_option_accepts(i));
        printf("  default: %s\n", or_unset(berth_option_default(i)));
    }
    return EXIT_OK;
}

static void print_cell(const char *text) {
    putchar(' ');
    for (; *text; text++) {
        if (*text == '|') putchar('\\');
        putchar(*text);
    }
    fputs(" |", stdout);
}

static exit_status print_markdown(void) {
    puts("| variable | default | accepts | meaning |\n|---|---|---|---|");
    for (int i = 0; berth_option_name(i); i++) {
        printf("| `BERTH_%s` |", berth_option_name(i));
        print_cell(or_unset(berth_option_default(i)));
        print_cell(berth_option_accepts(i));
        print_cell(berth_option_meaning(i));
        putchar('\n');
    }
    return EXIT_OK;
}

static exit_status run(const invocation *call) {
    return call->flags[FLAG_MARKDOWN] ? print_markdown() : print_text(call->config);
}

const command options_command = {
    .name = "options",
    .forms = {"[--markdown]"},
    .summary = "List every option with its value, default and meaning",
    .flags = FLAG_BIT(FLAG_MARKDOWN),
    .run = run,
};
