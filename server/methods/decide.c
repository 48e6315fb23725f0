/* decide, guard_or_true and guard_or_false. */
#include "guards/questions/witness.h"
#include "server/methods/environment.h"
#include "server/methods/question.h"
#include "solver/explain.h"
#include "solver/lang/print.h"

#include <string.h>

enum {
    SECOND_READING_NANOSECONDS = 10000000
};

static const sg_decision too_late = {SG_UNDECIDABLE, SG_OUT_OF_TIME, .by = SG_BY_NOTHING};

static void put_decision(sg_work *work, cJSON *result, const sg_decision *decision) {
    sg_json_put(result, "verdict", sg_json_string(work, sg_verdict_name(decision->verdict)));
    if (decision->verdict == SG_UNDECIDABLE)
        sg_json_put(result, "reason", sg_json_string(work, sg_reason_name(decision->reason)));
    sg_json_put(result, "by", sg_json_string(work, sg_stage_name(decision->by)));
}

static void put_explanation(sg_work *work, cJSON *result, sg_question question,
                            const sg_decision *decision) {
    sg_allow_time_to_print(work);
    sg_explanation found = sg_explain(work, question.scope, question.term, decision->verdict);
    sg_allow_time_to_print(work);
    cJSON *json = sg_json_put(result, "explanation", sg_json_object(work));
    sg_json_put(json, "stage", sg_json_string(work, sg_stage_name(decision->by)));
    cJSON *used = sg_json_put(json, "assumptions", sg_json_array(work));
    for (size_t i = 0; i < found.facts.count; i++) {
        const sg_term *fact = question.scope->facts.items[found.facts.items[i]].term;
        sg_json_append(used, sg_json_string(work, sg_print(work, question.scope, fact)));
    }
    sg_json_put(json, "smtlib", sg_json_string(work, found.smtlib));
}

typedef struct {
    sg_question question;
    sg_verdict verdict;
} second_reading;

static void decide_with_fractions(sg_work *work, void *data) {
    second_reading *reading = data;
    sg_scope *fork = sg_scope_fork(work, reading->question.scope);
    const sg_term *term = sg_parse(work, fork, reading->question.text, SG_SYMPY, SG_AS_TRUTH);
    if (term != reading->question.term)
        reading->verdict = sg_decide(work, fork, term).verdict;
}

static bool has_true_division(const char *text) {
    while ((text = strchr(text, '/')) && text[1] == '/')
        text += 2;
    return text;
}

/* Whoever copies `/` from SymPy or ONNX means a fraction, and is surprised by a rounded float. */
static void put_dialect_note(sg_work *work, cJSON *result, sg_question question) {
    if (question.dialect != SG_PYTHON || !has_true_division(question.text))
        return;
    second_reading reading = {question, SG_UNDECIDABLE};
    sg_oracle *oracle = work->oracle;
    int64_t deadline = work->deadline;
    work->oracle = NULL;
    work->deadline = sg_clock(work) + SECOND_READING_NANOSECONDS;
    sg_status status = sg_try(work, decide_with_fractions, &reading);
    work->oracle = oracle;
    work->deadline = deadline;
    if (status == SG_DEFERRED || status == SG_CANCELLED || status == SG_NO_MEMORY)
        sg_fail_again(work);
    if (reading.verdict != SG_UNDECIDABLE)
        sg_json_put(result, "note",
                    sg_json_string(work, sg_format(work,
                                                   "`/` gives a rounded float here; in the dialect "
                                                   "sympy it is exact, and this is %s",
                                                   sg_verdict_name(reading.verdict))));
}

static cJSON *witness_json(sg_work *work, const sg_scope *scope, const sg_term *goal,
                           const sg_int *point) {
    return sg_point_json(work, scope, sg_small_witness(work, scope, goal, point));
}

static cJSON *decide(sg_call *call) {
    sg_work *work = call->work;
    bool explain = sg_read_flag(work, sg_call_param(call, "explain"), "`explain`");
    sg_question question = sg_call_question(call, SG_AS_TRUTH);
    sg_decision decision = sg_decide(work, question.scope, question.term);
    call->by = decision.by;
    cJSON *result = sg_json_object(work);
    put_decision(work, result, &decision);
    if (decision.verdict == SG_UNDECIDABLE && decision.reason == SG_VARIES) {
        const sg_term *opposite = sg_term_negate(work, &question.scope->terms, question.term);
        sg_json_put(result, "true_at",
                    witness_json(work, question.scope, question.term, decision.true_at));
        sg_json_put(result, "false_at",
                    witness_json(work, question.scope, opposite, decision.false_at));
    }
    sg_put_raising(work, result, question);
    if (explain)
        put_explanation(work, result, question, &decision);
    if (decision.verdict == SG_UNDECIDABLE)
        put_dialect_note(work, result, question);
    return result;
}

