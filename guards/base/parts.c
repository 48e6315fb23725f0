#include "guards/base/parts.h"

static size_t leader_of(size_t *leaders, size_t symbol) {
    while (leaders[symbol] != symbol)
        symbol = leaders[symbol] = leaders[leaders[symbol]];
    return symbol;
}

/* Joins the symbols of each step, and returns one of them for each step: `none` if it has none. */
static size_t *link_symbols(sg_work *work, const sg_tape *tape, size_t *leaders, size_t none) {
    size_t *some = SG_NEW(work, size_t, tape->count);
    for (size_t i = 0; i < tape->count; i++) {
        const sg_step *step = &tape->steps[i];
        some[i] = step->term->op == SG_SYMBOL ? step->term->index : none;
        for (size_t k = 0; k < step->term->count; k++) {
            size_t other = some[step->args[k]];
            if (some[i] == none)
                some[i] = other;
            else if (other != none)
                leaders[leader_of(leaders, other)] = leader_of(leaders, some[i]);
        }
    }
    return some;
}

sg_parts sg_split_scope(sg_work *work, const sg_scope *scope, const sg_term_list *guards) {
    size_t count = scope->symbols.count; /* also stands for "no symbol", which is a part too */
    sg_term_list roots = {guards->items, guards->count, 0};
    for (size_t i = 0; i < scope->facts.count; i++)
        SG_PUSH(work, roots, scope->facts.items[i].term);
    sg_tape tape = sg_tape_of(work, roots.items, roots.count);
    size_t *leaders = SG_NEW(work, size_t, count + 1);
    for (size_t i = 0; i <= count; i++)
        leaders[i] = i;
    const size_t *some = link_symbols(work, &tape, leaders, count);

    sg_parts parts = {SG_NEW(work, sg_part, guards->count), 0, guards->count};
    sg_part **led = SG_NEW_ZEROED(work, sg_part *, count + 1);
    for (size_t i = 0; i < guards->count; i++) {
        sg_part **part = &led[leader_of(leaders, some[tape.roots[i]])];
        if (!*part) {
            *part = &parts.items[parts.count++];
            **part = (sg_part){.scope = sg_scope_new(work, &work->arena)};
        }
    }
    const sg_term **copies = SG_NEW(work, const sg_term *, count);
    for (size_t i = 0; i < count; i++) {
        sg_part *part = led[leader_of(leaders, i)];
        if (!part)
            continue;
        copies[i] = sg_term_symbol(work, &part->scope->terms,
                                   sg_scope_declare(work, part->scope, &scope->symbols.items[i]));
        SG_PUSH(work, part->symbols, i);
    }
    sg_tick(work, count / 4);
    for (size_t i = 0; i < roots.count; i++) {
        sg_part *part = led[leader_of(leaders, some[tape.roots[i]])];
        const sg_term *copy =
            part ? sg_substitute(work, &part->scope->terms, roots.items[i], copies) : NULL;
        if (part && i < guards->count)
            SG_PUSH(work, part->guards, copy);
        else if (part)
            sg_scope_assume(work, part->scope, copy);
    }
    return parts;
}

const sg_int *sg_point_in_part(sg_work *work, const sg_part *part, const sg_int *point) {
    sg_int *values = SG_NEW(work, sg_int, part->symbols.count);
    for (size_t i = 0; i < part->symbols.count; i++)
        values[i] = point[part->symbols.items[i]];
    return values;
}
