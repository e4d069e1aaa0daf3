/* Recursive descent. Each function returns its node, or NULL with the error set.
 *
 *   statement = NAME "=" expression | "assert" expression | "print" item {"," item}
 *             | "while" expression block | "for" NAME "=" expression ":" expression block
 *   block     = "{" statements, one a line "}"
 *   item      = STRING | expression
 *   primary   = NUMBER | NAME | NAME "(" expression {"," expression} ")" | "(" expression ")"
 */
#include "parser.h"

#include <stdlib.h>

struct parser {
    const struct token *token; /* the next one */
    struct node *free_node;
    int depth;
    struct error *error;
};

/* From the loosest to the tightest. */
enum precedence { NOT_AN_OPERATOR, COMPARISON, SUM, PRODUCT, POWER };

static enum precedence precedence_of(const struct token *token) {
    static const struct {
        const char *symbol;
        enum precedence precedence;
    } operators[] = {{"<", COMPARISON},  {"<=", COMPARISON}, {">", COMPARISON}, {">=", COMPARISON},
                     {"==", COMPARISON}, {"!=", COMPARISON}, {"+", SUM},        {"-", SUM},
                     {"*", PRODUCT},     {"/", PRODUCT},     {"@", PRODUCT},    {"^", POWER}};
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        if (token_is(token, operators[i].symbol)) return operators[i].precedence;
    }
    return NOT_AN_OPERATOR;
}

static struct node *expected(struct parser *parser, const char *what) {
    const struct token *found = parser->token;
    if (found->kind == TOKEN_END || found->kind == TOKEN_NEWLINE) {
        error_set(parser->error, found->line, "expected %s before the end of the %s", what,
                  found->kind == TOKEN_END ? "script" : "line");
    } else {
        error_set(parser->error, found->line, "expected %s, but found '%.*s'", what, found->length,
                  found->text);
    }
    return NULL;
}

static bool accept(struct parser *parser, const char *text) {
    if (!token_is(parser->token, text)) return false;
    parser->token++;
    return true;
}

/* Makes a node of the next token. No token makes two, which bounds the number of nodes. */
static struct node *take(struct parser *parser, enum node_kind kind) {
    *parser->free_node = (struct node){.kind = kind, .token = parser->token++};
    return parser->free_node++;
}

/* Returns the parent, or NULL if the child failed to parse. */
static struct node *adopt(struct node *parent, struct node *child) {
    if (!child) return NULL;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
    parent->last_child = child;
    return parent;
}

static bool descend(struct parser *parser) {
    return ++parser->depth <= MAX_DEPTH ||
           FAIL(parser->error, parser->token->line, "nested more than %d deep", MAX_DEPTH);
}

static struct node *parse_expression(struct parser *parser, enum precedence loosest);

static struct node *parse_call(struct parser *parser) {
    struct node *call = take(parser, NODE_CALL);
    accept(parser, "(");
    do {
        if (!adopt(call, parse_expression(parser, COMPARISON))) return NULL;
    } while (accept(parser, ","));
    return accept(parser, ")") ? call : expected(parser, "',' or ')'");
}

static struct node *parse_primary(struct parser *parser) {
    if (parser->token->kind == TOKEN_NUMBER) return take(parser, NODE_NUMBER);
    if (parser->token->kind == TOKEN_NAME) {
        return token_is(parser->token + 1, "(") ? parse_call(parser) : take(parser, NODE_VARIABLE);
    }
    if (token_is(parser->token, "-")) {
        struct node *negation = take(parser, NODE_NEGATE);
        return adopt(negation, parse_expression(parser, POWER));
    }
    if (!accept(parser, "(")) return expected(parser, "a value");
    struct node *inner = parse_expression(parser, COMPARISON);
    return !inner || accept(parser, ")") ? inner : expected(parser, "')'");
}

