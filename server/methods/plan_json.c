#include "server/methods/plan_json.h"

#include "guards/base/terms.h"
#include "solver/lang/print.h"
#include "solver/lang/tape.h"

enum {
    FORMAT_VERSION = 1
};

typedef struct place {
    size_t input, axis;
} place;

static cJSON *range_json(sg_work *work, const sg_range *range) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "min", sg_json_int(work, range->min));
    if (sg_range_single(range) || !sg_range_open_above(work, range))
        sg_json_put(json, "max", sg_json_int(work, range->max));
    if (sg_range_has_gaps(range)) {
        sg_json_put(json, "modulus", sg_json_int(work, range->modulus));
        sg_json_put(json, "remainder", sg_json_int(work, range->remainder));
    }
    return json;
}

static cJSON *inputs_json(sg_work *work, const sg_plan *plan, place *places) {
    const sg_acceptor *acceptor = plan->acceptor;
    cJSON *inputs = sg_json_array(work);
    for (size_t i = 0; i < acceptor->scope->inputs.count; i++) {
        const sg_input *input = &acceptor->scope->inputs.items[acceptor->input_order[i]];
        cJSON *json = sg_json_append(inputs, sg_json_object(work));
        sg_json_put(json, "name", sg_json_string(work, input->name));
        cJSON *dims = sg_json_put(json, "dims", sg_json_array(work));
        for (size_t axis = 0; axis < input->rank; axis++) {
            places[input->dims[axis]->index] = (place){i, axis};
            sg_json_append(dims, range_json(work, &plan->ranges[input->dims[axis]->index]));
        }
    }
    return inputs;
}

static cJSON *step_json(sg_work *work, const sg_step *step, const place *places) {
    const sg_term *term = step->term;
    const char *op =
        term->op == SG_MATH ? sg_math_functions[term->index].name : sg_operators[term->op].name;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "op", sg_json_string(work, op));
    if (term->op == SG_SYMBOL) {
        sg_json_put(json, "input", sg_json_size(work, places[term->index].input));
        sg_json_put(json, "axis", sg_json_size(work, places[term->index].axis));
    } else if (term->op == SG_CONSTANT) {
        sg_json_put(json, "value", sg_json_int(work, term->integer));
    } else if (term->op == SG_REAL) {
        sg_json_put(json, "value", sg_json_raw(work, sg_print_with_names(work, NULL, term)));
    } else {
        cJSON *args = sg_json_put(json, "args", sg_json_array(work));
        for (size_t i = 0; i < term->count; i++)
            sg_json_append(args, sg_json_size(work, step->args[i]));
    }
    return json;
}

static void put_plan(sg_work *work, cJSON *json, const sg_plan *plan) {
    place *places = SG_NEW(work, place, plan->acceptor->dim_count);
    sg_json_put(json, "inputs", inputs_json(work, plan, places));
    sg_tape tape = sg_tape_of(work, plan->tests.items, plan->tests.count);
    cJSON *steps = sg_json_put(json, "steps", sg_json_array(work));
    for (size_t i = 0; i < tape.count; i++)
        sg_json_append(steps, step_json(work, &tape.steps[i], places));
    cJSON *tests = sg_json_put(json, "tests", sg_json_array(work));
    for (size_t i = 0; i < tape.root_count; i++)
        sg_json_append(tests, sg_json_size(work, tape.roots[i]));
}

const char *sg_emit_json(sg_work *work, const sg_emission *emission) {
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "version", sg_json_size(work, FORMAT_VERSION));
    if (!emission->entries)
        put_plan(work, json, &emission->plans[0]);
    cJSON *variants = emission->entries ? sg_json_put(json, "variants", sg_json_array(work)) : NULL;
    for (size_t i = 0; variants && i < emission->count; i++) {
        cJSON *variant = sg_json_append(variants, sg_json_object(work));
        sg_json_put(variant, "entry", sg_json_size(work, emission->entries[i]));
        put_plan(work, variant, &emission->plans[i]);
    }
    return sg_format(work, "%s\n", sg_json_pretty(work, json));
}
