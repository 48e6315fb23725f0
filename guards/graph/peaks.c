/* A summary's costs as guards, and as bounds over the range. */
#include "guards/graph/summary.h"

#include "guards/base/blame.h"
#include "guards/base/budget.h"
#include "guards/base/points.h"
#include "guards/base/terms.h"
#include "solver/bounds.h"
#include "solver/lang/eval.h"

static void limit(sg_work *work, sg_contract *contract, const sg_costs *costs, sg_int most,
                  const char *action) {
    sg_terms *terms = &contract->scope->terms;
    for (size_t i = 0; sg_int_sign(most) > 0 && i < costs->count; i++) {
        const sg_cost *cost = &costs->items[i];
        sg_origin *origin = sg_copy_in(work, &work->arena, &cost->origin, sizeof *origin);
        origin->action = sg_format(work, "%s (the limit is %s)", action, sg_int_string(work, most));
        SG_PUSH(work, origin->operands, (sg_operand){&cost->term, 1, true});
        sg_contract_require(
            work, contract,
            (sg_guard){sg_term_with(work, terms, SG_LE, cost->term, most), .origin = origin});
    }
}

void sg_limit_costs(sg_work *work, sg_contract *contract, const sg_summary *summary,
                    const sg_cost_limits *limits) {
    if (!sg_int_sign(limits->elements) && !sg_int_sign(limits->bytes))
        return;
    if (!summary)
        sg_fail(work, SG_INVALID, "has no graph, so what it costs cannot be limited");
    limit(work, contract, &summary->elements, limits->elements, "has a tensor of {} elements");
    limit(work, contract, &summary->bytes, limits->bytes, "runs with {} bytes alive");
    if (sg_int_sign(limits->elements))
        SG_PUSH(work, contract->declared_by,
                sg_format(work, "--max-elements=%s", sg_int_string(work, limits->elements)));
    if (sg_int_sign(limits->bytes))
        SG_PUSH(work, contract->declared_by,
                sg_format(work, "--max-bytes=%s", sg_int_string(work, limits->bytes)));
    if (!summary->is_whole)
        SG_PUSH(work, contract->unread,
                "the sizes of some tensors are not known, so the limit on costs is not proved");
}

typedef struct bounding {
    const sg_contract *contract;
    const sg_cost *cost;
    sg_int bound;
    const sg_int *at;
} bounding;

static void bound_cost(sg_work *work, void *data) {
    bounding *job = data;
    sg_scope *accepted = sg_scope_fork(work, job->contract->scope);
    job->bound = sg_estimate(work, accepted, job->cost->term).max;
    for (size_t i = 0; i < job->contract->guards.count; i++)
        sg_scope_assume(work, accepted, job->contract->guards.items[i].term);
    sg_bounds bounds = sg_find_bounds(work, accepted, job->cost->term);
    job->bound = bounds.range.max;
    job->at = bounds.max_at;
}

static void bound_in_time(sg_work *work, void *data) {
    sg_run_on(work, sg_share(work, 3), bound_cost, data);
}

sg_peak sg_find_peak(sg_work *work, const sg_contract *contract, const sg_costs *costs) {
    sg_term_list terms = {0};
    sg_peak peak = {.bound = SG_MINUS_INFINITY};
    for (size_t i = 0; i < costs->count; i++) {
        bounding job = {contract, &costs->items[i], SG_INFINITY, NULL};
        SG_PUSH(work, terms, job.cost->term);
        sg_attempt(work, bound_in_time, &job);
        if (sg_int_less(peak.bound, job.bound) || (sg_int_equal(peak.bound, job.bound) && !peak.at))
            peak = (sg_peak){NULL, job.bound, job.at, job.at ? job.cost : NULL};
    }
    if (sg_int_bits(peak.bound) > 62) /* as large as a size that was given no maximum */
        peak = (sg_peak){.bound = SG_INFINITY};
    peak.formula = sg_term_join(work, &contract->scope->terms, SG_MAX, &terms);
    return peak;
}
