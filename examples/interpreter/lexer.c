/* Cuts a script into tokens. A comment runs from # to the end of the line. */
#include "lexer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool token_is(const struct token *token, const char *text) {
    return strlen(text) == (size_t)token->length && memcmp(token->text, text, strlen(text)) == 0;
}

static const char *skip_blanks(const char *at) {
    at += strspn(at, " \t\r");
    return *at == '#' ? at + strcspn(at, "\n") : at;
}

/* Reads the token that starts at `token->text`. */
static bool scan(struct token *token, struct error *error) {
    const char *start = token->text, *end = start + 1;
    unsigned char first = (unsigned char)*start;
    if (first == '\0') {
        token->kind = TOKEN_END;
        end = start;
    } else if (first == '\n') {
        token->kind = TOKEN_NEWLINE;
    } else if (isdigit(first) || (first == '.' && isdigit((unsigned char)*end))) {
        char *number_end = NULL;
        token->kind = TOKEN_NUMBER;
        token->number = strtod(start, &number_end);
        end = number_end;
    } else if (isalpha(first) || first == '_') {
        token->kind = TOKEN_NAME;
        while (isalnum((unsigned char)*end) || *end == '_') end++;
    } else if (first == '"') {
        token->kind = TOKEN_STRING;
        end += strcspn(end, "\"\n");
        if (*end++ != '"') return FAIL(error, token->line, "the string has no closing quote");
    } else if (strchr("<>=!+", first) && *end == '=') {
        token->kind = TOKEN_SYMBOL;
        end++;
    } else if (strchr("+-*/%^@'<>=!&|()[]{},:", first)) {
        token->kind = TOKEN_SYMBOL;
    } else if (isprint(first)) {
        return FAIL(error, token->line, "unexpected character '%c'", first);
    } else {
        return FAIL(error, token->line, "unexpected byte 0x%02x", first);
    }
    token->length = (int)(end - start);
    return true;
}

bool lex(const char *script, struct tokens *out, struct error *error) {
    /* Every token but the last takes at least one character. */
    *out = (struct tokens){.items = calloc(strlen(script) + 1, sizeof *out->items)};
    if (!out->items) return FAIL(error, 1, "out of memory");

    const char *at = script;
    for (int line = 1;;) {
        struct token *token = &out->items[out->count++];
        *token = (struct token){.text = skip_blanks(at), .line = line};
        if (!scan(token, error)) return false;
        if (token->kind == TOKEN_END) return true;
        if (token->kind == TOKEN_NEWLINE) line++;
        at = token->text + token->length;
    }
}
