#include "guards/check/naming.h"

#include "guards/base/words.h"
#include "guards/contract/contract.h"
#include "solver/lang/tape.h"

#include <string.h>

/* a to z, then a2 to z2, and so on. */
static const char *name_at(sg_work *work, const sg_scope *scope, size_t index) {
    char letter = (char)('a' + index % 26);
    return sg_fresh_name(work, scope,
                         index < 26 ? sg_format(work, "%c", letter)
                                    : sg_format(work, "%c%zu", letter, index / 26 + 1));
}

sg_namings sg_name_repeated_parts(sg_work *work, sg_scope *scope, sg_term_list *terms,
                                  size_t shortest) {
    sg_tape tape = sg_tape_of(work, terms->items, terms->count);
    size_t *uses = SG_NEW_ZEROED(work, size_t, tape.count);
    const sg_term **short_forms = SG_NEW(work, const sg_term *, tape.count);
    sg_namings names = {0};
    for (size_t i = 0; i < terms->count; i++)
        uses[tape.roots[i]]++;
    for (size_t i = 0; i < tape.count; i++)
        for (size_t j = 0; j < tape.steps[i].term->count; j++)
            uses[tape.steps[i].args[j]]++;
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *part = tape.steps[i].term,
                      **args = SG_NEW(work, const sg_term *, part->count);
        for (size_t j = 0; j < part->count; j++)
            args[j] = short_forms[tape.steps[i].args[j]];
        short_forms[i] = part->count ? sg_term_rebuild(work, &scope->terms, part, args) : part;
        const char *text = uses[i] > 1 && part->count && part->type != SG_TRUTH
                               ? sg_print_or(work, scope, short_forms[i], "")
                               : "";
        if (strlen(text) < shortest)
            continue;
        sg_symbol symbol = {name_at(work, scope, names.count), SG_MINUS_INFINITY,
                            .max = SG_INFINITY};
        SG_PUSH(work, names, (sg_naming){symbol.name, text});
        short_forms[i] =
            sg_term_symbol(work, &scope->terms, sg_scope_declare(work, scope, &symbol));
        if (part->type == SG_NUMBER) /* a symbol is an integer, and would lose its `floor` */
            short_forms[i] = sg_term_unary(work, &scope->terms, SG_TO_FLOAT, short_forms[i]);
    }
    for (size_t i = 0; i < terms->count; i++)
        terms->items[i] = short_forms[tape.roots[i]];
    return names;
}
