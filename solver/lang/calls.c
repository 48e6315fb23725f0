/* Functions, under the names that Python, PyTorch, SymPy, ONNX and JAX give them. */
#include "solver/base/text.h"
#include "solver/lang/parser.h"

#include <math.h>
#include <string.h>

enum {
    MANY = 255,
    HIGHEST_RANK = 64
};

typedef struct {
    sg_parser *parser;
    const sg_fraction *args;
    size_t count;
    const char *place;
    size_t listed; /* how many of the arguments there are up to the end of the last list */
} call;

typedef enum {
    VALUES,  /* expressions */
    ITEMS,   /* expressions, or lists of them, which are spliced in */
    PAIRS,   /* Piecewise's pairs of a value and a condition */
    NAME,    /* a symbol's name in quotes */
    DECIMAL, /* a number, in quotes or not */
} arguments;

typedef struct {
    const char *names; /* each followed by a space */
    uint8_t least, most;
    sg_op op; /* unless there is a builder */
    sg_fraction (*build)(const call *);
    arguments arguments;
} function;

_Noreturn static void bad_call(const call *c, const char *message) {
    sg_lexer_fail(&c->parser->lexer, SG_SYNTAX, c->place, message, NULL);
}

static sg_fraction identity(const call *c) {
    return c->args[0];
}

static sg_fraction to_truth(const call *c) {
    return sg_parser_binary(c->parser, SG_NE, c->args[0], sg_parser_number(c->parser, 0));
}

static sg_fraction round_either(const call *c) {
    return sg_fraction_apply(c->parser->work, c->parser->terms,
                             c->count == 1 ? SG_ROUND : SG_ROUND_DIGITS, c->args, c->count);
}

/* As in Python, a start that follows the list is taken first, which matters to floats, and the
 * result is a number even if the one item is a truth. */
static sg_fraction accumulate(const call *c, sg_op op) {
    sg_work *work = c->parser->work;
    sg_fraction *items = SG_NEW(work, sg_fraction, c->count);
    for (size_t i = 0; i < c->count; i++)
        items[i] = c->args[(c->listed + i) % c->count];
    sg_fraction sofar = c->count ? items[0] : (sg_fraction){0};
    for (size_t i = 1; c->parser->parts && i < c->count; i++)
        sofar =
            sg_parser_note(c->parser, c->place, sg_parser_binary(c->parser, op, sofar, items[i]));
    sg_fraction result = sg_fraction_apply(work, c->parser->terms, op, items, c->count);
    bool is_truth = !result.bottom && result.top->type == SG_TRUTH;
    return is_truth ? sg_parser_unary(c->parser, SG_TRUNC, result) : result;
}

static sg_fraction sum(const call *c) {
    return accumulate(c, SG_ADD);
}

static sg_fraction product(const call *c) {
    return accumulate(c, SG_MUL);
}

/* Of one number, the gcd and the lcm are its magnitude, as they are with `neutral`. */
static sg_fraction fold_pairs(const call *c, sg_op op, int64_t neutral) {
    sg_fraction result = c->count > 1 ? c->args[0] : sg_parser_number(c->parser, neutral);
    for (size_t i = c->count > 1; i < c->count; i++)
        result = sg_parser_binary(c->parser, op, result, c->args[i]);
    return result;
}

static sg_fraction common_divisor(const call *c) {
    return fold_pairs(c, SG_GCD, 0);
}

static sg_fraction common_multiple(const call *c) {
    return fold_pairs(c, SG_LCM, 1);
}

/* The least power of two that is at least the argument, so 1 for anything below 2. */
static sg_fraction next_power_of_two(const call *c) {
    sg_parser *parser = c->parser;
    sg_fraction below = sg_parser_binary(parser, SG_ADD, c->args[0], sg_parser_number(parser, -1));
    below = sg_parser_binary(parser, SG_MAX, below, sg_parser_number(parser, 0));
    return sg_parser_binary(parser, SG_SHIFT_LEFT, sg_parser_number(parser, 1),
                            sg_parser_unary(parser, SG_BIT_LENGTH, below));
}

