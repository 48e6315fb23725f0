#include "guards/contract/contract_json.h"

#include "solver/lang/parse.h"
#include "solver/lang/print.h"

#include <string.h>

static const char *const framework_names[] = {"pytorch", "onnx", NULL};

static const char *const source_names[] = {"specification", "kernel", "optimiser", "memory_planner",
                                           NULL};

/* Each source is a name, and whether ONNX Runtime may run the model nonetheless. */
static const struct {
    size_t name;
    bool is_tolerated;
} sources[] = {
    [SG_SPECIFICATION] = {0, false}, [SG_TOLERATED] = {0, true},  [SG_KERNEL] = {1, false},
    [SG_UNRELIABLE] = {1, true},     [SG_OPTIMISER] = {2, false}, [SG_PLANNER] = {3, false}};

static sg_source read_source(sg_work *work, const cJSON *origin) {
    const cJSON *json = sg_json_member(origin, "source");
    if (!json)
        return SG_NO_SOURCE;
    size_t name = sg_read_choice(work, json, "`source`", source_names);
    bool is_tolerated = sg_read_flag(work, sg_json_member(origin, "tolerated"), "`tolerated`");
    for (sg_source source = SG_SPECIFICATION; source < SG_COUNT_OF(sources); source++)
        if (sources[source].name == name && sources[source].is_tolerated == is_tolerated)
            return source;
    sg_fail(work, SG_INVALID, "what the %s needs cannot be `tolerated`", source_names[name]);
}

static void check_version(sg_work *work, const cJSON *json) {
    const cJSON *member = sg_json_member(json, "version");
    sg_int version = member ? sg_read_integer(work, member, "`version`") : sg_int_of(1);
    if (sg_int_less(sg_int_of(SG_CONTRACT_VERSION), version))
        sg_fail(work, SG_INVALID,
                "the contract has version %s, and this release reads version %d: it needs a newer "
                "shapeguard",
                sg_int_string(work, version), SG_CONTRACT_VERSION);
    if (sg_int_sign(version) <= 0)
        sg_fail(work, SG_INVALID, "there is no contract version %s: the first is 1",
                sg_int_string(work, version));
}

sg_runtime sg_read_runtime(sg_work *work, const cJSON *object) {
    const cJSON *json = sg_json_member(object, "runtime");
    return json ? (sg_runtime)sg_read_choice(work, json, "`runtime`", sg_runtime_names)
                : SG_ONNX_RUNTIME;
}

unsigned sg_read_allowed(sg_work *work, const cJSON *object) {
    const cJSON *kinds = sg_json_member(object, "allow");
    unsigned allowed = 0;
    SG_EACH (kind, kinds)
        allowed |= 1U << sg_read_choice(work, kind, "a kind to allow", sg_unchecked_names);
    return allowed;
}

static const char *optional_string(sg_work *work, const cJSON *object, const char *name) {
    const cJSON *member = sg_json_member(object, name);
    return member ? sg_read_string(work, member, sg_format(work, "`%s`", name)) : NULL;
}

static sg_operand read_operand(sg_work *work, sg_contract *contract, const cJSON *json) {
    sg_term_list dims = {0};
    SG_EACH (dim, json)
        SG_PUSH(work, dims,
                sg_parse(work, contract->scope, sg_read_expression(work, dim, "an operand"),
                         contract->dialect, SG_AS_SIZE));
    return (sg_operand){dims.items, dims.count, !cJSON_IsArray(json)};
}

static const sg_origin *read_origin(sg_work *work, sg_contract *contract, const cJSON *json) {
    static const char *const members[] = {"node",   "op",        "file",   "line",
                                          "action", "operands",  "advice", "meant",
                                          "source", "tolerated", NULL};
    sg_check_members(work, json, "an origin", members);
    const cJSON *line = sg_json_member(json, "line"), *operands = sg_json_member(json, "operands");
    const char *meant = optional_string(work, json, "meant");
    sg_origin *origin = SG_NEW(work, sg_origin, 1);
    *origin = (sg_origin){
        .node = optional_string(work, json, "node"),
        .op = optional_string(work, json, "op"),
        .file = optional_string(work, json, "file"),
        .line = line ? sg_read_size(work, line, "`line`", INT32_MAX) : 0,
        .action = optional_string(work, json, "action"),
        .advice = optional_string(work, json, "advice"),
        .source = read_source(work, json),
        .meant =
            meant ? sg_parse(work, contract->scope, meant, contract->dialect, SG_AS_TRUTH) : NULL};
    SG_EACH (operand, operands)
        SG_PUSH(work, origin->operands, read_operand(work, contract, operand));
    return origin;
}

static void read_origins(sg_work *work, sg_contract *contract, const cJSON *origins) {
    if (sg_json_count(sg_read_array(work, origins, "`origins`")) != contract->guards.count)
        sg_fail(work, SG_INVALID, "`origins` needs one item for each guard, which may be null");
    const cJSON *origin = origins->child;
    for (size_t i = 0; i < contract->guards.count; i++, origin = origin->next)
        contract->guards.items[i].origin =
            cJSON_IsNull(origin) ? NULL : read_origin(work, contract, origin);
}