static cJSON *decide_too_late(sg_call *call) {
    cJSON *result = sg_json_object(call->work);
    put_decision(call->work, result, &too_late);
    return result;
}

static cJSON *fallback_json(sg_work *work, bool value, const sg_decision *decision) {
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "value", sg_json_bool(work, value));
    sg_json_put(result, "static", sg_json_bool(work, decision->verdict != SG_UNDECIDABLE));
    put_decision(work, result, decision);
    return result;
}

static cJSON *guard_or(sg_call *call, bool otherwise) {
    sg_work *work = call->work;
    bool explain = sg_read_flag(work, sg_call_param(call, "explain"), "`explain`");
    bool use_hints = sg_read_flag(work, sg_call_param(call, "use_hints"), "`use_hints`");
    sg_open_environment *collector = use_hints ? sg_call_environment(call, SG_WRITE) : NULL;
    sg_question question = sg_call_question(call, SG_AS_TRUTH);
    sg_fallback found = sg_guard_or(work, question.scope, question.term, otherwise, use_hints);
    call->by = found.decision.by;
    cJSON *result = fallback_json(work, found.value, &found.decision);
    sg_put_raising(work, result, question);
    if (explain)
        put_explanation(work, result, question, &found.decision);
    if (found.guard) {
        sg_allow_time_to_print(work);
        sg_json_put(result, "guard",
                    sg_json_string(work, sg_print(work, question.scope, found.guard)));
        if (collector)
            sg_environment_add_guard(work, collector->environment, question.scope, found.guard);
    }
    return result;
}

static cJSON *guard_or_true(sg_call *call) {
    return guard_or(call, true);
}

static cJSON *guard_or_false(sg_call *call) {
    return guard_or(call, false);
}

static cJSON *true_too_late(sg_call *call) {
    return fallback_json(call->work, true, &too_late);
}

static cJSON *false_too_late(sg_call *call) {
    return fallback_json(call->work, false, &too_late);
}

#define EXPLAIN_PARAM                                                                              \
    { "explain", "{'type':'boolean'}", "Say why the verdict holds.", false }

#define DECISION_PROPERTIES                                                                        \
    "'verdict':{'enum':['true','false','undecidable']},"                                           \
    "'reason':{'enum':['varies','timeout','unsupported','worker_failed']},"                        \
    "'by':{'type':'string','description':'The stage that answered.'}," SG_RAISING_PROPERTIES ","   \
    "'explanation':{'type':'object','required':['stage','assumptions','smtlib'],'properties':{"    \
    "'stage':{'type':'string'},'assumptions':{'type':'array','items':{'type':'string'}},"          \
    "'smtlib':{'type':'string'}}}"

const sg_method sg_decide_method = {
    .name = "decide",
    .summary = "Says whether an expression is true at every point of a scope, or at none.",
    .params = (const sg_param[]){SG_EXPR_PARAM, EXPLAIN_PARAM, {0}},
    .result = "{'type':'object','required':['verdict','by'],'properties':{" DECISION_PROPERTIES
              ",'true_at':@point,'false_at':@point,"
              "'note':{'type':'string','description':'Another dialect would settle it.'}}}",
    .takes_scope = true,
    .run = decide,
    .out_of_time = decide_too_late,
};

static const sg_param fallback_params[] = {
    SG_EXPR_PARAM,
    {"use_hints", "{'type':'boolean'}", "Fall back on the hints, with a guard.", false},
    EXPLAIN_PARAM,
    {0},
};

static const char fallback_result[] =
    "{'type':'object','required':['value','static','verdict','by'],'properties':{"
    "'value':{'type':'boolean'},'static':{'type':'boolean','description':'It was proved.'},"
    "'guard':{'type':'string','description':'What a value from the hints rests on.'}"
    "," DECISION_PROPERTIES "}}";

const sg_method sg_guard_or_true_method = {
    .name = "guard_or_true",
    .summary = "Gives the verdict as a boolean, and true if there is none.",
    .params = fallback_params,
    .result = fallback_result,
    .takes_scope = true,
    .run = guard_or_true,
    .out_of_time = true_too_late,
};

const sg_method sg_guard_or_false_method = {
    .name = "guard_or_false",
    .summary = "Gives the verdict as a boolean, and false if there is none.",
    .params = fallback_params,
    .result = fallback_result,
    .takes_scope = true,
    .run = guard_or_false,
    .out_of_time = false_too_late,
};
