#include "solver/prove/hypotheses.h"

#include "solver/algebra/assume.h"

/* Facts on single symbols go first: the signs that they give let later ones simplify. */
enum {
    SHALLOW = 1
};

sg_translation *sg_assume_facts(sg_work *work, const sg_problem *problem) {
    sg_term_list roots = {0};
    size_t count = problem->tape.root_count;
    for (int shallow = 1; shallow >= 0; shallow--)
        for (size_t i = 1; i < count; i++)
            if ((sg_problem_root(problem, i)->depth <= SHALLOW) == shallow)
                SG_PUSH(work, roots, sg_problem_root(problem, i));
    /* Translating sees to the divisors that are always reached. */
    sg_scope *scope = sg_scope_fork(work, problem->scope);
    for (size_t i = 0; i < count; i++)
        if (sg_problem_root(problem, i)->may_skip_raising)
            SG_PUSH(work, roots, sg_defined(work, &scope->terms, sg_problem_root(problem, i)));
    SG_PUSH(work, roots, sg_problem_root(problem, 0));

    sg_tape *tape = SG_NEW(work, sg_tape, 1);
    *tape = sg_tape_of(work, roots.items, roots.count);
    sg_algebra *algebra = sg_algebra_new(work, scope);
    sg_translation *translation = sg_translation_new(algebra, tape, roots.count - 1);
    for (size_t i = 0; i + 1 < roots.count && !algebra->contradiction; i++)
        sg_assume(algebra, sg_step_truth(translation, tape->roots[i]), SG_FROM_FACT);
    return translation;
}
