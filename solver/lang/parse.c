#include "solver/lang/parse.h"

#include "solver/base/limits.h"
#include "solver/base/text.h"
#include "solver/lang/parser.h"
#include "solver/lang/precedence.h"

#include <string.h>

static const struct {
    sg_precedence precedence;
    sg_op op;
} infix[SG_TOKEN_COUNT] = {
    [SG_T_OR] = {SG_P_OR, SG_OR},
    [SG_T_AND] = {SG_P_AND, SG_AND},
    [SG_T_NOT] = {SG_P_COMPARISON, SG_NE},
    [SG_T_IN] = {SG_P_COMPARISON, SG_EQ},
    [SG_T_EQ] = {SG_P_COMPARISON, SG_EQ},
    [SG_T_NE] = {SG_P_COMPARISON, SG_NE},
    [SG_T_LT] = {SG_P_COMPARISON, SG_LT},
    [SG_T_LE] = {SG_P_COMPARISON, SG_LE},
    [SG_T_GT] = {SG_P_COMPARISON, SG_GT},
    [SG_T_GE] = {SG_P_COMPARISON, SG_GE},
    [SG_T_BAR] = {SG_P_BIT_OR, SG_BIT_OR},
    [SG_T_CARET] = {SG_P_BIT_XOR, SG_BIT_XOR},
    [SG_T_AMPERSAND] = {SG_P_BIT_AND, SG_BIT_AND},
    [SG_T_SHIFT_LEFT] = {SG_P_SHIFT, SG_SHIFT_LEFT},
    [SG_T_SHIFT_RIGHT] = {SG_P_SHIFT, SG_SHIFT_RIGHT},
    [SG_T_PLUS] = {SG_P_SUM, SG_ADD},
    [SG_T_MINUS] = {SG_P_SUM, SG_ADD},
    [SG_T_STAR] = {SG_P_PRODUCT, SG_MUL},
    [SG_T_SLASH] = {SG_P_PRODUCT, SG_TRUE_DIV},
    [SG_T_TWO_SLASHES] = {SG_P_PRODUCT, SG_FLOOR_DIV},
    [SG_T_CEILDIV] = {SG_P_PRODUCT, SG_FLOOR_DIV},
    [SG_T_PERCENT] = {SG_P_PRODUCT, SG_MOD},
};

static sg_fraction parse_operators(sg_parser *parser, sg_precedence loosest);

void sg_parser_add_part(sg_parser *parser, const char *start, sg_fraction value) {
    const sg_term *terms[] = {value.top, value.bottom};
    for (size_t i = 0; i < 2 && terms[i]; i++)
        SG_PUSH(parser->work, *parser->parts,
                (sg_subexpression){terms[i], start, (size_t)(parser->lexer.passed - start)});
}

/* The digits of a negative literal are no part of their own: -128 fits in 8 bits. */
sg_fraction sg_parser_note_signed(sg_parser *parser, const char *start, sg_fraction operand,
                                  sg_fraction value) {
    if (parser->parts && value.top->op == SG_CONSTANT && parser->parts->count &&
        parser->parts->items[parser->parts->count - 1].term == operand.top)
        parser->parts->count--;
    return sg_parser_note(parser, start, value);
}

sg_fraction sg_parser_note_run(sg_parser *parser, const char *start, sg_op op, sg_fraction sofar) {
    if (!parser->parts)
        return sofar;
    sg_fraction latest = parser->operands.items[parser->operands.count - 1];
    return sg_parser_note(parser, start, sg_parser_binary(parser, op, sofar, latest));
}

void sg_parser_enter(sg_parser *parser) {
    if (parser->nesting++ > SG_MAX_NESTING)
        sg_lexer_fail(&parser->lexer, SG_LIMIT, parser->lexer.start,
                      sg_format(parser->work,
                                "the expression is nested deeper than the limit of %d",
                                SG_MAX_NESTING),
                      NULL);
}

static sg_fraction parse_nested(sg_parser *parser, sg_precedence loosest) {
    sg_parser_enter(parser);
    sg_fraction operand = parse_operators(parser, loosest);
    parser->nesting--;
    return operand;
}

