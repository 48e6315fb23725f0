/* Any text is read or refused at a column, and what is read prints as text with the same meaning.
 * The first byte chooses the dialect and the use. */
#include "solver/lang/parse.h"
#include "solver/lang/print.h"
#include "solver/respell.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    sg_scope *scope;
    const char *text;
    sg_dialect dialect;
    sg_use use;
    const sg_term *term;
} reading;

static void read_text(sg_work *work, void *data) {
    reading *it = data;
    it->term = sg_parse(work, it->scope, it->text, it->dialect, it->use);
}

static sg_scope *new_scope(sg_work *work) {
    static const char *const names[] = {"a", "b", "n", "s0", "s1", "u0", "x_0", "x_1"};
    sg_scope *scope = sg_scope_new(work, &work->arena);
    for (size_t i = 0; i < SG_COUNT_OF(names); i++)
        sg_scope_declare(work, scope,
                         &(sg_symbol){names[i], SG_MINUS_INFINITY, .max = SG_INFINITY});
    const sg_term *dims[] = {sg_term_symbol(work, &scope->terms, 2), NULL,
                             sg_term_small(work, &scope->terms, 3)};
    sg_scope_add_input(work, scope, "x", dims, SG_COUNT_OF(dims));
    return scope;
}

static void compare(sg_work *work, const sg_scope *scope, const sg_term *a, const sg_term *b) {
    static const int64_t values[] = {0, 1, -1, 2, 7, -8, 64, INT64_MAX, INT64_MIN};
    sg_int *point = SG_NEW(work, sg_int, scope->symbols.count);
    for (size_t round = 0; round < SG_COUNT_OF(values); round++) {
        for (size_t i = 0; i < scope->symbols.count; i++)
            point[i] = sg_int_of(values[(round + i * round / 2) % SG_COUNT_OF(values)]);
        sg_value first = sg_eval(work, a, point), second = sg_eval(work, b, point);
        if (first.kind == SG_VALUE_UNKNOWN || second.kind == SG_VALUE_UNKNOWN)
            continue;
        REQUIRE(first.kind == second.kind);
        REQUIRE(!sg_value_exists(first) || same_value(work, first, second));
        REQUIRE(first.kind != SG_VALUE_RAISES || a->may_raise);
        REQUIRE(first.kind != SG_VALUE_REAL || a->type == SG_NUMBER);
    }
}

/* A truth counts as 0 or 1, and points at which the term raises are left out. */
static void respell(sg_work *work, const reading *given, sg_dialect dialect) {
    const char *text = sg_respell(work, given->scope, given->term, dialect, 4096);
    if (!text)
        return;
    const sg_term *again = sg_parse(work, given->scope, text, dialect, SG_AS_VALUE);
    sg_int *point = SG_NEW(work, sg_int, given->scope->symbols.count);
    for (int64_t round = -9; round < 9; round++) {
        for (size_t i = 0; i < given->scope->symbols.count; i++)
            point[i] = sg_int_of(round * (int64_t)(2 * i + 1) % 11);
        sg_value first = sg_eval(work, given->term, point), second = sg_eval(work, again, point);
        REQUIRE(!sg_value_exists(first) || second.kind == SG_VALUE_UNKNOWN ||
                (sg_value_exists(second) && same_value(work, first, second)));
    }
}

static void read_and_print(sg_work *work, void *data) {
    fuzz_input *input = data;
    unsigned choice = take_byte(input);
    const char *text = sg_copy_string(work, &work->arena, input->bytes, input->size);
    sg_int min, max;
    sg_parse_range(work, text, &min, &max);
    reading given = {new_scope(work), text, (sg_dialect)(choice % 5), (sg_use)(choice / 5 % 3),
                     NULL};
    sg_status status = sg_try(work, read_text, &given);
    if (status == SG_SYNTAX || status == SG_UNKNOWN_SYMBOL)
        REQUIRE(work->error.column >= 1 && work->error.column <= input->size + 1);
    if (status != SG_OK)
        sg_fail_again(work);
    reading printed = {given.scope, sg_print(work, given.scope, given.term), .use = SG_AS_VALUE};
    status = sg_try(work, read_text, &printed);
    REQUIRE(status == SG_OK || status == SG_TIMEOUT);
    if (status == SG_OK)
        compare(work, given.scope, given.term, printed.term);
    respell(work, &given, SG_C);
    respell(work, &given, SG_MLIR);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(read_and_print, data, size);
}
