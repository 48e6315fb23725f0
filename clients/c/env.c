/* Environments and their questions, as calls of the protocol. */
#include "clients/c/handle.h"

#include <stdlib.h>
#include <string.h>

struct shapeguard_env {
    shapeguard *handle;
    char id[];
};

static const char *required_text(sg_work *work, const cJSON *result, const char *name) {
    const char *text = sg_json_member_text(result, name);
    if (!text)
        sg_fail(work, SG_INVALID, "the reply has no '%s'", name);
    return text;
}

typedef struct {
    const char *dialect;
    shapeguard_env **env;
} opening;

static void open_env(sg_work *work, shapeguard *handle, void *data) {
    const opening *job = data;
    cJSON *params = sg_json_object(work);
    sg_json_put(params, "dialect", sg_json_string(work, job->dialect));
    const char *id = required_text(work, sg_handle_call(work, handle, "env.open", params), "env");
    size_t size = strlen(id) + 1;
    shapeguard_env *env = malloc(sizeof *env + size);
    if (!env)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
    env->handle = handle;
    memcpy(env->id, id, size);
    *job->env = env;
}

shapeguard_status shapeguard_env_open(shapeguard *handle, shapeguard_env **env) {
    return shapeguard_env_open_in(handle, NULL, env);
}

shapeguard_status shapeguard_env_open_in(shapeguard *handle, const char *dialect,
                                         shapeguard_env **env) {
    *env = NULL;
    return sg_handle_run(handle, open_env, &(opening){dialect, env});
}

const char *shapeguard_env_id(const shapeguard_env *env) {
    return env->id;
}

/* A method on an environment, with its main param. */
typedef struct {
    const shapeguard_env *env;
    const char *method, *param, *text;
    const int64_t *bounds; /* with these, `text` names a symbol */
    void (*read)(sg_work *work, const cJSON *result, void *out);
    void *out;
    const char *const *named; /* with this, `text` is a name for that expression */
    const unsigned *bits;
} env_call;

static cJSON *symbol_json(sg_work *work, const char *name, const int64_t *bounds) {
    cJSON *symbols = sg_json_object(work),
          *symbol = sg_json_put(symbols, name, sg_json_object(work));
    sg_json_put(symbol, "min", sg_json_int(work, sg_int_of(bounds[0])));
    sg_json_put(symbol, "max", sg_json_int(work, sg_int_of(bounds[1])));
    return symbols;
}

static void call_on_env(sg_work *work, shapeguard *handle, void *data) {
    const env_call *call = data;
    if ((call->param && !call->text) || (call->named && !*call->named))
        sg_fail(work, SG_INVALID, "a string argument is NULL");
    cJSON *params = sg_json_object(work);
    sg_json_put(params, "env", sg_json_string(work, call->env->id));
    if (call->bits)
        sg_json_put(params, "bits", sg_json_size(work, *call->bits));
    if (call->named)
        sg_json_put(sg_json_put(params, call->param, sg_json_object(work)), call->text,
                    sg_json_string(work, *call->named));
    else if (call->param)
        sg_json_put(params, call->param,
                    call->bounds ? symbol_json(work, call->text, call->bounds)
                                 : sg_json_string(work, call->text));
    const cJSON *result = sg_handle_call(work, handle, call->method, params);
    if (call->read)
        call->read(work, result, call->out);
}

static shapeguard_status run(env_call call) {
    return sg_handle_run(call.env ? call.env->handle : NULL, call_on_env, &call);
}

void shapeguard_env_close(shapeguard_env *env) {
    run((env_call){env, .method = "env.close"});
    free(env);
}

shapeguard_status shapeguard_declare(shapeguard_env *env, const char *name, int64_t min,
                                     int64_t max) {
    return run((env_call){env, "env.declare", "symbols", name, .bounds = (int64_t[]){min, max}});
}

shapeguard_status shapeguard_assume(shapeguard_env *env, const char *fact) {
    return run((env_call){env, "env.assume", "assume", .text = fact});
}

shapeguard_status shapeguard_let(shapeguard_env *env, const char *name, const char *expression) {
    return run((env_call){env, "env.declare", "let", name, .named = &expression});
}

shapeguard_status shapeguard_push(shapeguard_env *env) {
    return run((env_call){env, .method = "env.push"});
}

shapeguard_status shapeguard_pop(shapeguard_env *env) {
    return run((env_call){env, .method = "env.pop"});
}

