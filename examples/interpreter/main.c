/* An interpreter of matrix expressions on berth. docs/embedding.md walks through it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/support.h"
#include "evaluator.h"

enum { EXIT_USAGE = 2, MAX_SCRIPT_BYTES = 1 << 20 };

/* Fills `text`, which has room for MAX_SCRIPT_BYTES and a NUL. Returns the problem, or NULL. */
static const char *read_script(const char *path, char *text) {
    FILE *file = fopen(path, "rb");
    if (!file) return strerror(errno);
    size_t length = fread(text, 1, MAX_SCRIPT_BYTES + 1, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    fclose(file);
    if (problem) return problem;
    if (length > MAX_SCRIPT_BYTES) return "a script may be at most 1 MiB";
    text[length] = '\0';
    return strlen(text) == length ? NULL : "not a text file";
}

static int interpret(const char *name, const char *text) {
    struct engine engine = {.runtime = start_runtime()};
    struct tokens tokens = {0};
    struct node *script = NULL;
    int status = EXIT_USAGE;
    if (lex(text, &tokens, &engine.error) && parse(&tokens, &script, &engine.error)) {
        status = run_script(&engine, script) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (status != EXIT_SUCCESS) {
        fflush(stdout);
        fprintf(stderr, "%s:%d: %s\n", name, engine.error.line, engine.error.message);
    }
    free(script);
    free(tokens.items);
    check(berth_runtime_destroy(engine.runtime)); /* which fails if a matrix has leaked */
    return status;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "-e") == 0) return interpret("script", argv[2]);
    if (argc != 2 || argv[1][0] == '-') {
        fprintf(stderr, "usage: example-interpreter FILE\n       example-interpreter -e TEXT\n");
        return EXIT_USAGE;
    }
    static char text[MAX_SCRIPT_BYTES + 1];
    const char *problem = read_script(argv[1], text);
    if (!problem) return interpret(argv[1], text);
    fprintf(stderr, "%s: %s\n", argv[1], problem);
    return EXIT_USAGE;
}
