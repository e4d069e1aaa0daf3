/* The berth program: finds the command, gives it a runtime, and sees that its output arrived. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/report.h"

static const command *const commands[] = {
    &info_command,   &features_command, &options_command,   &explain_command, &solve_command,
    &matmul_command, &reduce_command,   &calibrate_command, &check_command,   &run_command,
};

static void print_help(FILE *stream) {
    fputs(
        "usage: berth COMMAND [ARGUMENT...]\n"
        "       berth --help | --version\n\n"
        "Places linear algebra on GPUs or the CPU, and says why.\n\n",
        stream);
    for (int i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'berth COMMAND --help' has the details. Options are BERTH_* environment variables.\n",
          stream);
}

static const command *find_command(const char *name) {
    for (int i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0) return commands[i];
    return NULL;
}

static exit_status run_with_runtime(invocation *call) {
    berth_status started = berth_config_create(&call->config);
    if (started == BERTH_OK) started = berth_config_read_environment(call->config);
    if (started == BERTH_OK) started = berth_runtime_create(call->config, &call->runtime);

    exit_status status = started == BERTH_OK ? call->command->run(call) : outcome_of(started);

    exit_status ended = outcome_of(berth_runtime_destroy(call->runtime));
    berth_config_destroy(call->config);
    return status == EXIT_OK ? ended : status;
}

static exit_status dispatch(int count, char **arguments) {
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("berth %s\n", berth_version());
        return EXIT_OK;
    }
    invocation call = {.command = find_command(name)};
    if (!call.command)
        return fail(EXIT_USAGE, "unknown command '%s'; 'berth --help' lists them", name);
    if (parse_arguments(count, arguments, &call) != EXIT_OK) return EXIT_USAGE;
    if (!call.flags[FLAG_HELP]) return run_with_runtime(&call);
    print_command_help(call.command);
    return EXIT_OK;
}

static exit_status finish_output(void) {
    if (fflush(stdout) != 0)
        return fail(EXIT_FAILED, "cannot write to standard output: %s", strerror(errno));
    return ferror(stdout) ? fail(EXIT_FAILED, "cannot write to standard output") : EXIT_OK;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    exit_status status = dispatch(argc - 1, argv + 1);
    return (int)(status == EXIT_OK ? finish_output() : status);
}