static sg_fraction rational(const call *c) {
    return sg_fraction_divide(c->parser->work, c->parser->terms, c->args[0], c->args[1]);
}

static sg_fraction exact_power(const call *c) {
    return sg_fraction_power(c->parser->work, c->parser->scope, c->args[0], c->args[1]);
}

static sg_fraction float_power(const call *c) {
    return sg_parser_binary(c->parser, SG_POW, sg_parser_unary(c->parser, SG_TO_FLOAT, c->args[0]),
                            c->args[1]);
}

static sg_fraction trunc_to_float(const call *c) {
    return sg_parser_unary(c->parser, SG_TO_FLOAT,
                           sg_parser_unary(c->parser, SG_TRUNC, c->args[0]));
}

static sg_fraction ceil_div(const call *c) {
    return sg_parser_ceil_div(c->parser, c->args[0], c->args[1]);
}

/* PyTorch's CeilDiv is `(a + b - 1) // b`, which rounds up only if b is positive, unless it sees
 * that the division is exact. Between numbers it sees that whenever the gcd is b, so never for a
 * negative b. */
static sg_fraction torch_ceil_div(const call *c) {
    sg_parser *parser = c->parser;
    sg_fraction sum = sg_parser_binary(parser, SG_ADD, c->args[0], c->args[1]);
    sum = sg_parser_binary(parser, SG_ADD, sum, sg_parser_number(parser, -1));
    return sg_parser_binary(parser, SG_FLOOR_DIV, sum, c->args[1]);
}

/* Whether it is plain from the top of the term that it is never an integer. */
static bool is_float(const sg_term *term) {
    bool inherits = term->op == SG_ADD || term->op == SG_MUL || term->op == SG_NEG;
    for (size_t i = 0; inherits && i < term->count; i++)
        if (term->args[i]->op == SG_REAL)
            return true;
    return term->op == SG_REAL || term->op == SG_TO_FLOAT || term->op == SG_TRUE_DIV ||
           term->op == SG_MATH;
}

/* Unlike Python's, PyTorch's maximum is a float if any argument is. */
static sg_fraction promoted(const call *c, sg_op op) {
    sg_work *work = c->parser->work;
    sg_fraction result = sg_fraction_apply(work, c->parser->terms, op, c->args, c->count);
    for (size_t i = 0; i < c->count; i++) {
        const sg_fraction *arg = &c->args[i];
        if (arg->bottom || arg->top->type != SG_NUMBER)
            continue;
        if (is_float(arg->top))
            return sg_parser_unary(c->parser, SG_TO_FLOAT, result);
        /* `1**abs(x)` is 1 or 1.0 as x is an integer or a float, also for an infinity. */
        sg_fraction unit = sg_parser_binary(c->parser, SG_POW, sg_parser_number(c->parser, 1),
                                            sg_parser_unary(c->parser, SG_ABS, *arg));
        result = sg_parser_binary(c->parser, SG_MUL, result, unit);
    }
    return result;
}

static sg_fraction torch_max(const call *c) {
    return promoted(c, SG_MAX);
}

static sg_fraction torch_min(const call *c) {
    return promoted(c, SG_MIN);
}

static sg_fraction modular_indexing(const call *c) {
    sg_fraction quotient = sg_parser_binary(c->parser, SG_FLOOR_DIV, c->args[0], c->args[1]);
    return sg_parser_binary(c->parser, SG_MOD, quotient, c->args[2]);
}

static sg_fraction non_negative(const call *c) {
    return sg_parser_binary(c->parser, SG_MAX, c->args[0], sg_parser_number(c->parser, 0));
}

static sg_fraction sign(const call *c) {
    sg_parser *parser = c->parser;
    sg_fraction zero = sg_parser_number(parser, 0);
    sg_fraction negative = sg_parser_binary(parser, SG_LT, c->args[0], zero);
    return sg_parser_binary(parser, SG_ADD, sg_parser_binary(parser, SG_GT, c->args[0], zero),
                            sg_parser_unary(parser, SG_NEG, negative));
}