/* Stops at the closing bracket. */
static sg_fraction parse_group(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    const char *start = lexer->start;
    const sg_group *known =
        sg_find_group(parser->groups, start, (size_t)(parser->text_end - start));
    if (known) {
        lexer->end = start + known->length;
        sg_tick(parser->work, known->length / 64);
        return known->value;
    }
    sg_lexer_advance(lexer);
    sg_fraction value = sg_parse_expression(parser);
    if (lexer->token != SG_T_CLOSE)
        sg_lexer_expected(lexer, "an operator or ')'");
    sg_add_group(parser->work, parser->groups, start, (size_t)(lexer->end - start), value);
    return value;
}

static sg_fraction parse_plain_atom(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    sg_fraction atom = {0};
    switch (lexer->token) {
    case SG_T_NAME:
        return sg_parse_name(parser);
    case SG_T_OPEN:
        atom = parse_group(parser);
        break;
    case SG_T_INTEGER:
        atom.top = sg_term_int(parser->work, parser->terms, lexer->integer);
        break;
    case SG_T_REAL:
        atom.top = sg_term_real(parser->work, parser->terms, lexer->real);
        break;
    case SG_T_TRUE:
    case SG_T_FALSE:
        atom.top = sg_term_truth(parser->work, parser->terms, lexer->token == SG_T_TRUE);
        break;
    default:
        sg_lexer_expected(lexer, "a value");
    }
    sg_lexer_advance(lexer);
    return atom;
}

sg_fraction sg_parse_atom(sg_parser *parser) {
    const char *start = parser->lexer.start;
    sg_fraction atom = sg_parser_note(parser, start, parse_plain_atom(parser));
    while (parser->lexer.token == SG_T_DOT && sg_parse_bit_length(parser))
        atom = sg_parser_note(parser, start, sg_parser_unary(parser, SG_BIT_LENGTH, atom));
    return atom;
}

static bool is_sign(sg_token token) {
    return token == SG_T_MINUS || token == SG_T_PLUS || token == SG_T_TILDE;
}

static sg_fraction apply_sign(sg_parser *parser, sg_token sign, sg_fraction operand) {
    bool is_truth = !operand.bottom && operand.top->type == SG_TRUTH;
    if (sign == SG_T_MINUS)
        return sg_parser_unary(parser, SG_NEG, operand);
    if (sign == SG_T_PLUS)
        return is_truth ? sg_parser_unary(parser, SG_TRUNC, operand) : operand;
    return is_truth ? sg_parser_unary(parser, SG_NOT, operand)
                    : sg_parser_binary(parser, SG_BIT_XOR, operand, sg_parser_number(parser, -1));
}

static sg_fraction parse_signed(sg_parser *parser) {
    const char *start = parser->lexer.start;
    sg_token sign = parser->lexer.token;
    sg_lexer_advance(&parser->lexer);
    sg_fraction operand = parse_nested(parser, SG_P_SIGN);
    return sg_parser_note_signed(parser, start, operand, apply_sign(parser, sign, operand));
}

/* Powers group from the right. */
static sg_fraction parse_powers(sg_parser *parser, const char *start, sg_fraction power) {
    size_t first = parser->operands.count;
    sg_strings starts = {0};
    while (sg_lexer_accept(&parser->lexer, SG_T_POWER)) {
        sg_parser_push(parser, power);
        SG_PUSH(parser->work, starts, start);
        start = parser->lexer.start;
        power = is_sign(parser->lexer.token) ? parse_signed(parser) : sg_parse_atom(parser);
    }
    while (parser->operands.count > first) {
        sg_fraction base = parser->operands.items[--parser->operands.count];
        power = parser->dialect == SG_SYMPY || base.bottom
                    ? sg_fraction_power(parser->work, parser->scope, base, power)
                    : sg_parser_binary(parser, SG_POW, base, power);
        sg_parser_note(parser, starts.items[--starts.count], power);
    }
    return power;
}

bool sg_parse_items(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    sg_token open = lexer->token, close = open + 1;
    if (open != SG_T_OPEN && open != SG_T_OPEN_SQUARE && open != SG_T_OPEN_CURLY)
        return false;
    sg_lexer_advance(lexer);
    while (lexer->token != close) {
        sg_parser_push(parser, sg_parse_expression(parser));
        if (!sg_lexer_accept(lexer, SG_T_COMMA))
            break;
    }
    sg_lexer_expect(lexer, close, "',' or a closing bracket");
    return true;
}

