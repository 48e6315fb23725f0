/* Bounds on a count that an operator brings along, and does not keep. */
#include "guards/formats/pt2/program.h"

#include "guards/base/terms.h"

#include <string.h>

static const cJSON *first_size(const cJSON *graph, const cJSON *argument) {
    const char *name = sg_json_member_text(sg_json_member(argument, "as_tensor"), "name");
    const cJSON *tensor =
        name ? sg_json_member(sg_json_member(graph, "tensor_values"), name) : NULL;
    return cJSON_GetArrayItem(sg_json_member(tensor, "sizes"), 0);
}

/* One box always survives, unless there is none. */
static void assume_one_box(sg_work *work, sg_program *program, const cJSON *boxes,
                           const sg_term *count) {
    sg_terms *terms = &program->contract.scope->terms;
    const char *given = sg_saved_expression(boxes);
    given = given ? given : sg_json_member_text(boxes, "as_int");
    if (!given)
        return;
    const sg_term *all =
        sg_program_show(work, program, sg_program_parse(work, program, given, SG_SYMPY));
    const sg_term *least = sg_term_with(work, terms, SG_MIN, all, sg_int_of(1));
    sg_contract_assume(work, &program->contract,
                       (sg_guard){.term = sg_term_binary(work, terms, SG_GE, count, least)});
}

static void require_two_boxes(sg_work *work, sg_contract *contract, const cJSON *node,
                              const sg_term *count) {
    sg_origin *origin = SG_NEW(work, sg_origin, 1);
    const sg_term **shown = SG_NEW(work, const sg_term *, 1);
    *shown = count;
    *origin = sg_origin_of_saved_node(work, node);
    origin->node = origin->node ? origin->node : "nms";
    origin->action = "keeps {} of its boxes, and the program asserts 2 or more,";
    origin->advice =
        "That bound is torchvision's, and no promise of yours. Register a fake kernel for "
        "torchvision::nms whose count comes from ctx.new_dynamic_size().";
    SG_PUSH(work, origin->operands, (sg_operand){shown, 1, true});
    sg_contract_require(
        work, contract,
        (sg_guard){sg_term_with(work, &contract->scope->terms, SG_GE, count, sg_int_of(2)),
                   .origin = origin});
}

bool sg_require_nms_count(sg_work *work, sg_program *program, size_t symbol) {
    const char *spelling =
        sg_format(work, "Symbol('%s'", program->scope->symbols.items[symbol].name);
    for (size_t i = 0; i < program->graphs.count; i++) {
        const cJSON *graph = program->graphs.items[i].json;
        for (const cJSON *node = sg_json_member(graph, "nodes")->child; node; node = node->next) {
            const char *target = sg_json_member_text(node, "target");
            if (!target || !strstr(target, "torchvision.nms."))
                continue;
            const cJSON *output = cJSON_GetArrayItem(sg_json_member(node, "outputs"), 0);
            const char *kept = sg_saved_expression(first_size(graph, output));
            if (!kept || !sg_after(kept, spelling))
                continue;
            const cJSON *input = sg_json_member(sg_json_member(node, "inputs")->child, "arg");
            assume_one_box(work, program, first_size(graph, input), program->shown.items[symbol]);
            require_two_boxes(work, &program->contract, node, program->shown.items[symbol]);
            return true;
        }
    }
    return false;
}
