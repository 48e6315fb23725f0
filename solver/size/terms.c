/* From sizes to terms and back. */
#include "solver/size/builder.h"

#include "solver/bounds.h"
#include "solver/lang/tape.h"

enum {
    SHALLOW = 16,
    LARGEST_EXPONENT = 8
};

/* Reading back recurses only so deep, so the atoms of a deep size are spelt oldest first. */
static void spell_atoms(sg_sizes *sizes) {
    for (; sizes->atoms_read < sizes->algebra->atoms.count; sizes->atoms_read++)
        sg_read_poly(&sizes->readback,
                     sg_poly_atom(sizes->algebra->atoms.items[sizes->atoms_read]));
}

const sg_term *sg_size_term(sg_size size) {
    assert(!size->real);
    if (size->term)
        return size->term;
    sg_sizes *sizes = size->sizes;
    if ((size->truth ? size->truth->depth : sg_poly_depth(size->poly)) > SHALLOW)
        spell_atoms(sizes);
    sg_spelling spelling = size->truth ? sg_read_formula(&sizes->readback, size->truth)
                                       : sg_read_poly(&sizes->readback, size->poly);
    if (!spelling.term)
        sg_fail(sizes->work, SG_GAVE_UP, "a size is too intricate to be written down");
    return ((sg_size_value *)size)->term = spelling.term;
}

sg_index_list sg_size_symbols(sg_size size) {
    if (!size->truth && !size->poly.count)
        return (sg_index_list){0};
    return sg_symbols_of(size->sizes->work, sg_size_term(size));
}

sg_size sg_size_opaque(sg_sizes *sizes, const sg_term *term, sg_range range) {
    sg_work *work = sizes->work;
    if (sg_range_single(&range))
        return sg_size_int(sizes, range.min);
    uint64_t hash = sg_hash_step(1, term->id);
    sg_probe probe = sg_table_probe(&sizes->opaque, hash);
    const sg_atom *atom;
    while ((atom = sg_probe_next(&probe)) && atom->term != term)
        continue;
    if (!atom) {
        atom = sg_new_variable(sizes->algebra, term, &range);
        sg_table_add(work, &work->arena, &sizes->opaque, hash, atom);
        while (sizes->readback.atoms.count <= atom->id)
            SG_PUSH(work, sizes->readback.atoms, (sg_spelling){0});
        sizes->readback.atoms.items[atom->id] = (sg_spelling){term, 10 * (size_t)term->depth};
    }
    sg_size value = sg_size_of_poly(sizes, sg_poly_atom(atom));
    return term->type == SG_TRUTH ? sg_ne(value, 0) : value;
}

/* NULL if the operator is not one that sizes have. */
static sg_size operation(sg_sizes *sizes, const sg_step *step, const sg_size *done) {
    const sg_term *term = step->term;
    sg_op op = term->op;
    if (op == SG_SYMBOL)
        return sg_size_symbol(sizes, term->index);
    if (op == SG_CONSTANT)
        return term->type == SG_TRUTH ? sg_size_truth(sizes, term->integer.small)
                                      : sg_size_int(sizes, term->integer);
    sg_size a = done[step->args[0]], result = a;
    int64_t exponent;
    if (op == SG_IF)
        return sg_if(sg_ne(a, 0), done[step->args[1]], done[step->args[2]]);
    if (op == SG_NEG || op == SG_ABS)
        return op == SG_NEG ? sg_sub(0, a) : sg_max(a, sg_sub(0, a));
    if (op == SG_NOT)
        return sg_not(a);
    if (op == SG_POW && sg_size_constant(done[step->args[1]], &exponent) && exponent > 0 &&
        exponent <= LARGEST_EXPONENT) {
        while (--exponent)
            result = sg_mul(result, a);
        return result;
    }
    bool is_known = sg_op_branches(op) ? term->type == SG_TRUTH
                                       : sg_op_has(op, SG_FOLDS) || sg_op_has(op, SG_DIVIDES) ||
                                             sg_op_compares(op);
    for (size_t i = 1; is_known && i < term->count; i++)
        result = SG_APPLY(op, result, done[step->args[i]]);
    return is_known ? result : NULL;
}

sg_size sg_size_of_term(sg_sizes *sizes, const sg_term *term) {
    sg_work *work = sizes->work;
    sg_tape tape = sg_tape_of(work, &term, 1);
    sg_size *done = SG_NEW_ZEROED(work, sg_size, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        const sg_term *next = tape.steps[i].term;
        if (next->type == SG_NUMBER)
            continue;
        done[i] = operation(sizes, &tape.steps[i], done);
        if (done[i])
            continue;
        sg_range range = next->type == SG_TRUTH ? sg_range_between(sg_int_of(0), sg_int_of(1))
                                                : sg_estimate(work, sizes->scope, next);
        done[i] = sg_size_opaque(sizes, next, sg_range_empty(&range) ? sg_range_all() : range);
    }
    return done[tape.roots[0]];
}

sg_size sg_size_substitute(sg_size size, size_t symbol, sg_size value) {
    if (!size || (!size->truth && !size->poly.count))
        return size;
    sg_sizes *sizes = size->sizes;
    sg_work *work = sizes->work;
    sg_terms *terms = &sizes->scope->terms;
    sg_index_list mentioned = sg_size_symbols(size);
    const sg_term **images = SG_NEW(work, const sg_term *, sizes->scope->symbols.count);
    images[symbol] = NULL;
    for (size_t i = 0; i < mentioned.count; i++)
        images[mentioned.items[i]] = sg_term_symbol(work, terms, mentioned.items[i]);
    if (!images[symbol])
        return size;
    images[symbol] = sg_size_term(value);
    return sg_size_of_term(sizes, sg_substitute(work, terms, sg_size_term(size), images));
}
