/* What `check` finds, as obstacles. */
#include "guards/repair/survey.h"

#include "guards/check/check.h"

void sg_add_finding(sg_job *job, const sg_origin *origin, sg_obstacle_kind kind,
                    const char *message) {
    sg_origin place = origin && origin->node ? *origin : (sg_origin){"as a whole", .op = "Model"};
    if (origin && origin->node &&
        sg_names_get(&job->obstructed, sg_format(job->work, "%s %s", place.op, place.node)))
        return;
    SG_PUSH(job->work, job->result.obstacles, (sg_obstacle){kind, place, .message = message});
}

/* Only a check that fails is worth the search for the smallest sizes and for a fix. */
static void add_violations(sg_job *job, const sg_contract *contract) {
    sg_check check =
        sg_check_contract(job->work, contract, (sg_check_options){.allowed = SG_ALL_ALLOWED});
    size_t before = job->result.obstacles.count;
    for (size_t i = 0; i < check.violations.count; i++)
        sg_add_finding(job, check.violations.items[i].origin, SG_STILL_FAILS,
                       check.violations.items[i].message);
    if (check.fix && job->result.obstacles.count > before)
        SG_PUSH(job->work, job->result.notes,
                sg_format(job->work, "the nodes that fail would run where %s",
                          sg_fix_summary(job->work, contract->scope, check.fix)));
}

void sg_require_proof(sg_job *job, const sg_survey *survey, const sg_contract *contract) {
    sg_check_options options = {true, survey ? SG_ALL_ALLOWED : job->options->allowed};
    sg_check check = sg_check_contract(job->work, contract, options);
    size_t before = job->result.obstacles.count;
    if (check.violations.count)
        add_violations(job, contract);
    if (check.violations.count && job->result.obstacles.count == before && !before)
        sg_add_finding(job, check.violations.items[0].origin, SG_STILL_FAILS,
                       "the model fails at some of these sizes");
    sg_origin lost = survey && survey->lost ? sg_place_of(job, survey->lost) : (sg_origin){0};
    for (size_t i = 0; i < check.unproved.count; i++) {
        const sg_open_question *question = &check.unproved.items[i];
        sg_add_finding(job,
                       question->guard < 0 ? &lost : contract->guards.items[question->guard].origin,
                       SG_NOT_PROVED, question->message);
    }
    if (survey && !survey->paths && !job->result.obstacles.count)
        sg_add_finding(job, &lost, SG_NOT_PROVED, "the graph was not followed to its end");
}

void sg_report_failures(sg_job *job, sg_survey *survey) {
    const sg_scope *wanted = job->wanted.scope;
    sg_contract *contract = &survey->contract;
    size_t kept = 0;
    for (size_t i = 0; i < wanted->symbols.count; i++)
        sg_scope_set_bounds(job->work, contract->scope, i, wanted->symbols.items[i].min,
                            wanted->symbols.items[i].max);
    for (size_t i = 0; i < contract->guards.count; i++)
        if (!sg_mentions_data_dependent(job->work, contract->scope, contract->guards.items[i].term))
            contract->guards.items[kept++] = contract->guards.items[i];
    contract->guards.count = kept;
    contract->unread.count = contract->unexamined.count = 0;
    if (kept)
        add_violations(job, contract);
    if (!job->result.obstacles.count)
        sg_add_finding(job, NULL, SG_NOT_PROVED, "the graph was not followed to its end");
}