/* `a in (1, 2)` and `a not in (1, 2)`. */
static sg_fraction parse_membership(sg_parser *parser, sg_fraction left) {
    sg_lexer *lexer = &parser->lexer;
    bool negated = sg_lexer_accept(lexer, SG_T_NOT);
    sg_lexer_expect(lexer, SG_T_IN, "'in'");
    const char *place = lexer->start;
    size_t first = parser->operands.count;
    if (!sg_parse_items(parser))
        sg_lexer_expected(lexer, "a list of integers");
    bool integers = parser->operands.count > first;
    for (size_t i = first; i < parser->operands.count; i++) {
        sg_fraction *item = &parser->operands.items[i];
        integers &= !item->bottom && item->top->op == SG_CONSTANT;
        *item = sg_parser_binary(parser, negated ? SG_NE : SG_EQ, left, *item);
    }
    if (!integers)
        sg_lexer_fail(lexer, SG_SYNTAX, place, "'in' takes a list of integers", NULL);
    return sg_parser_reduce(parser, negated ? SG_AND : SG_OR, first);
}

static bool is_comparison(sg_token token) {
    return token >= SG_T_EQ && token <= SG_T_GE;
}

static sg_fraction parse_comparisons(sg_parser *parser, sg_fraction left) {
    sg_lexer *lexer = &parser->lexer;
    size_t first = parser->operands.count;
    while (is_comparison(lexer->token)) {
        sg_op op = infix[lexer->token].op;
        sg_lexer_advance(lexer);
        sg_fraction right = parse_operators(parser, SG_P_COMPARISON + 1);
        sg_parser_push(parser, sg_parser_binary(parser, op, left, right));
        left = right;
    }
    if (lexer->token == SG_T_IN || lexer->token == SG_T_NOT)
        sg_parser_push(parser, parse_membership(parser, left));
    if (infix[lexer->token].precedence == SG_P_COMPARISON)
        sg_lexer_fail(lexer, SG_SYNTAX, lexer->start, "a list cannot be compared", NULL);
    return sg_parser_reduce(parser, SG_AND, first);
}

/* A run of one operator that takes any number of arguments. */
static sg_fraction parse_run(sg_parser *parser, const char *start, sg_fraction left) {
    sg_lexer *lexer = &parser->lexer;
    sg_op op = infix[lexer->token].op;
    sg_precedence tighter = infix[lexer->token].precedence + 1;
    size_t first = parser->operands.count;
    sg_parser_push(parser, left);
    while (infix[lexer->token].op == op) {
        bool minus = lexer->token == SG_T_MINUS;
        sg_lexer_advance(lexer);
        sg_fraction right = parse_operators(parser, tighter);
        sg_parser_push(parser, minus ? sg_parser_unary(parser, SG_NEG, right) : right);
        left = sg_parser_note_run(parser, start, op, left);
    }
    return sg_parser_reduce(parser, op, first);
}

static sg_fraction parse_infix(sg_parser *parser, const char *start, sg_fraction left) {
    sg_op op = infix[parser->lexer.token].op;
    sg_precedence precedence = infix[parser->lexer.token].precedence;
    if (precedence == SG_P_COMPARISON)
        return parse_comparisons(parser, left);
    if (sg_op_has(op, SG_FOLDS))
        return parse_run(parser, start, left);
    if (op == SG_TRUE_DIV && parser->dialect == SG_MLIR)
        sg_lexer_fail(&parser->lexer, SG_SYNTAX, parser->lexer.start,
                      "MLIR has no '/'; write 'floordiv' or 'ceildiv'", NULL);
    bool rounds_up = parser->lexer.token == SG_T_CEILDIV;
    sg_lexer_advance(&parser->lexer);
    sg_fraction right = parse_operators(parser, precedence + 1);
    if (rounds_up)
        return sg_parser_note(parser, start, sg_parser_ceil_div(parser, left, right));
    if (op == SG_TRUE_DIV && parser->dialect == SG_SYMPY)
        return sg_parser_note(parser, start,
                              sg_fraction_divide(parser->work, parser->terms, left, right));
    return sg_parser_note(parser, start, sg_parser_binary(parser, op, left, right));
}

/* Reads operators that bind at least as tightly as `loosest`. */
static sg_fraction parse_operators(sg_parser *parser, sg_precedence loosest) {
    sg_lexer *lexer = &parser->lexer;
    const char *start = lexer->start;
    sg_fraction left;
    if (is_sign(lexer->token)) {
        left = parse_signed(parser);
    } else if (loosest <= SG_P_NOT && sg_lexer_accept(lexer, SG_T_NOT)) {
        left = sg_parser_unary(parser, SG_NOT, parse_nested(parser, SG_P_NOT));
    } else {
        left = sg_parse_atom(parser);
        if (lexer->token == SG_T_POWER)
            left = parse_powers(parser, start, left);
    }
    while (infix[lexer->token].precedence >= loosest)
        left = parse_infix(parser, start, left);
    return left;
}

