#include "guards/explain/jax.h"

#include "guards/base/blame.h"
#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"
#include "guards/explain/wording.h"
#include "solver/lang/parse.h"

#include <string.h>

static const char same_size[] =
    "JAX takes two sizes to differ unless they are spelt alike. If they are one size, give them "
    "one "
    "name; if they are equal by arithmetic, `with shapeguard.jax.assist():` proves it.";

static const sg_wording forms[] = {
    {"got incompatible shapes for broadcasting: {}", NULL, SG_OUT_OF_RANGE,
     "the shapes {1} are not known to broadcast", same_size},
    {"Incompatible shapes for broadcasting: shapes={}", NULL, SG_OUT_OF_RANGE,
     "the shapes {1} are not known to broadcast", same_size},
    {"concatenating along dimension {} for shapes {}", NULL, SG_OUT_OF_RANGE,
     "the shapes {2} are not known to agree outside dimension {1}", same_size},
    {"contracting dimensions to have the same shape, got {} and {}", NULL, SG_OUT_OF_RANGE,
     "a product's inner sizes {1} and {2} are not known to be equal", same_size},
    {"cannot reshape array of shape {} (size {}) into shape {} (size {}", NULL, SG_OUT_OF_RANGE,
     "{1} and {3} are not known to have equally many elements", same_size},
    {"Cannot divide evenly the sizes of shapes {} and {}. ", NULL, SG_OUT_OF_RANGE,
     "{1} is not known to divide evenly into {2}",
     "Write the size as a multiple in the specification, as in '2*a', or pad the array first."},
    {"Symbolic dimension '{}' used in a context that requires a constant", NULL, SG_SPECIALIZED,
     "the code needs {1} as a plain number",
     "The usual causes are int(), len(), range() and NumPy functions on a size. Use jax.numpy and "
     "lax.fori_loop, or export with shapeguard.jax.export, which makes a program for each value."},
    {"Cannot solve for values of dimension variables {}. ", NULL, SG_OUT_OF_RANGE,
     "{1} cannot be read off the shapes of the arguments",
     "Each variable needs a dimension that is linear in it, and otherwise in variables that are "
     "known."},
    {"do not match the polymorphic shapes specification. {}", NULL, SG_OUT_OF_RANGE,
     "these arguments are outside what was exported: {1}",
     "Pad the arguments, or export again with a wider specification. shapeguard.jax.export covers "
     "a whole range."},
    {"Shape mismatch for {} (expected same constant): expected {} and called with {}", NULL,
     SG_SPECIALIZED, "{1} is fixed: the export takes {2}, and got {3}",
     "If that size should vary, give it a variable in the specification and export again."},
};

typedef struct {
    const sg_message_facts *facts;
    sg_strings sides; /* the comparison, and its opposite, as JAX's constraints */
    sg_contract *contract;
} question;

static sg_symbol size_named(sg_work *work, const sg_message_facts *facts, const char *name) {
    sg_symbol symbol = {.name = name, .min = sg_int_of(1), .max = SG_INFINITY};
    for (size_t i = 0; i < facts->ranges.count; i++) {
        const char *range = sg_after(facts->ranges.items[i], sg_format(work, "%s=", name));
        if (range)
            sg_read_range(work, range, &symbol.min, &symbol.max);
    }
    return symbol;
}

static void require(sg_work *work, void *data) {
    const question *q = data;
    sg_scope *scope = q->contract->scope;
    const char *text = q->sides.items[0];
    for (const char *at = text; *at;) {
        size_t length = sg_word_length(at);
        if (length && !sg_is_digit(*at) && at[length] != '(' &&
            sg_scope_find_symbol(scope, at, length) < 0) {
            sg_symbol symbol =
                size_named(work, q->facts, sg_copy_string(work, &work->arena, at, length));
            sg_scope_declare(work, scope, &symbol);
        }
        at += length ? length : 1;
    }
    const sg_term *term = sg_parse(work, scope, text, SG_JAX, SG_AS_TRUTH);
    bool is_never = q->sides.count > 1 && sg_search(work, scope, term).outcome == SG_NONE;
    sg_contract_require(
        work, q->contract,
        (sg_guard){is_never ? sg_term_negate(work, &scope->terms, term) : term, NULL, NULL});
}

static const char *moved(sg_work *work, const char *side, int by) {
    sg_int value;
    if (sg_int_parse(work, side, strlen(side), 10, &value))
        return sg_int_string(work, sg_int_plus(work, value, by));
    return by ? sg_format(work, "%s %c 1", side, by < 0 ? '-' : '+') : side;
}