static sg_fraction infinity(const call *c) {
    return sg_whole(sg_term_real(c->parser->work, c->parser->terms, INFINITY));
}

static sg_fraction negative_infinity(const call *c) {
    return sg_parser_unary(c->parser, SG_NEG, infinity(c));
}

static sg_fraction implies(const call *c) {
    return sg_parser_binary(c->parser, SG_OR, sg_parser_unary(c->parser, SG_NOT, c->args[0]),
                            c->args[1]);
}

static sg_fraction exclusive_or(const call *c) {
    sg_fraction result = c->args[0];
    for (size_t i = 1; i < c->count; i++)
        result = sg_parser_binary(c->parser, SG_BIT_XOR, result, c->args[i]);
    return result;
}

/* Where no condition holds SymPy gives NaN, which we take as raising. */
static sg_fraction piecewise(const call *c) {
    sg_parser *parser = c->parser;
    sg_fraction zero = sg_parser_number(parser, 0);
    sg_fraction result = sg_parser_binary(parser, SG_FLOOR_DIV, zero, zero);
    for (size_t i = c->count; i; i -= 2) {
        sg_fraction value = c->args[i - 2], condition = c->args[i - 1];
        bool always =
            !condition.bottom && condition.top->op == SG_CONSTANT && condition.top->integer.small;
        result = always ? value : sg_parser_if(parser, condition, value, result);
    }
    return result;
}

/* Sizes, then strides. Taken in the stable order of their strides, each dimension that is not of
 * size 1 has the product of the earlier sizes as its stride. A lone size below 2 always passes. */
static sg_fraction dense_indicator(const call *c) {
    sg_parser *parser = c->parser;
    size_t rank = c->count / 2;
    if (c->count % 2 || rank > HIGHEST_RANK)
        bad_call(c, "this takes up to 64 sizes, and then as many strides");
    const sg_fraction *sizes = c->args, *strides = c->args + rank;
    sg_fraction one = sg_parser_number(parser, 1), tests[HIGHEST_RANK], factors[HIGHEST_RANK];
    for (size_t i = 0; i < rank; i++) {
        size_t count = 0;
        for (size_t k = 0; k < rank; k++) {
            if (k == i)
                continue;
            sg_fraction earlier =
                sg_parser_binary(parser, k < i ? SG_LE : SG_LT, strides[k], strides[i]);
            factors[count++] = sg_parser_if(parser, earlier, sizes[k], one);
        }
        sg_fraction expected =
            sg_fraction_apply(parser->work, parser->terms, SG_MUL, factors, count);
        tests[i] = sg_parser_binary(
            parser, SG_OR, sg_parser_binary(parser, rank == 1 ? SG_LE : SG_EQ, sizes[i], one),
            sg_parser_binary(parser, SG_EQ, strides[i], expected));
        sg_tick(parser->work, 4 * rank);
    }
    sg_fraction dense = sg_fraction_apply(parser->work, parser->terms, SG_AND, tests, rank);
    return sg_parser_if(parser, dense, one, sg_parser_number(parser, 0));
}