/* Reads operators no looser than `loosest`. Only ^ groups to the right. */
static struct node *parse_expression(struct parser *parser, enum precedence loosest) {
    if (!descend(parser)) return NULL;
    struct node *left = parse_primary(parser);
    while (left && token_is(parser->token, "'")) left = adopt(take(parser, NODE_TRANSPOSE), left);
    while (left && precedence_of(parser->token) >= loosest) {
        enum precedence precedence = precedence_of(parser->token);
        struct node *operation = adopt(take(parser, NODE_OPERATOR), left);
        left = adopt(operation,
                     parse_expression(parser, precedence == POWER ? POWER : precedence + 1));
    }
    parser->depth--;
    return left;
}

static struct node *parse_statements(struct parser *parser, struct node *block);

static struct node *parse_block(struct parser *parser) {
    if (!token_is(parser->token, "{")) return expected(parser, "'{'");
    if (!descend(parser)) return NULL;
    struct node *block = parse_statements(parser, take(parser, NODE_BLOCK));
    parser->depth--;
    return !block || accept(parser, "}") ? block : expected(parser, "'}'");
}

/* Reads NAME "=" expression, with which an assignment and a for loop both start. */
static struct node *parse_binding(struct parser *parser, enum node_kind kind, const char *what) {
    if (parser->token->kind != TOKEN_NAME) return expected(parser, what);
    struct node *binding = take(parser, kind);
    if (!accept(parser, "=")) return expected(parser, "'='");
    return adopt(binding, parse_expression(parser, COMPARISON));
}

static struct node *parse_for(struct parser *parser) {
    struct node *loop = parse_binding(parser, NODE_FOR, "the loop's variable");
    if (!loop) return NULL;
    if (!accept(parser, ":")) return expected(parser, "':'");
    if (!adopt(loop, parse_expression(parser, COMPARISON))) return NULL;
    return adopt(loop, parse_block(parser));
}

static struct node *parse_print(struct parser *parser) {
    struct node *print = take(parser, NODE_PRINT);
    do {
        bool is_string = parser->token->kind == TOKEN_STRING;
        print = adopt(print,
                      is_string ? take(parser, NODE_STRING) : parse_expression(parser, COMPARISON));
    } while (print && accept(parser, ","));
    return print;
}

static struct node *parse_condition(struct parser *parser, enum node_kind kind) {
    struct node *statement = take(parser, kind);
    return adopt(statement, parse_expression(parser, COMPARISON));
}

static struct node *parse_statement(struct parser *parser) {
    if (accept(parser, "for")) return parse_for(parser);
    if (token_is(parser->token, "print")) return parse_print(parser);
    if (token_is(parser->token, "assert")) return parse_condition(parser, NODE_ASSERT);
    if (token_is(parser->token, "while")) {
        struct node *loop = parse_condition(parser, NODE_WHILE);
        return loop ? adopt(loop, parse_block(parser)) : NULL;
    }
    return parse_binding(parser, NODE_ASSIGN, "a statement");
}

static bool ends_block(const struct token *token) {
    return token->kind == TOKEN_END || token_is(token, "}");
}

static struct node *parse_statements(struct parser *parser, struct node *block) {
    while (!ends_block(parser->token)) {
        if (accept(parser, "\n")) continue;
        if (!adopt(block, parse_statement(parser))) return NULL;
        if (!ends_block(parser->token) && !accept(parser, "\n")) {
            return expected(parser, "the end of the line");
        }
    }
    return block;
}

bool parse(const struct tokens *tokens, struct node **out, struct error *error) {
    struct node *nodes = *out = calloc(tokens->count + 1, sizeof **out);
    if (!nodes) return FAIL(error, 1, "out of memory");
    nodes[0] = (struct node){.kind = NODE_BLOCK, .token = tokens->items};
    struct parser parser = {.token = tokens->items, .free_node = nodes + 1, .error = error};
    if (!parse_statements(&parser, nodes)) return false;
    return parser.token->kind == TOKEN_END || expected(&parser, "a statement");
}
