#include "solver/prove/consult.h"

#include "solver/base/oracle.h"
#include "solver/prove/smtlib.h"

static const int64_t VERIFY_SLICE = 100000000;

/* Returns SG_SMT_SAT only for a confirmed point. */
static sg_smt_answer ask(sg_trials *trials, const sg_text *script, sg_smt_strategy strategy,
                         int64_t slice) {
    sg_work *work = trials->work;
    const sg_problem *problem = trials->problem;
    sg_int *model = SG_NEW_ZEROED(work, sg_int, problem->symbols.count);
    sg_smt_query query = {sg_text_string(script), script->length, problem->symbols.count, strategy,
                          slice};
    sg_smt_answer answer = work->oracle->check(work->oracle, work, &query, model);
    if (answer != SG_SMT_SAT)
        return answer;
    for (size_t i = 0; i < problem->symbols.count; i++) {
        size_t index = problem->symbols.items[i];
        if (strategy == SG_SMT_BIT_VECTORS && sg_int_bits(model[i]) == SG_SMT_VECTOR_BITS)
            model[i] =
                sg_int_sub(work, model[i], sg_int_pow(work, sg_int_of(2), SG_SMT_VECTOR_BITS));
        if (!sg_symbol_allows(&problem->scope->symbols.items[index], model[i]))
            return SG_SMT_UNKNOWN;
        trials->point[index] = model[i];
    }
    /* Where floats were left free, the model may miss narrowly. */
    return sg_mend_point(trials) ? SG_SMT_SAT : SG_SMT_UNKNOWN;
}

static void require_waiting(sg_work *work) {
    if (work->defer_at)
        sg_fail(work, SG_DEFERRED, "the request needs Z3");
}

typedef enum {
    BIT_VECTORS,
    NORMALISED,
    PLAIN,
    ENCODING_COUNT
} encoding;

sg_finding sg_consult(sg_trials *trials, sg_algebra *algebra) {
    static const struct {
        encoding encoding;
        sg_smt_strategy strategy;
        int percent; /* of the time that is left */
    } attempts[] = {{BIT_VECTORS, SG_SMT_BIT_VECTORS, 60},
                    {NORMALISED, SG_SMT_SIMPLE, 25},
                    {PLAIN, SG_SMT_SIMPLE, 35},
                    {NORMALISED, SG_SMT_PIPELINE, 45},
                    {PLAIN, SG_SMT_OLD_ARITHMETIC, 40},
                    {PLAIN, SG_SMT_PIPELINE, 95}};
    sg_work *work = trials->work;
    require_waiting(work);
    sg_text scripts[ENCODING_COUNT] = {{0}};
    sg_reason reason = SG_UNSUPPORTED;
    for (size_t i = 0; i < SG_COUNT_OF(attempts); i++) {
        encoding chosen =
            attempts[i].encoding == NORMALISED && !algebra ? PLAIN : attempts[i].encoding;
        sg_text *script = &scripts[chosen];
        if (chosen == BIT_VECTORS &&
            !sg_smtlib_as_bit_vectors(work, trials->problem, trials->ranges, script))
            continue;
        if (!script->data && chosen == NORMALISED)
            sg_smtlib_from_algebra(algebra, trials->problem, script);
        else if (!script->data)
            sg_smtlib_from_terms(work, trials->problem, script);
        sg_check_budget(work);
        int64_t slice = (work->deadline - sg_clock(work)) / 100 * attempts[i].percent;
        sg_smt_answer answer = ask(trials, script, attempts[i].strategy, slice);
        if (answer == SG_SMT_SAT || answer == SG_SMT_UNSAT)
            return (sg_finding){.outcome = answer == SG_SMT_SAT ? SG_FOUND : SG_NONE,
                                .by = SG_BY_Z3};
        if (answer == SG_SMT_FAILED)
            return (sg_finding){
                .outcome = SG_UNSETTLED, .reason = SG_WORKER_FAILED, .by = SG_BY_Z3};
        if (answer == SG_SMT_TIMEOUT)
            reason = SG_OUT_OF_TIME;
    }
    return (sg_finding){.outcome = SG_UNSETTLED, .reason = reason, .by = SG_BY_Z3};
}

void sg_verify_none(sg_trials *trials, sg_stage claimed_by) {
    sg_work *work = trials->work;
    const sg_problem *problem = trials->problem;
    require_waiting(work);
    sg_text script = {0};
    sg_smtlib_from_terms(work, problem, &script);
    int64_t half = (work->deadline - sg_clock(work)) / 2;
    sg_smt_answer answer =
        ask(trials, &script, SG_SMT_SIMPLE, half < VERIFY_SLICE ? half : VERIFY_SLICE);
    work->verified += answer == SG_SMT_UNSAT;
    if (answer != SG_SMT_SAT)
        return;
    sg_text point = {0};
    for (size_t i = 0; i < problem->symbols.count; i++) {
        size_t index = problem->symbols.items[i];
        sg_text_printf(work, &point, "%s%s=%s", i ? ", " : "",
                       problem->scope->symbols.items[index].name,
                       sg_int_string(work, trials->point[index]));
    }
    sg_fail(work, SG_DISPUTED,
            "a bug in shapeguard: the stage '%s' ruled out the point %s, which Z3 found and the "
            "evaluator confirmed",
            sg_stage_name(claimed_by), sg_text_string(&point));
}
