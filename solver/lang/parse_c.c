/* C's operators, casts and functions, on integers of any size and doubles. A term that may be a
 * float is always one here, as C's types are static. */
#include "solver/lang/parser.h"

#include <string.h>

typedef enum {
    NO_OPERATOR,
    EITHER,
    BOTH,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUALITY,
    ORDER,
    SHIFT,
    SUM,
    PRODUCT
} level;

static const struct {
    level level;
    sg_op op;
} infix[SG_TOKEN_COUNT] = {
    [SG_T_OR] = {EITHER, SG_OR},
    [SG_T_AND] = {BOTH, SG_AND},
    [SG_T_BAR] = {BIT_OR, SG_BIT_OR},
    [SG_T_CARET] = {BIT_XOR, SG_BIT_XOR},
    [SG_T_AMPERSAND] = {BIT_AND, SG_BIT_AND},
    [SG_T_EQ] = {EQUALITY, SG_EQ},
    [SG_T_NE] = {EQUALITY, SG_NE},
    [SG_T_LT] = {ORDER, SG_LT},
    [SG_T_LE] = {ORDER, SG_LE},
    [SG_T_GT] = {ORDER, SG_GT},
    [SG_T_GE] = {ORDER, SG_GE},
    [SG_T_SHIFT_LEFT] = {SHIFT, SG_SHIFT_LEFT},
    [SG_T_SHIFT_RIGHT] = {SHIFT, SG_SHIFT_RIGHT},
    [SG_T_PLUS] = {SUM, SG_ADD},
    [SG_T_MINUS] = {SUM, SG_ADD},
    [SG_T_STAR] = {PRODUCT, SG_MUL},
    [SG_T_SLASH] = {PRODUCT, SG_FLOOR_DIV},
    [SG_T_PERCENT] = {PRODUCT, SG_MOD},
};

typedef enum {
    NO_TYPE,
    SIGNED,
    TRUTH,
    DOUBLE,
    UNMODELLED /* it wraps round, or rounds to fewer bits */
} type;

static sg_fraction parse_operators(sg_parser *parser, level loosest);

static bool is_double(sg_fraction a) {
    return a.bottom || a.top->type == SG_NUMBER;
}

static sg_fraction as_double(sg_parser *parser, sg_fraction a) {
    return a.top->op == SG_REAL ? a : sg_parser_unary(parser, SG_TO_FLOAT, a);
}

static sg_fraction as_truth(sg_parser *parser, sg_fraction a) {
    return !a.bottom && a.top->type == SG_TRUTH
               ? a
               : sg_parser_binary(parser, SG_NE, a, sg_parser_number(parser, 0));
}

/* C's usual arithmetic conversions. */
static void balance(sg_parser *parser, sg_fraction *a, sg_fraction *b) {
    if (is_double(*a) != is_double(*b))
        *(is_double(*a) ? b : a) = as_double(parser, is_double(*a) ? *b : *a);
}

static type type_named(const sg_parser *parser, const sg_lexer *lexer) {
    static const struct {
        const char *name;
        type type;
    } types[] = {{"int", SIGNED},          {"long", SIGNED},         {"signed", SIGNED},
                 {"int32_t", SIGNED},      {"int64_t", SIGNED},      {"ptrdiff_t", SIGNED},
                 {"ssize_t", SIGNED},      {"bool", TRUTH},          {"double", DOUBLE},
                 {"float", UNMODELLED},    {"unsigned", UNMODELLED}, {"size_t", UNMODELLED},
                 {"uint32_t", UNMODELLED}, {"uint64_t", UNMODELLED}, {"short", UNMODELLED},
                 {"char", UNMODELLED}};
    size_t length = (size_t)(lexer->end - lexer->start);
    for (size_t i = 0; i < SG_COUNT_OF(types); i++)
        if (sg_lexer_at(lexer, types[i].name) &&
            sg_scope_find_symbol(parser->scope, lexer->start, length) < 0 &&
            sg_scope_find_definition(parser->scope, lexer->start, length) < 0)
            return types[i].type;
    return NO_TYPE;
}

/* Reads a type that lies between `open` and `close`, if one starts here. */
static type parse_type(sg_parser *parser, sg_token open, sg_token close) {
    sg_lexer ahead = parser->lexer;
    if (!sg_lexer_accept(&ahead, open))
        return NO_TYPE;
    type found = NO_TYPE;
    for (type word; (word = type_named(parser, &ahead)); sg_lexer_advance(&ahead))
        found = found && word != found ? UNMODELLED : word;
    if (!found || !sg_lexer_accept(&ahead, close))
        return NO_TYPE;
    if (found == UNMODELLED)
        sg_lexer_fail(&parser->lexer, SG_SYNTAX, parser->lexer.start,
                      "this cast wraps round or rounds, which is not modelled; casts are to signed "
                      "integers, bool and double",
                      NULL);
    parser->lexer = ahead;
    return found;
}

static sg_fraction cast(sg_parser *parser, type to, sg_fraction a) {
    if (to == SIGNED)
        return is_double(a) ? sg_parser_unary(parser, SG_TRUNC, a) : a;
    return to == TRUTH ? as_truth(parser, a) : as_double(parser, a);
}

