/* Names in expressions: symbols, and paths such as `L['d']['k'].size()[0]`. */
#include "solver/base/text.h"
#include "solver/lang/parser.h"

#include <math.h>
#include <string.h>

static bool spelt(const char *name, size_t length, const char *word) {
    return strlen(word) == length && memcmp(name, word, length) == 0;
}

/* SymPy's constants. A symbol of the same name hides them. */
static const sg_term *named_constant(sg_parser *parser, const char *name, size_t length) {
    static const char *const infinities[] = {"int_oo", "oo", "inf", "math.inf"};
    if (spelt(name, length, "true") || spelt(name, length, "false"))
        return sg_term_truth(parser->work, parser->terms, name[0] == 't');
    for (size_t i = 0; i < SG_COUNT_OF(infinities); i++)
        if (spelt(name, length, infinities[i]))
            return sg_term_real(parser->work, parser->terms, INFINITY);
    return NULL;
}

_Noreturn static void unknown_name(sg_parser *parser, bool input, const char *name,
                                   const char *place) {
    const sg_scope *scope = parser->scope;
    sg_nearest nearest = {.misspelt = name};
    size_t count = input ? scope->inputs.count : scope->symbols.count;
    for (size_t i = 0; i < count; i++) {
        sg_nearest_consider(&nearest,
                            input ? scope->inputs.items[i].name : scope->symbols.items[i].name);
        sg_tick(parser->work, 8);
    }
    for (size_t i = 0; !input && i < scope->definitions.count; i++) {
        sg_nearest_consider(&nearest, scope->definitions.items[i].name);
        sg_tick(parser->work, 8);
    }
    const char *unknown = input ? "input" : "symbol";
    const char *message = sg_format(parser->work, "unknown %s '%s'", unknown, name);
    if (!input && sg_scope_find_input(scope, name, strlen(name)) >= 0) {
        message = sg_format(parser->work, "'%s' is an input, not a size", name);
        nearest.best = sg_input_expression(parser->work, name, ".shape[0]");
    }
    sg_lexer_describe(&parser->lexer, SG_UNKNOWN_SYMBOL, place, message, nearest.best);
    parser->work->error.unknown = unknown;
    sg_fail_again(parser->work);
}

sg_fraction sg_parse_symbol(sg_parser *parser, const char *name, size_t length, const char *place) {
    ptrdiff_t index = sg_scope_find_symbol(parser->scope, name, length);
    if (index >= 0)
        return sg_whole(sg_term_symbol(parser->work, parser->terms, (size_t)index));
    index = sg_scope_find_definition(parser->scope, name, length);
    if (index >= 0) {
        const sg_definition *definition = &parser->scope->definitions.items[index];
        if (parser->mentioned)
            SG_PUSH(parser->work, *parser->mentioned, (size_t)index);
        return (sg_fraction){definition->top, definition->bottom};
    }
    const sg_term *constant = named_constant(parser, name, length);
    if (!constant)
        unknown_name(parser, false,
                     sg_copy_string(parser->work, &parser->work->arena, name, length), place);
    return sg_whole(constant);
}

/* An integer between the brackets that start here, as an axis of the input. */
static size_t parse_axis(sg_parser *parser, const sg_input *input, sg_token close) {
    sg_lexer *lexer = &parser->lexer;
    const char *place = lexer->start;
    bool from_end = sg_lexer_accept(lexer, SG_T_MINUS);
    sg_int axis = from_end ? sg_int_neg(parser->work, lexer->integer) : lexer->integer;
    sg_lexer_expect(lexer, SG_T_INTEGER, "the number of a dimension");
    int64_t rank = (int64_t)input->rank;
    if (axis.big || axis.small >= rank || axis.small < -rank)
        sg_lexer_fail(lexer, SG_UNKNOWN_SYMBOL, place,
                      sg_format(parser->work, "'%s' has no dimension %s: its rank is %zu",
                                input->name, sg_int_string(parser->work, axis), input->rank),
                      NULL);
    sg_lexer_expect(lexer, close, "a closing bracket");
    return (size_t)(axis.small < 0 ? axis.small + rank : axis.small);
}

/* `[0]`, `(0)` or `()[0]`. */
static size_t parse_axis_selector(sg_parser *parser, const sg_input *input) {
    sg_lexer *lexer = &parser->lexer;
    if (sg_lexer_accept(lexer, SG_T_OPEN) && !sg_lexer_accept(lexer, SG_T_CLOSE))
        return parse_axis(parser, input, SG_T_CLOSE);
    sg_lexer_expect(lexer, SG_T_OPEN_SQUARE, "'[' and the number of a dimension");
    return parse_axis(parser, input, SG_T_CLOSE_SQUARE);
}

/* Nothing is known of a stride or an offset but that it is one integer. */
static const sg_term *layout_symbol(sg_parser *parser, const sg_input *input,
                                    const char *attribute) {
    sg_symbol symbol = {.name = sg_input_expression(parser->work, input->name, attribute),
                        .min = SG_MINUS_INFINITY,
                        .max = SG_INFINITY,
                        .origin = SG_LAYOUT};
    ptrdiff_t known = sg_scope_find_symbol(parser->scope, symbol.name, strlen(symbol.name));
    size_t index =
        known >= 0 ? (size_t)known : sg_scope_declare(parser->work, parser->scope, &symbol);
    return sg_term_symbol(parser->work, parser->terms, index);
}

