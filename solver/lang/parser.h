/* What the parser's files share: parse.c reads Python's operators and parse_c.c C's, names.c names,
 * and calls.c calls. */
#ifndef SG_PARSER_H
#define SG_PARSER_H

#include "solver/lang/groups.h"
#include "solver/lang/lexer.h"
#include "solver/lang/parse.h"

typedef struct sg_parser {
    sg_lexer lexer;
    sg_work *work;
    sg_scope *scope;
    sg_terms *terms;
    sg_dialect dialect;
    sg_groups *groups;
    const char *text_end;
    unsigned nesting;
    SG_VECTOR(sg_fraction) operands; /* a stack, for operators and calls of any length */
    /* If the subexpressions are wanted: those so far, and the definitions that were mentioned. */
    sg_subexpressions *parts;
    sg_index_list *mentioned;
} sg_parser;

sg_fraction sg_parse_expression(sg_parser *parser);

sg_fraction sg_parse_c_expression(sg_parser *parser);

/* A name, a literal or a bracketed expression. */
sg_fraction sg_parse_atom(sg_parser *parser);

/* Counts one more level of nesting, which the caller takes off again. */
void sg_parser_enter(sg_parser *parser);

void sg_parser_add_part(sg_parser *parser, const char *start, sg_fraction value);

/* Notes that the text from `start` to the last token that was passed has this value. */
static inline sg_fraction sg_parser_note(sg_parser *parser, const char *start, sg_fraction value) {
    if (parser->parts)
        sg_parser_add_part(parser, start, value);
    return value;
}

/* The same for a prefix operator on `operand`. */
sg_fraction sg_parser_note_signed(sg_parser *parser, const char *start, sg_fraction operand,
                                  sg_fraction value);

/* Notes the value so far of a run of `op`, whose latest operand has just been pushed. `sofar` is
 * what this gave for the operand before. */
sg_fraction sg_parser_note_run(sg_parser *parser, const char *start, sg_op op, sg_fraction sofar);

/* Pushes the items of the tuple, list or set that starts here. Returns false if none does. */
bool sg_parse_items(sg_parser *parser);

/* A symbol, a dimension of an input, or a call. */
sg_fraction sg_parse_name(sg_parser *parser);

/* Reads `.bit_length()` if that starts here. */
bool sg_parse_bit_length(sg_parser *parser);

/* The value of a symbol or a defined name; `place` is where the name stands, for the error. */
sg_fraction sg_parse_symbol(sg_parser *parser, const char *name, size_t length, const char *place);

/* The arguments that start here, applied to the function with this name. */
sg_fraction sg_parse_call(sg_parser *parser, const char *name, size_t length, const char *place);

/* Pops the operands from `first` on, and applies the operator to them. */
static inline sg_fraction sg_parser_reduce(sg_parser *parser, sg_op op, size_t first) {
    size_t count = parser->operands.count - first;
    parser->operands.count = first;
    return sg_fraction_apply(parser->work, parser->terms, op, parser->operands.items + first,
                             count);
}

static inline void sg_parser_push(sg_parser *parser, sg_fraction operand) {
    SG_PUSH(parser->work, parser->operands, operand);
}

static inline sg_fraction sg_parser_unary(sg_parser *parser, sg_op op, sg_fraction a) {
    return sg_fraction_apply(parser->work, parser->terms, op, &a, 1);
}

static inline sg_fraction sg_parser_binary(sg_parser *parser, sg_op op, sg_fraction a,
                                           sg_fraction b) {
    if (!a.bottom && !b.bottom)
        return sg_whole(sg_term_binary(parser->work, parser->terms, op, a.top, b.top));
    return sg_fraction_apply(parser->work, parser->terms, op, (sg_fraction[]){a, b}, 2);
}

static inline sg_fraction sg_parser_if(sg_parser *parser, sg_fraction condition,
                                       sg_fraction if_true, sg_fraction if_false) {
    return sg_fraction_apply(parser->work, parser->terms, SG_IF,
                             (sg_fraction[]){condition, if_true, if_false}, 3);
}

static inline sg_fraction sg_parser_ceil_div(sg_parser *parser, sg_fraction a, sg_fraction b) {
    sg_fraction negated = sg_parser_unary(parser, SG_NEG, a);
    return sg_parser_unary(parser, SG_NEG, sg_parser_binary(parser, SG_FLOOR_DIV, negated, b));
}

static inline sg_fraction sg_parser_number(sg_parser *parser, int64_t value) {
    return sg_whole(sg_term_small(parser->work, parser->terms, value));
}

#endif