/* The functions that mean something else in Python. Any other name is read as it is there. */
static sg_fraction parse_primary(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    const char *start = lexer->start;
    if (sg_lexer_at(lexer, "static_cast")) {
        sg_lexer_advance(lexer);
        type to = parse_type(parser, SG_T_LT, SG_T_GT);
        if (!to || lexer->token != SG_T_OPEN)
            sg_lexer_expected(lexer, to ? "'('" : "a type in angle brackets");
        return sg_parser_note(parser, start, cast(parser, to, sg_parse_atom(parser)));
    }
    bool is_call = lexer->token == SG_T_NAME && lexer->end[strspn(lexer->end, " \t\r\n")] == '(';
    if (is_call && (sg_lexer_at(lexer, "round") || sg_lexer_at(lexer, "float")))
        sg_lexer_fail(lexer, SG_SYNTAX, start, "C rounds here in a way that is not modelled", NULL);
    bool gives_double = is_call && (sg_lexer_at(lexer, "floor") || sg_lexer_at(lexer, "ceil") ||
                                    sg_lexer_at(lexer, "trunc"));
    sg_fraction value = sg_parse_atom(parser);
    return gives_double || (is_call && is_double(value)) ? as_double(parser, value) : value;
}

static sg_fraction apply_prefix(sg_parser *parser, sg_token sign, sg_fraction a) {
    if (sign == SG_T_TILDE)
        return sg_parser_binary(parser, SG_BIT_XOR, a, sg_parser_number(parser, -1));
    return sign == SG_T_PLUS ? a : sg_parser_unary(parser, sign == SG_T_NOT ? SG_NOT : SG_NEG, a);
}

static sg_fraction parse_unary(sg_parser *parser) {
    const char *start = parser->lexer.start;
    sg_token sign = parser->lexer.token;
    type to = parse_type(parser, SG_T_OPEN, SG_T_CLOSE);
    if (!to && sign != SG_T_MINUS && sign != SG_T_PLUS && sign != SG_T_TILDE && sign != SG_T_NOT)
        return parse_primary(parser);
    if (!to)
        sg_lexer_advance(&parser->lexer);
    sg_parser_enter(parser);
    sg_fraction operand = parse_unary(parser);
    parser->nesting--;
    return sg_parser_note_signed(parser, start, operand,
                                 to ? cast(parser, to, operand)
                                    : apply_prefix(parser, sign, operand));
}

/* A run of one operator that takes any number of arguments. */
static sg_fraction parse_run(sg_parser *parser, const char *start, sg_fraction left) {
    sg_lexer *lexer = &parser->lexer;
    sg_op op = infix[lexer->token].op;
    level own = infix[lexer->token].level;
    size_t first = parser->operands.count;
    sg_parser_push(parser, left = own <= BOTH ? as_truth(parser, left) : left);
    while (infix[lexer->token].op == op) {
        bool minus = lexer->token == SG_T_MINUS;
        sg_lexer_advance(lexer);
        sg_fraction right = parse_operators(parser, own + 1);
        sg_parser_push(parser, own <= BOTH ? as_truth(parser, right)
                               : minus     ? sg_parser_unary(parser, SG_NEG, right)
                                           : right);
        left = sg_parser_note_run(parser, start, op, left);
    }
    return sg_parser_reduce(parser, op, first);
}

static sg_fraction parse_infix(sg_parser *parser, sg_fraction left) {
    sg_lexer *lexer = &parser->lexer;
    const char *place = lexer->start;
    sg_op op = infix[lexer->token].op;
    level own = infix[lexer->token].level;
    sg_lexer_advance(lexer);
    sg_fraction right = parse_operators(parser, own + 1);
    balance(parser, &left, &right);
    if (is_double(left) && (op == SG_MOD || sg_op_has(op, SG_ON_INTEGERS)))
        sg_lexer_fail(lexer, SG_SYNTAX, place, "in C this operator takes only integers", NULL);
    if (own == PRODUCT && !is_double(left))
        return sg_whole(sg_truncated(parser->work, parser->terms, op, left.top, right.top));
    return sg_parser_binary(parser, own == PRODUCT ? SG_TRUE_DIV : op, left, right);
}

static sg_fraction parse_operators(sg_parser *parser, level loosest) {
    const char *start = parser->lexer.start;
    sg_fraction left = parse_unary(parser);
    while (infix[parser->lexer.token].level >= loosest)
        left = sg_op_has(infix[parser->lexer.token].op, SG_FOLDS)
                   ? parse_run(parser, start, left)
                   : sg_parser_note(parser, start, parse_infix(parser, left));
    return left;
}

/* `a ? b : c ? d : e` is a chain, and not nesting. */
sg_fraction sg_parse_c_expression(sg_parser *parser) {
    sg_parser_enter(parser);
    size_t first = parser->operands.count;
    sg_fraction value = parse_operators(parser, EITHER);
    while (sg_lexer_accept(&parser->lexer, SG_T_QUESTION)) {
        sg_parser_push(parser, value);
        sg_parser_push(parser, sg_parse_c_expression(parser));
        sg_lexer_expect(&parser->lexer, SG_T_COLON, "':'");
        value = parse_operators(parser, EITHER);
    }
    for (; parser->operands.count > first; parser->operands.count -= 2) {
        sg_fraction *branch = &parser->operands.items[parser->operands.count - 2];
        balance(parser, &branch[1], &value);
        value = sg_parser_if(parser, branch[0], branch[1], value);
    }
    parser->nesting--;
    return value;
}