typedef enum {
    SIZE,
    STRIDE,
    OFFSET,
    ELEMENTS,
    RANK,
    NO_ATTRIBUTE
} attribute;

/* The same word can also be a step of a path, as in `L['batch'].size.shape[0]`. */
static attribute attribute_named(const char *name, size_t length, sg_token next) {
    static const struct {
        const char *name;
        attribute attribute;
    } methods[] = {{"size", SIZE},      {"stride", STRIDE}, {"storage_offset", OFFSET},
                   {"numel", ELEMENTS}, {"dim", RANK},      {"ndimension", RANK}};
    if (next == SG_T_OPEN_SQUARE && spelt(name, length, "shape"))
        return SIZE;
    if (next != SG_T_DOT && spelt(name, length, "ndim"))
        return RANK;
    for (size_t i = 0; next == SG_T_OPEN && i < SG_COUNT_OF(methods); i++)
        if (spelt(name, length, methods[i].name))
            return methods[i].attribute;
    return NO_ATTRIBUTE;
}

static const sg_term *parse_attribute(sg_parser *parser, const sg_text *path, attribute wanted,
                                      const char *place) {
    ptrdiff_t index = sg_scope_find_input(parser->scope, path->data, path->length);
    if (index < 0)
        unknown_name(parser, true, path->data, place);
    const sg_input *input = &parser->scope->inputs.items[index];
    if (wanted == SIZE)
        return input->dims[parse_axis_selector(parser, input)];
    if (wanted == STRIDE)
        return layout_symbol(
            parser, input,
            sg_format(parser->work, ".stride(%zu)", parse_axis_selector(parser, input)));
    if (sg_lexer_accept(&parser->lexer, SG_T_OPEN))
        sg_lexer_expect(&parser->lexer, SG_T_CLOSE, "')'");
    if (wanted == OFFSET)
        return layout_symbol(parser, input, ".storage_offset()");
    if (wanted == RANK)
        return sg_term_small(parser->work, parser->terms, (int64_t)input->rank);
    sg_tick(parser->work, input->rank);
    return sg_term_apply(parser->work, parser->terms, SG_MUL, input->dims, input->rank);
}

static void add_step(sg_parser *parser, sg_text *path, const char *step, size_t length) {
    if (path->data)
        sg_text_add(parser->work, path, ".");
    sg_text_add_bytes(parser->work, path, step, length);
}

static void parse_key(sg_parser *parser, sg_text *path) {
    sg_lexer *lexer = &parser->lexer;
    if (lexer->token != SG_T_STRING && lexer->token != SG_T_INTEGER)
        sg_lexer_expected(lexer, "a key in quotes or an index");
    const char *key =
        lexer->token == SG_T_STRING ? lexer->string : sg_int_string(parser->work, lexer->integer);
    add_step(parser, path, key, strlen(key));
    sg_lexer_advance(lexer);
    sg_lexer_expect(lexer, SG_T_CLOSE_SQUARE, "']'");
}

bool sg_parse_bit_length(sg_parser *parser) {
    sg_lexer ahead = parser->lexer;
    if (!sg_lexer_accept(&ahead, SG_T_DOT) ||
        !spelt(ahead.start, (size_t)(ahead.end - ahead.start), "bit_length"))
        return false;
    sg_lexer_advance(&ahead);
    if (!sg_lexer_accept(&ahead, SG_T_OPEN) || !sg_lexer_accept(&ahead, SG_T_CLOSE))
        return false;
    parser->lexer = ahead;
    return true;
}

/* The steps of a path, joined by dots, name an input or a function. PyTorch's `L` is no step. */
static sg_fraction parse_path(sg_parser *parser, const char *root, size_t length) {
    sg_lexer *lexer = &parser->lexer;
    sg_text path = {0};
    if (!spelt(root, length, "L") || lexer->token != SG_T_OPEN_SQUARE)
        add_step(parser, &path, root, length);
    for (;;) {
        if (sg_lexer_accept(lexer, SG_T_OPEN_SQUARE)) {
            parse_key(parser, &path);
        } else if (sg_parse_bit_length(parser)) {
            sg_fraction symbol = sg_parse_symbol(parser, path.data, path.length, root);
            return sg_parser_unary(parser, SG_BIT_LENGTH, symbol);
        } else if (sg_lexer_accept(lexer, SG_T_DOT)) {
            const char *name = lexer->start;
            size_t name_length = (size_t)(lexer->end - name);
            sg_lexer_expect(lexer, SG_T_NAME, "a name");
            attribute wanted = attribute_named(name, name_length, lexer->token);
            if (wanted != NO_ATTRIBUTE)
                return sg_whole(parse_attribute(parser, &path, wanted, root));
            add_step(parser, &path, name, name_length);
        } else if (lexer->token == SG_T_OPEN) {
            return sg_parse_call(parser, path.data, path.length, root);
        } else {
            return sg_parse_symbol(parser, path.data, path.length, root);
        }
    }
}

sg_fraction sg_parse_name(sg_parser *parser) {
    sg_lexer *lexer = &parser->lexer;
    const char *name = lexer->start;
    size_t length = (size_t)(lexer->end - name);
    sg_lexer_advance(lexer);
    if (lexer->token == SG_T_DOT || lexer->token == SG_T_OPEN_SQUARE)
        return parse_path(parser, name, length);
    if (lexer->token == SG_T_OPEN)
        return sg_parse_call(parser, name, length, name);
    return sg_parse_symbol(parser, name, length, name);
}