static void read_aliases(sg_work *work, sg_contract *contract, const cJSON *aliases) {
    const sg_scope *scope = contract->scope;
    sg_scope *taken = sg_scope_new(work, &work->arena);
    for (size_t i = 0; i < scope->inputs.count; i++)
        SG_PUSH(work, contract->aliases, scope->inputs.items[i].name);
    for (const cJSON *alias = sg_read_object(work, aliases, "`aliases`")->child; alias;
         alias = alias->next) {
        ptrdiff_t input = sg_scope_find_input(scope, alias->string, strlen(alias->string));
        if (input < 0 || (size_t)input >= contract->aliases.count)
            sg_fail(work, SG_INVALID, "`aliases` names `%s`, which is no input", alias->string);
        contract->aliases.items[input] = sg_read_string(work, alias, "an alias");
    }
    for (size_t i = 0; i < scope->inputs.count; i++)
        sg_scope_add_input(work, taken, contract->aliases.items[i], NULL, 0);
}

static sg_strings sentences(sg_work *work, const cJSON *json, const char *name, const char *what) {
    return sg_read_strings(work, sg_json_member(json, name), what, sg_read_string);
}

static void read_unchecked(sg_work *work, sg_contract *contract, const cJSON *json) {
    static const char *const members[] = {"kind", "unless", NULL};
    sg_strings messages = sentences(work, json, "unchecked", "an item of `unchecked`");
    const cJSON *list = sg_json_member(json, "unchecked_details");
    if (list && sg_json_count(sg_read_array(work, list, "`unchecked_details`")) != messages.count)
        sg_fail(work, SG_INVALID, "`unchecked_details` needs one item for each of `unchecked`");
    const cJSON *details = sg_first_item(list);
    for (size_t i = 0; i < messages.count; i++) {
        sg_unchecked item = {SG_OTHER_UNCHECKED, messages.items[i], NULL};
        if (details) {
            sg_check_members(work, details, "an item of `unchecked_details`", members);
            const char *unless = optional_string(work, details, "unless");
            item.kind = (sg_unchecked_kind)sg_read_choice(work, sg_json_member(details, "kind"),
                                                          "`kind`", sg_unchecked_names);
            if (unless)
                item.unless =
                    sg_parse(work, contract->scope, unless, contract->dialect, SG_AS_TRUTH);
            details = details->next;
        }
        SG_PUSH(work, contract->unexamined, item);
    }
}

static sg_contract read_without_variants(sg_work *work, const cJSON *json) {
    static const char *const members[] = {
        "version",     SG_SCOPE_MEMBERS,    "guards",  "name",      "notes",    "unread",
        "unchecked",   "origins",           "aliases", "framework", "variants", "runtime",
        "declared_by", "unchecked_details", NULL};
    /* The version goes first, since a newer one explains members that are unknown here. */
    check_version(work, sg_read_object(work, json, "a contract"));
    sg_check_members(work, json, "a contract", members);
    sg_scope_spec spec = sg_read_scope(work, json);
    sg_strings guards =
        sg_read_strings(work, sg_json_member(json, "guards"), "a guard", sg_read_expression);
    sg_contract contract = {.scope = sg_scope_new(work, &work->arena),
                            .assumptions = spec.assume,
                            .dialect = spec.dialect,
                            .notes = sentences(work, json, "notes", "a note"),
                            .unread = sentences(work, json, "unread", "an item of `unread`"),
                            .name = optional_string(work, json, "name")};
    sg_scope_apply(work, contract.scope, &spec);
    for (size_t i = 0; i < guards.count; i++) {
        const char *text = guards.items[i];
        const sg_term *term = sg_parse(work, contract.scope, text, spec.dialect, SG_AS_TRUTH);
        sg_contract_require(work, &contract, (sg_guard){term, text, NULL});
    }
    read_unchecked(work, &contract, json);
    contract.declared_by = sentences(work, json, "declared_by", "an item of `declared_by`");
    contract.runtime = sg_read_runtime(work, json);
    if (sg_json_member(json, "origins"))
        read_origins(work, &contract, sg_json_member(json, "origins"));
    if (sg_json_member(json, "aliases"))
        read_aliases(work, &contract, sg_json_member(json, "aliases"));
    if (sg_json_member(json, "framework"))
        contract.framework = (sg_framework)sg_read_choice(work, sg_json_member(json, "framework"),
                                                          "`framework`", framework_names);
    return contract;
}

sg_contract sg_read_contract(sg_work *work, const cJSON *json) {
    sg_contract contract = read_without_variants(work, json);
    const cJSON *variants = sg_json_member(json, "variants");
    SG_EACH (variant, variants) {
        if (sg_json_member(variant, "variants"))
            sg_fail(work, SG_INVALID, "a variant cannot have `variants` of its own");
        sg_contract own = read_without_variants(work, variant);
        SG_PUSH(work, contract.variants, sg_copy_in(work, &work->arena, &own, sizeof own));
    }
    return contract;
}