static const function functions[] = {
    {"max ", 1, MANY, .op = SG_MAX, .arguments = ITEMS},
    {"min ", 1, MANY, .op = SG_MIN, .arguments = ITEMS},
    {"Max ", 1, MANY, .op = SG_MAX},
    {"Min ", 1, MANY, .op = SG_MIN},
    {"sym_max ", 1, MANY, .build = torch_max},
    {"sym_min ", 1, MANY, .build = torch_min},
    {"Mod PythonMod mod floormod ", 2, 2, .op = SG_MOD},
    {"Eq Equality ", 2, 2, .op = SG_EQ},
    {"Ne Unequality ", 2, 2, .op = SG_NE},
    {"FloorDiv CleanDiv floordiv div_floor_integer ", 2, 2, .op = SG_FLOOR_DIV},
    {"Symbol Dummy ", 1, 1, .build = identity, .arguments = NAME},
    {"Integer Identity ", 1, 1, .build = identity},
    {"Add ", 1, MANY, .op = SG_ADD},
    {"Mul ", 1, MANY, .op = SG_MUL},
    {"abs Abs ", 1, 1, .op = SG_ABS},
    {"int trunc TruncToInt sym_int cast_symbool_to_symint_guardless ", 1, 1, .op = SG_TRUNC},
    {"float ToFloat sym_float ", 1, 1, .op = SG_TO_FLOAT},
    {"floor FloorToInt ", 1, 1, .op = SG_FLOOR},
    {"ceil ceiling CeilToInt ", 1, 1, .op = SG_CEIL},
    {"round ", 1, 2, .build = round_either},
    {"RoundToInt ", 1, 1, .op = SG_ROUND},
    {"RoundDecimal ", 2, 2, .op = SG_ROUND_DIGITS},
    {"TruncToFloat ", 1, 1, .build = trunc_to_float},
    {"bool ", 1, 1, .build = to_truth},
    {"Lt StrictLessThan ", 2, 2, .op = SG_LT},
    {"Le LessThan ", 2, 2, .op = SG_LE},
    {"Gt StrictGreaterThan ", 2, 2, .op = SG_GT},
    {"Ge GreaterThan ", 2, 2, .op = SG_GE},
    {"And sym_and ", 1, MANY, .op = SG_AND},
    {"Or sym_or ", 1, MANY, .op = SG_OR},
    {"Not sym_not ", 1, 1, .op = SG_NOT},
    {"Xor ", 1, MANY, .build = exclusive_or},
    {"Implies ", 2, 2, .build = implies},
    {"Where ITE sym_ite ", 3, 3, .op = SG_IF},
    {"Piecewise ", 2, MANY, .build = piecewise, .arguments = PAIRS},
    {"sum sym_sum ", 0, MANY, .build = sum, .arguments = ITEMS},
    {"prod ", 0, MANY, .build = product, .arguments = ITEMS},
    {"IntTrueDiv FloatTrueDiv ", 2, 2, .op = SG_TRUE_DIV},
    {"CeilDiv ", 2, 2, .build = torch_ceil_div},
    {"ceildiv cdiv ceil_div ", 2, 2, .build = ceil_div},
    {"gcd ", 0, MANY, .build = common_divisor},
    {"lcm ", 0, MANY, .build = common_multiple},
    {"next_power_of_2 ", 1, 1, .build = next_power_of_two},
    {"ModularIndexing ", 3, 3, .build = modular_indexing},
    {"PowByNatural ", 2, 2, .op = SG_POW},
    {"Pow ", 2, 2, .build = exact_power},
    {"FloatPow ", 2, 2, .build = float_power},
    {"Rational ", 2, 2, .build = rational},
    {"Float ", 1, 1, .build = identity, .arguments = DECIMAL},
    {"LShift ", 2, 2, .op = SG_SHIFT_LEFT},
    {"RShift ", 2, 2, .op = SG_SHIFT_RIGHT},
    {"BitwiseFn_bitwise_and ", 2, 2, .op = SG_BIT_AND},
    {"BitwiseFn_bitwise_or ", 2, 2, .op = SG_BIT_OR},
    {"BitwiseFn_bitwise_xor ", 2, 2, .op = SG_BIT_XOR},
    {"IntInfinity ", 0, 0, .build = infinity},
    {"NegativeIntInfinity ", 0, 0, .build = negative_infinity},
    {"sign ", 1, 1, .build = sign},
    {"non_negative ", 1, 1, .build = non_negative},
    {"IsNonOverlappingAndDenseIndicator eval_is_non_overlapping_and_dense ", 0, MANY,
     .build = dense_indicator, .arguments = ITEMS},
};

static const function MATH_FUNCTION = {"", 1, 1, .op = SG_MATH};

static bool drop_prefix(const char **name, size_t *length, const char *prefix) {
    size_t prefix_length = strlen(prefix);
    if (*length <= prefix_length || memcmp(*name, prefix, prefix_length) != 0)
        return false;
    *name += prefix_length;
    *length -= prefix_length;
    return true;
}

