#include "solver/algebra/meaning.h"

#include "solver/algebra/estimate.h"

sg_meaning sg_meaning_of(sg_algebra *algebra, sg_poly p) {
    return (sg_meaning){.has_poly = true, .poly = p, .range = sg_poly_range(algebra, p)};
}

sg_meaning sg_unknown_integer(sg_algebra *algebra, const sg_term *term, sg_range range) {
    return sg_meaning_of(algebra, sg_poly_atom(sg_new_variable(algebra, term, &range)));
}

sg_formula *sg_unknown_truth(sg_algebra *algebra, const sg_term *term) {
    sg_meaning bit =
        sg_unknown_integer(algebra, term, sg_range_between(sg_int_of(0), sg_int_of(1)));
    return sg_formula_compare(algebra, bit.poly, SG_GT);
}
