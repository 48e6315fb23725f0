/* The OpenRPC description, put together from the table of methods. */
#include "server/rpc/errors.h"
#include "server/rpc/method.h"

#include <string.h>

#define SCOPE_PROPERTIES                                                                           \
    "'symbols':@symbols,'inputs':@inputs,'let':@definitions,'assume':@expressions,'dialect':@"     \
    "dialect"

static const char *const shared_schemas[][2] = {
    {"integer", "{'description':'Exact at any size. A string holds decimal digits.',"
                "'type':['integer','string']}"},
    {"expression", "{'description':'In the syntax of Python, or of the dialect.',"
                   "'type':['string','number','boolean']}"},
    {"expressions", "{'anyOf':[@expression,{'type':'array','items':@expression}]}"},
    {"dialect", "{'enum':['python','sympy','jax','c','mlir']}"},
    {"symbol", "{'anyOf':[{'type':'string','description':'A range: 4..64 or VR[2, int_oo].'},"
               "{'type':'object','additionalProperties':false,'properties':{"
               "'min':{'anyOf':[@integer,{'type':'null'}]},"
               "'max':{'anyOf':[@integer,{'type':'null'}]},"
               "'hint':{'anyOf':[@integer,{'type':'null'}]},"
               "'mode':{'enum':['strict','relaxed','static']},"
               "'data_dependent':{'type':'boolean'}}}]}"},
    {"symbols", "{'type':'object','additionalProperties':@symbol}"},
    {"inputs", "{'type':'object','additionalProperties':@expressions}"},
    {"definitions", "{'type':'object','additionalProperties':@expression}"},
    {"point", "{'type':'object','additionalProperties':{'type':'integer'}}"},
    {"shapes", "{'type':'object','additionalProperties':{'type':'array','items':@integer}}"},
    {"scope", "{'type':'object','properties':{" SCOPE_PROPERTIES "}}"},
    {"contract", "{'type':'object','properties':{'version':@integer," SCOPE_PROPERTIES
                 ",'guards':@expressions}}"},
    {"dims", "{'description':'Intended ranges: an object such as {x.0: 4..64}, the text of a file "
             "of ranges, or a list of either.','type':['object','string','array']}"},
    {"model", "{'anyOf':[{'type':'string','description':'A path.'},{'type':'object','properties':{"
              "'path':{'type':'string'},'bytes':{'type':'string'},'dims':@dims,"
              "'assume':@expressions,'values':{'type':'object'},'runtime':{'type':'string'},"
              "'name':{'type':'string'}}}]}"},
    {"code", "{'anyOf':[@contract,@model]}"},
};

static cJSON *schema_json(sg_work *work, const char *schema) {
    sg_text text = {0};
    while (*schema) {
        size_t name = *schema == '@' ? strspn(schema + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (name)
            sg_text_printf(work, &text, "{\"$ref\":\"#/components/schemas/%.*s\"}", (int)name,
                           schema + 1);
        else
            sg_text_add_bytes(work, &text, *schema == '\'' ? "\"" : schema, 1);
        schema += name + 1;
    }
    return sg_json_parse(work, sg_text_string(&text), text.length);
}

static void add_params(sg_work *work, cJSON *list, const sg_param *params, bool required) {
    for (const sg_param *param = params; param && param->name; param++) {
        if (param->required != required)
            continue;
        cJSON *json = sg_json_append(list, sg_json_object(work));
        sg_json_put(json, "name", sg_json_string(work, param->name));
        sg_json_put(json, "summary", sg_json_string(work, param->summary));
        sg_json_put(json, "required", sg_json_bool(work, required));
        sg_json_put(json, "schema", schema_json(work, param->schema));
    }
}

static cJSON *method_json(sg_work *work, const sg_method *method) {
    static const sg_param scope[] = {
        SG_SYMBOLS_PARAM, SG_INPUTS_PARAM, SG_LET_PARAM, SG_ASSUME_PARAM(false),
        SG_DIALECT_PARAM, SG_ENV_PARAM,    {0}};
    static const sg_param budget[] = {
        {"timeout_ms", "{'type':'number','minimum':0}", "A budget by the clock.", false},
        {"effort", "{'type':'number','minimum':0}",
         "A budget of work, in units of about a millisecond. Load does not change its result.",
         false},
        {0}};
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "name", sg_json_string(work, method->name));
    sg_json_put(json, "summary", sg_json_string(work, method->summary));
    sg_json_put(json, "paramStructure", sg_json_string(work, "by-name"));
    cJSON *params = sg_json_put(json, "params", sg_json_array(work));
    add_params(work, params, method->params, true); /* OpenRPC wants these first */
    add_params(work, params, method->params, false);
    add_params(work, params, method->takes_scope ? scope : NULL, false);
    add_params(work, params, budget, false);
    cJSON *result = sg_json_put(json, "result", sg_json_object(work));
    sg_json_put(result, "name", sg_json_string(work, "result"));
    cJSON *schema = sg_json_put(result, "schema", schema_json(work, method->result));
    if (sg_method_searches(method) && sg_json_member(schema, "properties"))
        sg_json_put(
            sg_json_member(schema, "properties"), "limit",
            schema_json(work,
                        "{'enum':['effort','clock'],'description':'What cut a search short.'}"));
    return json;
}

static cJSON *components(sg_work *work) {
    cJSON *json = sg_json_object(work);
    cJSON *schemas = sg_json_put(json, "schemas", sg_json_object(work));
    for (size_t i = 0; i < SG_COUNT_OF(shared_schemas); i++)
        sg_json_put(schemas, shared_schemas[i][0], schema_json(work, shared_schemas[i][1]));
    cJSON *errors = sg_json_put(json, "errors", sg_json_object(work));
    for (const sg_error_kind *kind = sg_error_kinds; kind->name; kind++) {
        cJSON *error = sg_json_put(errors, kind->name, sg_json_object(work));
        sg_json_put(error, "code", sg_json_int(work, sg_int_of(kind->code)));
        sg_json_put(error, "message", sg_json_string(work, kind->meaning));
    }
    return json;
}

static cJSON *discover(sg_call *call) {
    sg_work *work = call->work;
    cJSON *json = schema_json(work, "{'openrpc':'1.3.2','info':{'title':'shapeguard',"
                                    "'description':'Decides questions about tensor shapes.',"
                                    "'version':'" SG_VERSION "'}}");
    cJSON *methods = sg_json_put(json, "methods", sg_json_array(work));
    for (size_t i = 0; sg_methods[i]; i++)
        sg_json_append(methods, method_json(work, sg_methods[i]));
    sg_json_put(json, "components", components(work));
    return json;
}

const sg_method sg_discover_method = {
    .name = "rpc.discover",
    .summary = "Gives this description.",
    .result = "{'type':'object','required':['openrpc','info','methods']}",
    .run = discover,
};