static const function *find_function(const char *name, size_t length) {
    for (size_t i = 0; i < SG_COUNT_OF(functions); i++)
        for (const char *word = functions[i].names; *word; word = strchr(word, ' ') + 1)
            if (word[0] == name[0] && strncmp(word, name, length) == 0 && word[length] == ' ')
                return &functions[i];
    return NULL;
}

/* The name of an operator that is written as a call, without its module; or NULL. */
static const char *call_name(sg_op op) {
    const char *spelling = sg_operators[op].spelling, *bare = sg_after(spelling, "math.");
    spelling = bare ? bare : spelling;
    return sg_operators[op].precedence == SG_P_ATOM && *spelling ? spelling : NULL;
}

static const function *find_operator(const char *name, size_t length, function *row) {
    for (sg_op op = 0; op < (sg_op)SG_OP_COUNT; op++) {
        const char *own = call_name(op);
        if (own && strlen(own) == length && memcmp(own, name, length) == 0) {
            *row = (function){"", (uint8_t)sg_op_arity(op), (uint8_t)sg_op_arity(op), .op = op};
            return row;
        }
    }
    return NULL;
}

static ptrdiff_t find_math_function(const char *name, size_t length) {
    (void)(drop_prefix(&name, &length, "OpaqueUnaryFn_") || drop_prefix(&name, &length, "_sym_") ||
           drop_prefix(&name, &length, "sym_"));
    for (ptrdiff_t i = 0; sg_math_functions[i].name; i++)
        if (strlen(sg_math_functions[i].name) == length &&
            memcmp(sg_math_functions[i].name, name, length) == 0)
            return i;
    return -1;
}

_Noreturn static void unknown_function(sg_parser *parser, const char *name, size_t length,
                                       const char *place) {
    sg_work *work = parser->work;
    sg_nearest nearest = {.misspelt = sg_copy_string(work, &work->arena, name, length)};
    for (size_t i = 0; i < SG_COUNT_OF(functions); i++)
        for (const char *word = functions[i].names; *word; word = strchr(word, ' ') + 1)
            sg_nearest_consider(&nearest,
                                sg_copy_string(work, &work->arena, word, strcspn(word, " ")));
    for (size_t i = 0; sg_math_functions[i].name; i++)
        sg_nearest_consider(&nearest, sg_math_functions[i].name);
    for (sg_op op = 0; op < (sg_op)SG_OP_COUNT; op++)
        if (call_name(op))
            sg_nearest_consider(&nearest, call_name(op));
    sg_lexer_fail(&parser->lexer, SG_UNKNOWN_SYMBOL, place,
                  sg_format(work, "unknown function '%s'", nearest.misspelt), nearest.best);
}

/* The number in `Float('1.5', precision=53)`. */
static const sg_term *parse_decimal(sg_parser *parser) {
    sg_lexer *outer = &parser->lexer;
    if (outer->token != SG_T_STRING)
        return sg_parser_unary(parser, SG_TO_FLOAT, sg_parse_expression(parser)).top;
    sg_lexer inner = {.work = parser->work, .text = outer->string, .end = outer->string};
    sg_lexer_advance(&inner);
    bool negative = sg_lexer_accept(&inner, SG_T_MINUS);
    if ((inner.token != SG_T_REAL && inner.token != SG_T_INTEGER) || *inner.end)
        sg_lexer_expected(outer, "a number in quotes");
    double size = inner.token == SG_T_REAL
                      ? inner.real
                      : sg_int_ratio(parser->work, inner.integer, sg_int_of(1));
    sg_lexer_advance(outer);
    const sg_term *term = sg_term_real(parser->work, parser->terms, size);
    return negative ? sg_term_unary(parser->work, parser->terms, SG_NEG, term) : term;
}

static sg_fraction parse_quoted_symbol(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    if (lexer->token != SG_T_STRING)
        sg_lexer_expected(lexer, "a name in quotes");
    sg_fraction symbol =
        sg_parse_symbol(parser, lexer->string, strlen(lexer->string), lexer->start);
    sg_lexer_advance(lexer);
    return symbol;
}