sg_fraction sg_parse_expression(sg_parser *parser) {
    if (parser->dialect == SG_C)
        return sg_parse_c_expression(parser);
    sg_parser_enter(parser);
    size_t first = parser->operands.count;
    sg_fraction value = parse_operators(parser, SG_P_OR);
    while (sg_lexer_accept(&parser->lexer, SG_T_IF)) {
        sg_parser_push(parser, value);
        sg_parser_push(parser, parse_operators(parser, SG_P_OR));
        sg_lexer_expect(&parser->lexer, SG_T_ELSE, "'else'");
        value = parse_operators(parser, SG_P_OR);
    }
    for (; parser->operands.count > first; parser->operands.count -= 2) {
        const sg_fraction *branch = &parser->operands.items[parser->operands.count - 2];
        value = sg_parser_if(parser, branch[1], branch[0], value);
    }
    parser->nesting--;
    return value;
}

/* PyTorch prints `u1 > 12 (unhinted: u1 > s17)`, where only the second form is the question. */
static const char UNHINTED[] = "(unhinted:";

/* Where texts are read, and what is kept of them. The last two may be NULL. */
typedef struct {
    sg_scope *scope;
    sg_dialect dialect;
    sg_groups *groups;
    sg_subexpressions *parts;
    sg_index_list *mentioned;
} reader;

static sg_fraction read_text(sg_work *work, const reader *r, const char *text) {
    const char *unhinted = strchr(text, ':') ? strstr(text, UNHINTED) : NULL;
    if (unhinted && memchr(text, '#', (size_t)(unhinted - text)))
        unhinted = NULL;
    sg_fraction few[16];
    sg_parser parser = {.lexer = {.work = work,
                                  .text = text,
                                  .dialect = r->dialect,
                                  .end = unhinted ? unhinted + strlen(UNHINTED) : text},
                        .work = work,
                        .scope = r->scope,
                        .terms = &r->scope->terms,
                        .dialect = r->dialect,
                        .groups = r->groups,
                        .text_end = text + strlen(text),
                        .operands = {few, 0, SG_COUNT_OF(few)},
                        .parts = r->parts,
                        .mentioned = r->mentioned};
    sg_lexer_advance(&parser.lexer);
    const char *start = parser.lexer.start;
    sg_fraction value = sg_parser_note(&parser, start, sg_parse_expression(&parser));
    if (unhinted)
        sg_lexer_expect(&parser.lexer, SG_T_CLOSE, "an operator or ')'");
    if (parser.lexer.token != SG_T_END)
        sg_lexer_expected(&parser.lexer, "an operator or the end");
    return value;
}

static const sg_term *parse_text(sg_work *work, const reader *r, const char *text, sg_use use) {
    sg_terms *terms = &r->scope->terms;
    sg_fraction value = read_text(work, r, text);
    if (use == SG_AS_TRUTH)
        return sg_fraction_truth(work, terms, value);
    if (use == SG_AS_VALUE)
        return value.bottom ? sg_term_fraction(work, terms, value.top, value.bottom) : value.top;
    if (value.top->type == SG_NUMBER)
        sg_lexer_fail(&(sg_lexer){.work = work, .text = text}, SG_SYNTAX, text,
                      "a dimension must be an integer: use '//', or wrap it in int()", NULL);
    return sg_fraction_if_whole(work, terms, value);
}

const sg_term *sg_parse(sg_work *work, sg_scope *scope, const char *text, sg_dialect dialect,
                        sg_use use) {
    return parse_text(work, &(reader){scope, dialect, .groups = &(sg_groups){{0}}}, text, use);
}

/* A definition mentions only earlier ones, so one pass backwards finds all that are used. */
sg_subexpressions sg_parse_parts(sg_work *work, sg_scope *scope, const char *text,
                                 sg_dialect dialect) {
    size_t count = scope->definitions.count;
    sg_subexpressions *own = SG_NEW_ZEROED(work, sg_subexpressions, count + 1), all = {0};
    bool *used = SG_NEW_ZEROED(work, bool, count + 1);
    used[count] = true;
    for (size_t i = count + 1; i--;) {
        if (!used[i])
            continue;
        const sg_definition *named = i < count ? &scope->definitions.items[i] : NULL;
        sg_index_list mentioned = {0};
        reader r = {scope, named ? named->dialect : dialect, &(sg_groups){{0}}, &own[i],
                    &mentioned};
        read_text(work, &r, named ? named->text : text);
        for (size_t k = 0; k < mentioned.count; k++)
            used[mentioned.items[k]] = true;
    }
    for (size_t i = 0; i <= count; i++)
        for (size_t k = 0; k < own[i].count; k++)
            SG_PUSH(work, all, own[i].items[k]);
    return all;
}

