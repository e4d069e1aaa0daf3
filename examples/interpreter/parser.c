/* Recursive descent. Each function returns its node, or NULL with the error set.
 *
 *   statement = NAME {"," NAME} "=" expression | NAME index ("=" | "+=") expression
 *             | "assert" expression | "print" item {"," item}
 *             | "while" expression block | "for" NAME "=" expression ":" expression block
 *   block     = "{" statements, one a line "}"
 *   item      = STRING | expression
 *   index     = "[" subscript ["," subscript] "]"
 *   subscript = ":" | expression [":" expression]
 *   operand   = primary {"'" | index}
 *   primary   = NUMBER | NAME | NAME "(" expression {"," expression} ")" | "(" expression ")"
 *             | ("-" | "!") expression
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
enum precedence { NOT_AN_OPERATOR, OR, AND, COMPARISON, SUM, PRODUCT, POWER };

static enum precedence precedence_of(const struct token *token) {
    static const struct {
        const char *symbol;
        enum precedence precedence;
    } operators[] = {{"|", OR},         {"&", AND},         {"<", COMPARISON},  {"<=", COMPARISON},
                     {">", COMPARISON}, {">=", COMPARISON}, {"==", COMPARISON}, {"!=", COMPARISON},
                     {"+", SUM},        {"-", SUM},         {"*", PRODUCT},     {"/", PRODUCT},
                     {"%", PRODUCT},    {"@", PRODUCT},     {"^", POWER}};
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

static struct node *parse_operators(struct parser *parser, enum precedence loosest);

static struct node *parse_expression(struct parser *parser) { return parse_operators(parser, OR); }

static struct node *parse_call(struct parser *parser) {
    struct node *call = take(parser, NODE_CALL);
    accept(parser, "(");
    do {
        if (!adopt(call, parse_expression(parser))) return NULL;
    } while (accept(parser, ","));
    return accept(parser, ")") ? call : expected(parser, "',' or ')'");
}

static struct node *parse_primary(struct parser *parser) {
    if (parser->token->kind == TOKEN_NUMBER) return take(parser, NODE_NUMBER);
    if (parser->token->kind == TOKEN_NAME) {
        return token_is(parser->token + 1, "(") ? parse_call(parser) : take(parser, NODE_VARIABLE);
    }
    if (token_is(parser->token, "-") || token_is(parser->token, "!")) {
        struct node *negation = take(parser, NODE_OPERATOR);
        return adopt(negation, parse_operators(parser, POWER));
    }
    if (!accept(parser, "(")) return expected(parser, "a value");
    struct node *inner = parse_expression(parser);
    return !inner || accept(parser, ")") ? inner : expected(parser, "')'");
}

static struct node *parse_subscript(struct parser *parser) {
    if (token_is(parser->token, ":")) return take(parser, NODE_RANGE);
    struct node *first = parse_expression(parser);
    if (!first || !token_is(parser->token, ":")) return first;
    struct node *range = adopt(take(parser, NODE_RANGE), first);
    return adopt(range, parse_expression(parser));
}

static struct node *parse_index(struct parser *parser, struct node *matrix) {
    struct node *index = adopt(take(parser, NODE_INDEX), matrix);
    if (!adopt(index, parse_subscript(parser))) return NULL;
    if (accept(parser, ",") && !adopt(index, parse_subscript(parser))) return NULL;
    return accept(parser, "]") ? index : expected(parser, "']'");
}

static struct node *parse_operand(struct parser *parser) {
    struct node *operand = parse_primary(parser);
    while (operand) {
        if (token_is(parser->token, "'")) {
            operand = adopt(take(parser, NODE_TRANSPOSE), operand);
        } else if (token_is(parser->token, "[")) {
            operand = parse_index(parser, operand);
        } else {
            break;
        }
    }
    return operand;
}

/* Reads operators no looser than `loosest`. Only ^ groups to the right. */
static struct node *parse_operators(struct parser *parser, enum precedence loosest) {
    if (!descend(parser)) return NULL;
    struct node *left = parse_operand(parser);
    while (left && precedence_of(parser->token) >= loosest) {
        enum precedence precedence = precedence_of(parser->token);
        struct node *operation = adopt(take(parser, NODE_OPERATOR), left);
        left =
            adopt(operation, parse_operators(parser, precedence == POWER ? POWER : precedence + 1));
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

static struct node *parse_assignment(struct parser *parser) {
    struct node names = {0};
    do {
        if (parser->token->kind != TOKEN_NAME) return expected(parser, "a variable");
        adopt(&names, take(parser, NODE_VARIABLE));
    } while (accept(parser, ","));
    if (!token_is(parser->token, "=")) return expected(parser, "'='");
    struct node *assignment = take(parser, NODE_ASSIGN);
    assignment->first_child = names.first_child;
    assignment->last_child = names.last_child;
    return adopt(assignment, parse_expression(parser));
}

static struct node *parse_update(struct parser *parser) {
    struct node *target = parse_index(parser, take(parser, NODE_VARIABLE));
    if (!target) return NULL;
    if (!token_is(parser->token, "=") && !token_is(parser->token, "+=")) {
        return expected(parser, "'=' or '+='");
    }
    struct node *update = adopt(take(parser, NODE_UPDATE), target);
    return adopt(update, parse_expression(parser));
}

static struct node *parse_for(struct parser *parser) {
    if (parser->token->kind != TOKEN_NAME) return expected(parser, "the loop's variable");
    struct node *loop = take(parser, NODE_FOR);
    if (!accept(parser, "=")) return expected(parser, "'='");
    if (!adopt(loop, parse_expression(parser))) return NULL;
    if (!accept(parser, ":")) return expected(parser, "':'");
    if (!adopt(loop, parse_expression(parser))) return NULL;
    return adopt(loop, parse_block(parser));
}

static struct node *parse_print(struct parser *parser) {
    struct node *print = take(parser, NODE_PRINT);
    do {
        bool is_string = parser->token->kind == TOKEN_STRING;
        print = adopt(print, is_string ? take(parser, NODE_STRING) : parse_expression(parser));
    } while (print && accept(parser, ","));
    return print;
}

static struct node *parse_condition(struct parser *parser, enum node_kind kind) {
    struct node *statement = take(parser, kind);
    return adopt(statement, parse_expression(parser));
}

static struct node *parse_statement(struct parser *parser) {
    if (accept(parser, "for")) return parse_for(parser);
    if (token_is(parser->token, "print")) return parse_print(parser);
    if (token_is(parser->token, "assert")) return parse_condition(parser, NODE_ASSERT);
    if (token_is(parser->token, "while")) {
        struct node *loop = parse_condition(parser, NODE_WHILE);
        return loop ? adopt(loop, parse_block(parser)) : NULL;
    }
    if (parser->token->kind != TOKEN_NAME) return expected(parser, "a statement");
    return token_is(parser->token + 1, "[") ? parse_update(parser) : parse_assignment(parser);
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
