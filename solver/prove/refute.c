#include "solver/prove/refute.h"

#include "solver/algebra/assume.h"
#include "solver/algebra/estimate.h"
#include "solver/prove/cuts.h"
#include "solver/prove/multiples.h"
#include "solver/prove/products.h"
#include "solver/prove/saturate.h"
#include "solver/prove/split.h"

enum {
    DEEPEST_CASE = 48,
    MOST_ESTIMATED = 12,
    ROUNDS_OF_CUTS = 2
};

/* The goal's rows come first, so that their products are made before the quota is reached. */
static sg_inequalities inequalities_of(sg_algebra *algebra, const sg_survey *survey,
                                       size_t *goal_rows) {
    sg_inequalities rows = {0};
    for (int of_goal = 1; of_goal >= 0; of_goal--) {
        for (size_t i = 0; i < survey->forms.count; i++) {
            const sg_form *form = survey->forms.items[i];
            const sg_range *range = &form->known.range;
            if ((form->known.source == SG_FROM_GOAL) != of_goal ||
                (form->poly.count == 1 && sg_poly_is_linear(form->poly)))
                continue;
            if (sg_int_finite(range->min))
                SG_PUSH(algebra->work, rows,
                        sg_poly_shift(algebra, form->poly, sg_int_neg(algebra->work, range->min)));
            if (sg_int_finite(range->max))
                SG_PUSH(algebra->work, rows,
                        sg_poly_shift(algebra, sg_poly_neg(algebra, form->poly), range->max));
        }
        if (of_goal && goal_rows)
            *goal_rows = rows.count;
    }
    return rows;
}

/* A form that is neither above nor below a value cannot differ from it. */
static bool falls_in_hole(sg_algebra *algebra, const sg_form *form) {
    const sg_hole *hole = form->known.holes;
    if (!hole)
        return false;
    sg_poly gap = sg_poly_shift(algebra, form->poly, sg_int_neg(algebra->work, hole->value));
    return sg_formula_compare(algebra, gap, SG_GE)->kind == SG_F_TRUE &&
           sg_formula_compare(algebra, gap, SG_LE)->kind == SG_F_TRUE;
}

/* An estimate that misses what is assumed of a form sets `contradiction`. */
static void estimate_nonlinear_forms(sg_algebra *algebra, const sg_survey *survey) {
    for (size_t i = survey->forms.count, done = 0;
         i-- && done < MOST_ESTIMATED && !algebra->contradiction;) {
        const sg_form *form = survey->forms.items[i];
        if (form->known.source != SG_DERIVED && !sg_poly_is_linear(form->poly)) {
            sg_poly_tight_range(algebra, form->poly);
            if (falls_in_hole(algebra, form))
                algebra->contradiction = true;
            done++;
        }
    }
}

bool sg_refute_directly(sg_algebra *algebra) {
    sg_saturate(algebra);
    if (algebra->contradiction)
        return true;
    sg_survey survey = sg_take_survey(algebra);
    sg_inequalities rows = inequalities_of(algebra, &survey, NULL);
    if (sg_linear_refutes(algebra, &rows))
        return true;
    estimate_nonlinear_forms(algebra, &survey);
    return algebra->contradiction ||
           (sg_add_products(algebra, &rows) && sg_linear_refutes(algebra, &rows));
}

static bool has_products(const sg_inequalities *rows) {
    for (size_t i = 0; i < rows->count; i++)
        if (!sg_poly_is_linear(rows->items[i]))
            return true;
    return false;
}

bool sg_refute_thoroughly(sg_algebra *algebra) {
    for (int round = 0; !sg_refute_directly(algebra); round++) {
        sg_survey survey = sg_take_survey(algebra);
        size_t goal_rows = 0;
        sg_inequalities rows = inequalities_of(algebra, &survey, &goal_rows);
        if (!has_products(&rows))
            return false;
        if (round == ROUNDS_OF_CUTS || !sg_assume_cuts(algebra, &rows, goal_rows))
            return sg_multiples_refute(algebra, &rows, goal_rows);
    }
    return true;
}

bool sg_refute_by_cases(sg_algebra *algebra, sg_refuter *refute) {
    sg_survey survey = sg_take_survey(algebra);
    sg_formula *literal =
        algebra->open_cases < DEEPEST_CASE ? sg_choose_split(algebra, &survey) : NULL;
    if (algebra->contradiction || !literal)
        return algebra->contradiction;
    sg_formula *cases[] = {literal, sg_formula_not(algebra, literal)};
    for (size_t i = 0; i < SG_COUNT_OF(cases); i++) {
        sg_case opened = sg_open_case(algebra);
        sg_assume(algebra, cases[i], SG_FROM_GOAL);
        if (!refute(algebra) && !sg_refute_by_cases(algebra, refute))
            return false;
        sg_close_case(algebra, &opened);
    }
    return true;
}