static void put_text(sg_work *work, cJSON *json, const char *name, const char *text) {
    if (text)
        sg_json_put(json, name, sg_json_string(work, text));
}

static void put_list(sg_work *work, cJSON *json, const char *name, const sg_strings *items) {
    if (items->count)
        sg_json_put(json, name, sg_json_strings(work, items));
}

cJSON *sg_place_json(sg_work *work, const sg_origin *origin) {
    cJSON *json = sg_json_object(work);
    put_text(work, json, "node", origin->node);
    put_text(work, json, "op", origin->op);
    put_text(work, json, "file", origin->file);
    if (origin->line)
        sg_json_put(json, "line", sg_json_size(work, origin->line));
    if (origin->source)
        put_text(work, json, "source", source_names[sources[origin->source].name]);
    if (sources[origin->source].is_tolerated)
        sg_json_put(json, "tolerated", sg_json_bool(work, true));
    return json;
}

static cJSON *operand_json(sg_work *work, const sg_scope *scope, const sg_operand *operand) {
    if (operand->is_number)
        return sg_size_json(work, scope, operand->dims[0]);
    cJSON *dims = sg_json_array(work);
    for (size_t axis = 0; axis < operand->rank; axis++)
        sg_json_append(dims, sg_size_json(work, scope, operand->dims[axis]));
    return dims;
}

static cJSON *origin_json(sg_work *work, const sg_scope *scope, const sg_origin *origin) {
    if (!origin)
        return sg_json_null(work);
    cJSON *json = sg_place_json(work, origin), *operands = sg_json_array(work);
    put_text(work, json, "action", origin->action);
    for (size_t i = 0; i < origin->operands.count; i++)
        sg_json_append(operands, operand_json(work, scope, &origin->operands.items[i]));
    if (operands->child)
        sg_json_put(json, "operands", operands);
    put_text(work, json, "advice", origin->advice);
    put_text(work, json, "meant", origin->meant ? sg_print(work, scope, origin->meant) : NULL);
    return json;
}

static void put_guards(sg_work *work, cJSON *json, const sg_contract *contract) {
    sg_strings texts = {0};
    cJSON *origins = sg_json_array(work);
    bool has_origins = false;
    for (size_t i = 0; i < contract->guards.count; i++) {
        const sg_guard *guard = &contract->guards.items[i];
        bool as_written = guard->text && contract->dialect == SG_PYTHON;
        SG_PUSH(work, texts,
                as_written ? guard->text : sg_print(work, contract->scope, guard->term));
        sg_json_append(origins, origin_json(work, contract->scope, guard->origin));
        has_origins |= guard->origin != NULL;
    }
    put_list(work, json, "guards", &texts);
    if (has_origins)
        sg_json_put(json, "origins", origins);
}

static void put_unchecked(sg_work *work, cJSON *json, const sg_contract *contract) {
    sg_strings messages = {0};
    cJSON *list = sg_json_array(work);
    for (size_t i = 0; i < contract->unexamined.count; i++) {
        const sg_unchecked *item = &contract->unexamined.items[i];
        cJSON *details = sg_json_append(list, sg_json_object(work));
        SG_PUSH(work, messages, item->message);
        put_text(work, details, "kind", sg_unchecked_names[item->kind]);
        if (item->unless)
            put_text(work, details, "unless", sg_print(work, contract->scope, item->unless));
    }
    put_list(work, json, "unchecked", &messages);
    if (messages.count)
        sg_json_put(json, "unchecked_details", list);
}

cJSON *sg_contract_json(sg_work *work, const sg_contract *contract) {
    const sg_scope *scope = contract->scope;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "version", sg_json_size(work, SG_CONTRACT_VERSION));
    cJSON *declared =
        sg_scope_json(work, scope, contract->dialect == SG_PYTHON ? &contract->assumptions : NULL);
    while (declared->child) {
        const char *name = declared->child->string;
        sg_json_put(json, name, sg_json_remove(declared, name));
    }
    put_guards(work, json, contract);
    cJSON *aliases = sg_json_object(work);
    for (size_t i = 0; i < contract->aliases.count; i++)
        put_text(work, aliases, scope->inputs.items[i].name, contract->aliases.items[i]);
    if (aliases->child)
        sg_json_put(json, "aliases", aliases);
    put_list(work, json, "notes", &contract->notes);
    put_list(work, json, "unread", &contract->unread);
    put_unchecked(work, json, contract);
    put_list(work, json, "declared_by", &contract->declared_by);
    if (contract->runtime != SG_ONNX_RUNTIME)
        put_text(work, json, "runtime", sg_runtime_names[contract->runtime]);
    if (contract->framework != SG_PYTORCH)
        put_text(work, json, "framework", framework_names[contract->framework]);
    put_text(work, json, "name", contract->name);
    cJSON *variants = sg_json_array(work);
    for (size_t i = 0; i < contract->variants.count; i++)
        sg_json_append(variants, sg_contract_json(work, contract->variants.items[i]));
    if (variants->child)
        sg_json_put(json, "variants", variants);
    return json;
}