/* SymPy's `positive=True` and the like. They are not assumed: the scope alone gives ranges. */
static void skip_keywords(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    while (sg_lexer_accept(lexer, SG_T_COMMA) && sg_lexer_accept(lexer, SG_T_NAME)) {
        sg_lexer_expect(lexer, SG_T_ASSIGN, "'='");
        if (!sg_lexer_accept(lexer, SG_T_TRUE) && !sg_lexer_accept(lexer, SG_T_FALSE) &&
            !sg_lexer_accept(lexer, SG_T_INTEGER))
            sg_lexer_expect(lexer, SG_T_NAME, "True, False, None or an integer");
    }
}

static void parse_pair(sg_parser *parser) {
    static const char wrapper[] = "ExprCondPair";
    sg_lexer *lexer = &parser->lexer;
    const char *place = lexer->start;
    size_t first = parser->operands.count;
    if (lexer->end - place == sizeof wrapper - 1 && memcmp(place, wrapper, sizeof wrapper - 1) == 0)
        sg_lexer_advance(lexer);
    if (!sg_parse_items(parser) || parser->operands.count != first + 2)
        sg_lexer_fail(lexer, SG_SYNTAX, place, "expected a pair of a value and a condition", NULL);
}

/* Pushes the arguments, and returns how many there are up to the end of the last list, or 0. */
static size_t parse_arguments(sg_parser *parser, arguments form) {
    sg_lexer *lexer = &parser->lexer;
    size_t first = parser->operands.count, listed = 0;
    sg_lexer_advance(lexer);
    if (form == NAME || form == DECIMAL) {
        sg_parser_push(parser, form == NAME ? parse_quoted_symbol(parser)
                                            : sg_whole(parse_decimal(parser)));
        skip_keywords(parser);
    }
    while (form != NAME && form != DECIMAL && lexer->token != SG_T_CLOSE) {
        if (form == PAIRS)
            parse_pair(parser);
        else if (form == ITEMS && lexer->token == SG_T_OPEN_SQUARE && sg_parse_items(parser))
            listed = parser->operands.count - first;
        else
            sg_parser_push(parser, sg_parse_expression(parser));
        if (!sg_lexer_accept(lexer, SG_T_COMMA))
            break;
    }
    sg_lexer_expect(lexer, SG_T_CLOSE, "',' or ')'");
    return listed;
}

sg_fraction sg_parse_call(sg_parser *parser, const char *name, size_t length, const char *place) {
    (void)(drop_prefix(&name, &length, "math.") || drop_prefix(&name, &length, "torch.") ||
           drop_prefix(&name, &length, "sympy.") || drop_prefix(&name, &length, "triton.") ||
           drop_prefix(&name, &length, "tl."));
    function row;
    const function *called = find_function(name, length);
    called = called ? called : find_operator(name, length, &row);
    ptrdiff_t math = called ? -1 : find_math_function(name, length);
    if (!called && math < 0)
        unknown_function(parser, name, length, place);
    called = called ? called : &MATH_FUNCTION;

    size_t first = parser->operands.count;
    size_t listed = parse_arguments(parser, called->arguments);
    call c = {parser, parser->operands.items + first, parser->operands.count - first, place,
              listed};
    parser->operands.count = first;
    bool lone_number = called->arguments == ITEMS && called->least && c.count == 1 && !listed;
    if (c.count < called->least || (called->most != MANY && c.count > called->most) || lone_number)
        bad_call(&c, sg_format(parser->work, "%.*s cannot take %zu argument%s", (int)length, name,
                               c.count, c.count == 1 ? "" : "s"));
    if (called->build)
        return called->build(&c);
    if (math >= 0)
        return sg_whole(sg_term_math(parser->work, parser->terms, (size_t)math,
                                     sg_fraction_nearest(parser->work, parser->terms, c.args[0])));
    return sg_fraction_apply(parser->work, parser->terms, called->op, c.args, c.count);
}
