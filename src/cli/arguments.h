/* Reads a command's arguments, and says how they are spelled. */
#pragma once

#include "cli/command.h"

/* A word that stands for a value of one of berth's enums. A list ends with a NULL name. */
typedef struct choice {
    const char *name;
    int value;
} choice;

/* Sorts `arguments`, which start with the name of `call`'s command, into its flags and words. Flags
 * may come anywhere before a "--". The words are gathered in `arguments`, after the name. */
exit_status parse_arguments(int count, char **arguments, invocation *call);

/* Finds `word` among `choices`, or fails with a list of what `subject` accepts. */
exit_status parse_choice(const char *subject, const char *word, const choice *choices, int *value);

/* The axis that --by names; BERTH_ALL without it. */
exit_status parse_axis(const invocation *call, berth_axis *axis);

/* Reports the mistake, then the command's forms. Returns EXIT_USAGE. */
exit_status fail_usage(const invocation *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void print_command_help(const command *subject);
