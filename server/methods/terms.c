/* bounds and simplify. */
#include "server/methods/question.h"
#include "solver/bounds.h"
#include "solver/lang/print.h"
#include "solver/respell.h"
#include "solver/simplify.h"

#include <string.h>

enum {
    LONGEST_IN_PLACE_OF_NAMES = 200
};

static cJSON *range_json(sg_work *work, const sg_range *range, bool exact) {
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "min", sg_json_int(work, range->min));
    sg_json_put(result, "max", sg_json_int(work, range->max));
    sg_json_put(result, "exact", sg_json_bool(work, exact));
    sg_json_put(result, "modulus", sg_json_int(work, range->modulus));
    sg_json_put(result, "remainder", sg_json_int(work, range->remainder));
    return result;
}

static cJSON *bounds(sg_call *call) {
    sg_work *work = call->work;
    sg_question question = sg_call_question(call, SG_AS_VALUE);
    sg_bounds found = sg_find_bounds(work, question.scope, question.term);
    cJSON *result = range_json(work, &found.range, found.exact);
    if (found.min_at)
        sg_json_put(result, "min_at", sg_point_json(work, question.scope, found.min_at));
    if (found.max_at)
        sg_json_put(result, "max_at", sg_point_json(work, question.scope, found.max_at));
    sg_put_raising(work, result, question);
    return result;
}

static cJSON *bounds_too_late(sg_call *call) {
    sg_range all = sg_range_all();
    return range_json(call->work, &all, false);
}

static bool answers_in_kind(const sg_question *question) {
    return question->dialect == SG_C || question->dialect == SG_MLIR;
}

/* Where the dialect has nothing shorter, the text stays as it is. */
static void shorten(sg_work *work, void *data) {
    sg_question *question = data;
    const sg_term *given = question->term;
    question->term = sg_simplify(work, question->scope, given);
    if (!answers_in_kind(question))
        return;
    size_t longest = strlen(question->text);
    if (question->term->op == SG_CONSTANT)
        longest = SIZE_MAX;
    else if (question->term != given && question->scope->definitions.count &&
             longest < LONGEST_IN_PLACE_OF_NAMES)
        longest = LONGEST_IN_PLACE_OF_NAMES;
    const char *text =
        sg_respell(work, question->scope, question->term, question->dialect, longest);
    question->text = text ? text : question->text;
}

static cJSON *simplify(sg_call *call) {
    sg_work *work = call->work;
    sg_question given = sg_call_question(call, SG_AS_VALUE), shorter = given;
    sg_status status = sg_try(work, shorten, &shorter);
    if (status == SG_TIMEOUT)
        sg_note_ran_out(work); /* and the expression is equal to itself */
    else if (status != SG_OK)
        sg_fail_again(work);
    sg_allow_time_to_print(work);
    cJSON *result = sg_json_object(work);
    sg_json_put(result, "expr",
                sg_json_string(work, answers_in_kind(&given)
                                         ? shorter.text
                                         : sg_print(work, given.scope, shorter.term)));
    sg_put_raising(work, result, given);
    return result;
}

static const sg_param params[] = {SG_EXPR_PARAM, {0}};

const sg_method sg_bounds_method = {
    .name = "bounds",
    .summary = "Gives the least and the greatest value of an expression, and its known modulus.",
    .params = params,
    .result = "{'type':'object','required':['min','max','exact','modulus','remainder'],"
              "'properties':{'min':{'type':['integer','null']},'max':{'type':['integer','null']},"
              "'exact':{'type':'boolean','description':'Both bounds are the tightest.'},"
              "'modulus':{'type':'integer'},'remainder':{'type':'integer'},"
              "'min_at':@point,'max_at':@point," SG_RAISING_PROPERTIES "}}",
    .takes_scope = true,
    .run = bounds,
    .out_of_time = bounds_too_late,
};

const sg_method sg_simplify_method = {
    .name = "simplify",
    .summary = "Gives a shorter expression that is equal within the scope, or the constant.",
    .params = params,
    .result = "{'type':'object','required':['expr'],'properties':{'expr':{'type':'string'}"
              "," SG_RAISING_PROPERTIES "}}",
    .takes_scope = true,
    .run = simplify,
};
