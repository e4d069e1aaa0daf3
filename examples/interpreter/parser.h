/* Builds a syntax tree from tokens. */
#ifndef INTERPRETER_PARSER_H
#define INTERPRETER_PARSER_H

#include "lexer.h"

/* Deeper trees are refused, so that recursion over them cannot exhaust the stack. */
enum { MAX_DEPTH = 200 };

/* Each kind, with its children. */
enum node_kind {
    NODE_NUMBER,
    NODE_STRING,
    NODE_VARIABLE,
    NODE_TRANSPOSE, /* operand */
    NODE_OPERATOR,  /* one operand or two */
    NODE_CALL,      /* arguments */
    NODE_INDEX,     /* matrix, one subscript or two */
    NODE_RANGE,     /* first, last; or none, for all */
    NODE_ASSIGN,    /* variables, value */
    NODE_UPDATE,    /* a NODE_INDEX of a variable, value */
    NODE_PRINT,     /* strings and values */
    NODE_ASSERT,    /* condition */
    NODE_WHILE,     /* condition, block */
    NODE_FOR,       /* first, last, block */
    NODE_BLOCK      /* statements */
};

struct node {
    enum node_kind kind;
    const struct token *token; /* the literal, name, operator or keyword */
    struct node *first_child, *last_child, *next;
};

/* `*out` is one allocation, which starts with the script's outer block. The caller frees it, even
 * after a failure. */
bool parse(const struct tokens *tokens, struct node **out, struct error *error);

#endif
