#include "solver/algebra/algebra.h"

#include "solver/algebra/formula.h"
#include "solver/algebra/poly.h"

enum {
    USUAL_EFFORT = 24
};

sg_algebra *sg_algebra_new(sg_work *work, const sg_scope *scope) {
    sg_algebra *algebra = SG_NEW(work, sg_algebra, 1);
    *algebra = (sg_algebra){.work = work, .scope = scope, .epoch = 1, .effort = USUAL_EFFORT};
    return algebra;
}

static sg_atom *new_atom(sg_algebra *algebra, sg_atom_kind kind) {
    sg_work *work = algebra->work;
    sg_atom *atom = SG_NEW(work, sg_atom, 1);
    sg_monomial *monomial = sg_alloc(work, sizeof *monomial + sizeof(sg_atom *));
    sg_summand *summand = SG_NEW(work, sg_summand, 1);
    *monomial = (sg_monomial){.id = algebra->monomial_count++, .degree = 1, .form = &atom->form};
    monomial->atoms[0] = atom;
    *summand = (sg_summand){sg_int_of(1), monomial};
    *atom = (sg_atom){.kind = kind,
                      .id = (uint32_t)algebra->atoms.count,
                      .monomial = monomial,
                      .form = {.poly = {summand, 1, sg_int_of(0)}, .known.range = sg_range_all()}};
    sg_tick(work, 4);
    SG_PUSH(work, algebra->atoms, atom); /* last, so that no limit leaves half an atom listed */
    return atom;
}

sg_atom *sg_new_variable(sg_algebra *algebra, const sg_term *term, const sg_range *range) {
    sg_atom *atom = new_atom(algebra, SG_VARIABLE);
    atom->term = term;
    if (sg_range_empty(range))
        algebra->contradiction = true;
    else
        atom->form.known.range = *range;
    return atom;
}

sg_atom *sg_name_of(sg_algebra *algebra, sg_atom *atom) {
    if (!atom->name) {
        sg_range all = sg_range_all();
        atom->name = sg_new_variable(algebra, NULL, &all);
        atom->name->alias = atom;
    }
    return atom->name;
}

const sg_atom *sg_find_symbol_atom(const sg_algebra *algebra, size_t index) {
    sg_probe probe = sg_table_probe(&algebra->symbol_table, sg_hash_step(1, index));
    for (const sg_atom *atom; (atom = sg_probe_next(&probe));)
        if (atom->term->index == index)
            return atom;
    return NULL;
}

sg_atom *sg_symbol_atom(sg_algebra *algebra, const sg_term *symbol) {
    const sg_atom *known = sg_find_symbol_atom(algebra, symbol->index);
    if (known)
        return algebra->atoms.items[known->id];
    assert(symbol->op == SG_SYMBOL && symbol->index < algebra->scope->symbols.count);
    const sg_symbol *declared = &algebra->scope->symbols.items[symbol->index];
    sg_range range = sg_range_between(sg_symbol_low(declared), sg_symbol_high(declared));
    sg_atom *atom = sg_new_variable(algebra, symbol, &range);
    sg_table_add(algebra->work, &algebra->work->arena, &algebra->symbol_table,
                 sg_hash_step(1, symbol->index), atom);
    return atom;
}

static bool same_atom(const sg_atom *atom, sg_atom_kind kind, const sg_poly *args, size_t count,
                      const sg_formula *condition) {
    if (atom->kind != kind || atom->count != count ||
        (condition && !sg_formula_equal(atom->condition, condition)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!sg_poly_equal(atom->args[i], args[i]))
            return false;
    return true;
}

sg_atom *sg_intern_atom(sg_algebra *algebra, sg_atom_kind kind, const sg_poly *args, size_t count,
                        sg_formula *condition) {
    sg_work *work = algebra->work;
    assert(kind != SG_VARIABLE && (kind == SG_CHOICE) == (condition != NULL));
    uint64_t hash = condition ? condition->hash : kind;
    for (size_t i = 0; i < count; i++)
        hash =
            sg_hash_step(sg_hash_step(hash, sg_poly_hash(args[i])), sg_int_hash(args[i].constant));
    sg_probe probe = sg_table_probe(&algebra->atom_table, hash);
    for (const sg_atom *atom; (atom = sg_probe_next(&probe));)
        if (same_atom(atom, kind, args, count, condition))
            return algebra->atoms.items[atom->id];

    uint32_t depth = condition ? condition->depth : 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t arg_depth = sg_poly_depth(args[i]);
        depth = arg_depth > depth ? arg_depth : depth;
    }
    if (depth >= SG_MAX_ALGEBRA_DEPTH)
        sg_fail(work, SG_GAVE_UP, "the normal form is too deep");
    sg_poly *kept = sg_copy_in(work, &work->arena, args, count * sizeof *args);
    sg_atom *atom = new_atom(algebra, kind);
    atom->args = kept;
    atom->count = count;
    atom->condition = condition;
    atom->depth = depth + 1;
    sg_table_add(work, &work->arena, &algebra->atom_table, hash, atom);
    return atom;
}