static void read_verdict(sg_work *work, const cJSON *result, void *out) {
    const char *verdict = required_text(work, result, "verdict");
    if (strcmp(verdict, "true") == 0)
        *(shapeguard_verdict *)out = SHAPEGUARD_ALWAYS;
    else if (strcmp(verdict, "false") == 0)
        *(shapeguard_verdict *)out = SHAPEGUARD_NEVER;
    else if (sg_json_member(result, "true_at"))
        *(shapeguard_verdict *)out = SHAPEGUARD_VARIES;
}

shapeguard_status shapeguard_decide(shapeguard_env *env, const char *question,
                                    shapeguard_verdict *verdict) {
    *verdict = SHAPEGUARD_UNKNOWN;
    return run((env_call){env, "decide", "expr", question, .read = read_verdict, .out = verdict});
}

shapeguard_status shapeguard_guard_or_true(shapeguard_env *env, const char *question, bool *value) {
    shapeguard_verdict verdict;
    shapeguard_status status = shapeguard_decide(env, question, &verdict);
    *value = verdict != SHAPEGUARD_NEVER;
    return status;
}

shapeguard_status shapeguard_guard_or_false(shapeguard_env *env, const char *question,
                                            bool *value) {
    shapeguard_verdict verdict;
    shapeguard_status status = shapeguard_decide(env, question, &verdict);
    *value = verdict == SHAPEGUARD_ALWAYS;
    return status;
}

/* False if the member is null, or does not fit. */
static bool read_word(sg_work *work, const cJSON *result, const char *name, int64_t *word) {
    const char *text = sg_json_member_text(result, name);
    sg_int value;
    if (!text || !sg_int_parse(work, text, strlen(text), 10, &value) || value.big)
        return false;
    *word = value.small;
    return true;
}

static void read_range(sg_work *work, const cJSON *result, void *out) {
    shapeguard_range range = {0};
    range.has_min = read_word(work, result, "min", &range.min);
    range.has_max = read_word(work, result, "max", &range.max);
    range.exact = cJSON_IsTrue(sg_json_member(result, "exact")) &&
                  range.has_min == !!sg_json_member(result, "min") &&
                  range.has_max == !!sg_json_member(result, "max");
    if (!read_word(work, result, "modulus", &range.modulus) ||
        !read_word(work, result, "remainder", &range.remainder))
        range.modulus = 1;
    *(shapeguard_range *)out = range;
}

shapeguard_status shapeguard_bounds(shapeguard_env *env, const char *expression,
                                    shapeguard_range *range) {
    *range = (shapeguard_range){.modulus = 1};
    return run((env_call){env, "bounds", "expr", expression, .read = read_range, .out = range});
}

static void read_expression(sg_work *work, const cJSON *result, void *out) {
    *(const char **)out = required_text(work, result, "expr");
}

shapeguard_status shapeguard_simplify(shapeguard_env *env, const char *expression,
                                      const char **simplified) {
    *simplified = NULL;
    return run((env_call){env, "simplify", "expr", expression, .read = read_expression,
                          .out = simplified});
}

static void read_fit(sg_work *work, const cJSON *result, void *out) {
    *(shapeguard_fit *)out = (shapeguard_fit){cJSON_IsTrue(sg_json_member(result, "fits")),
                                              sg_json_member_text(result, "subexpression"),
                                              sg_json_text(work, sg_json_member(result, "at"))};
}

shapeguard_status shapeguard_fits(shapeguard_env *env, const char *expression, unsigned bits,
                                  shapeguard_fit *fit) {
    *fit = (shapeguard_fit){0};
    return run(
        (env_call){env, "fits", "expr", expression, .read = read_fit, .out = fit, .bits = &bits});
}

typedef struct {
    const char *const *names;
    size_t count;
    int64_t *values;
} wanted_values;

static void read_values(sg_work *work, const cJSON *result, void *out) {
    const wanted_values *wanted = out;
    const cJSON *at = sg_json_member(result, "at");
    if (!at)
        sg_fail(work, SG_LIMIT, "no point was found: %s", required_text(work, result, "reason"));
    for (size_t i = 0; i < wanted->count; i++) {
        if (!sg_json_member(at, wanted->names[i]))
            sg_fail(work, SG_UNKNOWN_SYMBOL, "unknown symbol '%s'", wanted->names[i]);
        if (!read_word(work, at, wanted->names[i], &wanted->values[i]))
            sg_fail(work, SG_LIMIT, "the value of '%s' needs more than 64 bits", wanted->names[i]);
    }
}

shapeguard_status shapeguard_point(shapeguard_env *env, const char *const *names, size_t count,
                                   int64_t *values) {
    wanted_values wanted = {names, count, NULL};
    wanted.values = values;
    return run((env_call){env, "point", .read = read_values, .out = &wanted});
}