static sg_int read_bound(sg_lexer *lexer, int open_side) {
    int sign = sg_lexer_accept(lexer, SG_T_MINUS) ? -1 : 1;
    sg_int size = lexer->integer;
    if (sign == open_side && (sg_lexer_at(lexer, "int_oo") || sg_lexer_at(lexer, "oo")))
        size = SG_INFINITY;
    else if (lexer->token != SG_T_INTEGER)
        sg_lexer_expected(lexer, "a bound");
    sg_lexer_advance(lexer);
    return sg_int_mul(lexer->work, size, sg_int_of(sign));
}

typedef struct {
    const char *text;
    sg_int min, max;
} range_text;

static void read_range(sg_work *work, void *data) {
    range_text *range = data;
    sg_lexer lexer = {.work = work, .text = range->text, .end = range->text};
    sg_lexer_advance(&lexer);
    if (!sg_lexer_at(&lexer, "VR"))
        sg_lexer_expected(&lexer, "'VR'");
    sg_lexer_advance(&lexer);
    sg_lexer_expect(&lexer, SG_T_OPEN_SQUARE, "'['");
    range->min = read_bound(&lexer, -1);
    sg_lexer_expect(&lexer, SG_T_COMMA, "','");
    range->max = read_bound(&lexer, 1);
    sg_lexer_expect(&lexer, SG_T_CLOSE_SQUARE, "']'");
    sg_lexer_expect(&lexer, SG_T_END, "the end");
}

bool sg_parse_range(sg_work *work, const char *text, sg_int *min, sg_int *max) {
    range_text range = {.text = text};
    sg_status status = sg_try(work, read_range, &range);
    if (status == SG_SYNTAX)
        return false;
    if (status != SG_OK)
        sg_fail_again(work);
    *min = range.min;
    *max = range.max;
    return true;
}

typedef struct {
    const reader *reader;
    const sg_scope_spec *spec;
    size_t done;
} defining;

static void define_the_rest(sg_work *work, void *data) {
    for (defining *job = data; job->done < job->spec->let.count; job->done++) {
        sg_definition definition = job->spec->let.items[job->done];
        sg_fraction value = read_text(work, job->reader, definition.text);
        definition.dialect = job->spec->dialect;
        definition.top = value.top;
        definition.bottom = value.bottom;
        sg_scope_define(work, job->reader->scope, &definition);
    }
}

/* A dimension may use a name, and a name a dimension. So before each input, names are defined up to
 * the first that needs a later input. */
void sg_scope_apply(sg_work *work, sg_scope *scope, const sg_scope_spec *spec) {
    reader r = {scope, spec->dialect, .groups = &(sg_groups){{0}}};
    defining names = {&r, spec, 0};
    for (size_t i = 0; i < spec->symbols.count; i++)
        sg_scope_declare(work, scope, &spec->symbols.items[i]);
    for (size_t i = 0; i < spec->inputs.count; i++) {
        sg_status status =
            names.done < spec->let.count ? sg_try(work, define_the_rest, &names) : SG_OK;
        if (status != SG_OK && (status != SG_UNKNOWN_SYMBOL || !work->error.unknown ||
                                strcmp(work->error.unknown, "input") != 0))
            sg_fail_again(work);
        const sg_input_spec *input = &spec->inputs.items[i];
        const sg_term **dims = SG_NEW(work, const sg_term *, input->rank);
        for (size_t axis = 0; axis < input->rank; axis++)
            dims[axis] = strcmp(input->dims[axis], "_") == 0
                             ? NULL
                             : parse_text(work, &r, input->dims[axis], SG_AS_SIZE);
        sg_scope_add_input(work, scope, input->name, dims, input->rank);
    }
    define_the_rest(work, &names);
    for (size_t i = 0; i < spec->assume.count; i++)
        sg_scope_assume(work, scope, parse_text(work, &r, spec->assume.items[i], SG_AS_TRUTH));
}
