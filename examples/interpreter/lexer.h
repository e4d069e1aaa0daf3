/* Cuts a script into tokens. */
#ifndef INTERPRETER_LEXER_H
#define INTERPRETER_LEXER_H

#include <stddef.h>

#include "error.h"

enum token_kind { TOKEN_END, TOKEN_NEWLINE, TOKEN_NUMBER, TOKEN_NAME, TOKEN_STRING, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    const char *text; /* points into the script; a string keeps its quotes */
    int length, line;
    double number;
};

struct tokens {
    struct token *items; /* the last is TOKEN_END */
    size_t count;
};

/* The script must be shorter than INT_MAX and outlive the tokens. The caller frees `out->items`,
 * even after a failure. */
bool lex(const char *script, struct tokens *out, struct error *error);

bool token_is(const struct token *token, const char *text);

#endif