/* JAX's constraints have only >=, <= and ==. */
static sg_strings as_constraints(sg_work *work, const char *left, const char *symbol,
                                 const char *right) {
    bool is_less = *symbol == '<';
    int strict = symbol[1] != '=', up = is_less ? -1 : 1;
    sg_strings sides = {0};
    SG_PUSH(
        work, sides,
        sg_format(work, "%s %s %s", left, is_less ? "<=" : ">=", moved(work, right, up * strict)));
    SG_PUSH(work, sides,
            sg_format(work, "%s %s %s", left,
                      is_less ? ">=" : "<=", moved(work, right, -up * !strict)));
    return sides;
}

/* That two shapes of one rank are equal, if they are spelt differently in one size; or NULL. */
static const char *equal_shapes(sg_work *work, const char *first, const char *second) {
    const char *shapes[] = {first, second};
    sg_strings dims[2] = {{0}};
    for (size_t i = 0; i < 2; i++) {
        for (const char *at = shapes[i]; *at;) {
            size_t length = 0;
            for (int depth = 0; at[length] && (depth || at[length] != ','); length++)
                depth += (at[length] == '(') - (at[length] == ')');
            SG_PUSH(work, dims[i], sg_trim(sg_copy_string(work, &work->arena, at, length)));
            at += length + (at[length] == ',');
        }
    }
    sg_text text = {0};
    for (size_t i = 0; dims[0].count == dims[1].count && i < dims[0].count; i++)
        if (strcmp(dims[0].items[i], dims[1].items[i]) != 0 && strcmp(dims[0].items[i], "1") != 0 &&
            strcmp(dims[1].items[i], "1") != 0)
            sg_text_printf(work, &text, "%s%s == %s", text.length ? " & " : "", dims[0].items[i],
                           dims[1].items[i]);
    return text.data && !strchr(text.data, '&') ? text.data : NULL;
}

static sg_strings what_was_asked(sg_work *work, const char *text) {
    const char *parts[SG_MOST_PARTS], *condition = NULL;
    sg_strings sides = {0};
    if (sg_match_pattern(work, "Symbolic dimension comparison '{}' {} '{}' is inconclusive", text,
                         parts) &&
        strchr("<>", *parts[1]) && *parts[1])
        return as_constraints(work, parts[0], parts[1], parts[2]);
    if (sg_match_pattern(work, "The remainder {} should be 0", text, parts) ||
        sg_match_pattern(work, "equal division: rest is {}", text, parts))
        condition = sg_format(work, "%s == 0", parts[0]);
    else if (sg_match_pattern(work, "got incompatible shapes for broadcasting: ({}), ({}).", text,
                              parts))
        condition = equal_shapes(work, parts[0], parts[1]);
    if (condition && strpbrk(condition, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        SG_PUSH(work, sides, condition);
    return sides;
}

static const char *advice_for(sg_work *work, const sg_strings *sides) {
    if (sides->count == 1)
        return sg_format(work,
                         "If that holds of your sizes, write it into the specification, with one "
                         "name for one size and "
                         "multiples as in '2*a', or add the constraint '%s'.",
                         sides->items[0]);
    return sg_format(work,
                     "It really varies. Say which side your sizes are on, with the constraint '%s' "
                     "or '%s'; or let "
                     "shapeguard.jax.export make a program for each side.",
                     sides->items[0], sides->items[1]);
}

bool sg_explain_jax(sg_work *work, const char *text, const sg_message_facts *facts,
                    sg_explained *explained) {
    *explained = (sg_explained){.contract = sg_contract_new(work), .source = "jax"};
    question q = {
        .facts = facts, .sides = what_was_asked(work, text), .contract = &explained->contract};
    if (q.sides.count && sg_attempt(work, require, &q)) {
        sg_check *check = &explained->check;
        if (!facts->ranges.count)
            SG_PUSH(work, explained->contract.notes,
                    "the message gives no constraints, so each size is taken to be 1 or more; "
                    "--range NAME=MIN..MAX says otherwise");
        *check = sg_check_contract(work, &explained->contract,
                                   (sg_check_options){.allowed = SG_ALL_ALLOWED});
        check->fix = NULL;
        for (size_t i = 0; i < check->violations.count; i++) {
            check->violations.items[i].holds = NULL;
            check->violations.items[i].advice = advice_for(work, &q.sides);
        }
        return true;
    }
    sg_violation finding;
    for (size_t i = 0; i < SG_COUNT_OF(forms) && !explained->check.violations.count; i++)
        if (sg_read_wording(work, &forms[i], text, &finding))
            SG_PUSH(work, explained->check.violations, finding);
    return explained->check.violations.count;
}
