/* decide, bounds, simplify, fits and point: an expression, and a scope on the command line. */
#include "clients/cli/contract_files.h"
#include "clients/cli/terminal.h"
#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"

#include <string.h>

static const sg_option scope_options[] = {
    {"assume", "EXPR", "Take this to be true. May be repeated.", .repeats = true},
    {"input", "NAME=DIMS", "Declare a tensor, as in x=n,3,8*h. May be repeated.", .repeats = true},
    {"let", "NAME=EXPR", "Name an expression, for those after it. May be repeated.",
     .repeats = true},
    {"dialect", "NAME", .help = "The spelling: python (default), c, mlir, sympy or jax."},
    {"env", "ID", .help = "Start from this environment of the daemon."},
    {"format", "FORMAT", .help = "text (default) or json."},
    {0},
};

static const char *name_before(sg_work *work, const char *text) {
    return sg_copy_string(work, &work->arena, text, strcspn(text, "="));
}

static cJSON *symbols(sg_work *work, const sg_strings *operands, size_t first) {
    cJSON *json = sg_json_object(work);
    for (size_t i = first; i < operands->count; i++) {
        const char *equals = strchr(operands->items[i], '=');
        sg_json_put(json, name_before(work, operands->items[i]),
                    sg_json_string(work, equals ? equals + 1 : ".."));
    }
    return json;
}

/* Splits at the commas that are outside brackets. */
static cJSON *dimensions(sg_work *work, const char *text) {
    cJSON *json = sg_json_array(work);
    while (*text) {
        text += strspn(text, " ");
        size_t length = 0;
        for (int depth = 0; text[length] && (depth || text[length] != ','); length++)
            depth += (text[length] == '(') - (text[length] == ')');
        sg_json_append(json,
                       sg_json_string(work, sg_copy_string(work, &work->arena, text, length)));
        text += length + (text[length] == ',');
    }
    return json;
}

static cJSON *inputs(sg_work *work, const sg_arguments *arguments) {
    sg_strings given = sg_option_values(work, arguments, "input");
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < given.count; i++) {
        const char *equals = strchr(given.items[i], '=');
        if (!equals)
            sg_fail(work, SG_INVALID, "--input looks like x=n,3, not `%s`", given.items[i]);
        sg_json_put(json, name_before(work, given.items[i]), dimensions(work, equals + 1));
    }
    return json;
}

static cJSON *definitions(sg_work *work, const sg_arguments *arguments) {
    sg_strings given = sg_option_values(work, arguments, "let");
    cJSON *json = sg_json_object(work);
    for (size_t i = 0; i < given.count; i++) {
        char *expression = sg_duplicate(work, given.items[i]);
        const char *name = sg_trim(sg_cut(&expression, "="));
        if (!expression)
            sg_fail(work, SG_INVALID, "--let looks like tiles='(n + 7)//8', not `%s`",
                    given.items[i]);
        sg_json_put(json, name, sg_json_string(work, expression));
    }
    return json;
}

enum {
    USUAL_BITS = 32
};

static cJSON *params_of(sg_work *work, const sg_arguments *arguments, const char *method) {
    cJSON *params = sg_json_object(work);
    bool has_expression = strcmp(method, "point") != 0;
    if (has_expression)
        sg_json_put(params, "expr", sg_json_string(work, arguments->operands.items[0]));
    sg_json_put(params, "symbols", symbols(work, &arguments->operands, has_expression));
    if (sg_option_value(arguments, "let"))
        sg_json_put(params, "let", definitions(work, arguments));
    if (strcmp(method, "fits") == 0) {
        int64_t bits = sg_option_integer(work, arguments, "bits", 0, INT32_MAX, USUAL_BITS);
        sg_json_put(params, "bits", sg_json_int(work, sg_int_of(bits)));
        sg_json_put(params, "widest", sg_json_bool(work, true));
    }
    sg_json_put(params, "inputs", inputs(work, arguments));
    sg_strings facts = sg_option_values(work, arguments, "assume");
    cJSON *assume = sg_json_put(params, "assume", sg_json_array(work));
    for (size_t i = 0; i < facts.count; i++)
        sg_json_append(assume, sg_json_string(work, facts.items[i]));
    sg_json_put(params, "dialect", sg_json_string(work, sg_option_value(arguments, "dialect")));
    sg_json_put(params, "env", sg_json_string(work, sg_option_value(arguments, "env")));
    if (sg_option_value(arguments, "explain"))
        sg_json_put(params, "explain", sg_json_bool(work, true));
    return params;
}

typedef struct {
    sg_cli *cli;
    const char *method;
    cJSON *result;
} call;

static void make_call(sg_work *work, void *data) {
    call *c = data;
    c->result = sg_cli_call(c->cli, c->method, params_of(work, &c->cli->arguments, c->method));
}

/* The daemon cannot know how a name or a dialect is given on a command line. */
static _Noreturn void fail_with_hint(sg_work *work) {
    sg_error *error = &work->error;
    const char *hint = "";
    if (error->dialect)
        hint = sg_format(work, ": add --dialect %s", error->dialect);
    else if (error->unknown && !error->suggestion)
        hint = strcmp(error->unknown, "input") == 0
                   ? "; declare it, as in --input x=n,3"
                   : "; declare it after the expression, as in n=1..64";
    size_t length = strlen(error->message);
    if (length + strlen(hint) < sizeof error->message)
        memcpy(error->message + length, hint, strlen(hint) + 1);
    sg_fail_again(work);
}

static const char *shown(sg_work *work, const cJSON *object, const char *name,
                         const char *otherwise) {
    const char *text = sg_json_member_text(object, name);
    return text ? sg_printable(work, text) : otherwise;
}

/* "n = 4, m = 7", safe to print. */
static const char *point_text(sg_work *work, const cJSON *point) {
    sg_text text = {0};
    for (const cJSON *value = point->child; value; value = value->next)
        sg_text_printf(work, &text, "%s = %s%s", value->string,
                       sg_read_expression(work, value, "a value"), value->next ? ", " : "");
    return sg_printable(work, sg_text_string(&text));
}

static void print_point(sg_work *work, const char *label, const cJSON *point) {
    if (sg_json_count(point))
        printf("  %s %s\n", label, point_text(work, point));
}

/* To standard error, so that a script can still take the answer from standard output. */
static void print_raising(sg_work *work, const cJSON *result) {
    const cJSON *at = sg_json_member(result, "raises_at");
    (void)fflush(stdout);
    if (at)
        (void)fprintf(
            stderr,
            "  note: it raises at %s, as a division by zero does; such points are left out\n",
            point_text(work, at));
    else if (sg_json_member(result, "may_raise"))
        (void)fputs("  note: it is not proved that no divisor is 0; such points are left out\n",
                    stderr);
}

static cJSON *ask(sg_cli *cli, const char *method, void (*print)(sg_work *, const cJSON *)) {
    sg_work *work = cli->work;
    bool as_json = sg_wants_json(cli);
    call c = {cli, method, NULL};
    if (sg_try(work, make_call, &c) != SG_OK)
        fail_with_hint(work);
    if (as_json) {
        puts(sg_json_pretty(work, c.result));
    } else {
        print(work, c.result);
        print_raising(work, c.result);
    }
    return c.result;
}

static void print_explanation(sg_work *work, const cJSON *explanation) {
    printf("  stage: %s\n", shown(work, explanation, "stage", ""));
    const cJSON *facts = sg_json_member(explanation, "assumptions");
    SG_EACH (fact, facts) {
        printf("  uses: %s\n", sg_printable(work, sg_read_string(work, fact, "an assumption")));
    }
    puts("  as SMT-LIB:");
    for (const char *line = sg_json_member_text(explanation, "smtlib"); line && *line;) {
        size_t length = strcspn(line, "\n");
        printf("    %s\n", sg_printable(work, sg_copy_string(work, &work->arena, line, length)));
        line += length + (line[length] != '\0');
    }
}

static const char *about_limit(sg_work *work, const cJSON *result) {
    return strcmp(shown(work, result, "limit", ""), "effort") == 0
               ? " (--effort allows more work)"
               : " (--timeout-ms allows more time)";
}

static void print_decision(sg_work *work, const cJSON *result) {
    const char *reason = shown(work, result, "reason", NULL);
    printf("%s%s%s%s\n", shown(work, result, "verdict", ""), reason ? ": " : "",
           reason ? reason : "",
           reason && strcmp(reason, "timeout") == 0 ? about_limit(work, result) : "");
    print_point(work, "true at ", sg_json_member(result, "true_at"));
    print_point(work, "false at", sg_json_member(result, "false_at"));
    if (sg_json_member(result, "note"))
        printf("  note: %s\n", shown(work, result, "note", ""));
    if (sg_json_member(result, "explanation"))
        print_explanation(work, sg_json_member(result, "explanation"));
}

static sg_exit_status decide(sg_cli *cli) {
    const char *verdict = shown(cli->work, ask(cli, "decide", print_decision), "verdict", "");
    return strcmp(verdict, "true") == 0    ? SG_EXIT_OK
           : strcmp(verdict, "false") == 0 ? SG_EXIT_VIOLATED
                                           : SG_EXIT_UNPROVED;
}

static void print_bounds(sg_work *work, const cJSON *result) {
    printf("%s..%s%s\n", shown(work, result, "min", "-inf"), shown(work, result, "max", "inf"),
           cJSON_IsTrue(sg_json_member(result, "exact")) ? "" : " (may not be the tightest)");
    const char *modulus = shown(work, result, "modulus", "1");
    if (strcmp(modulus, "1") != 0 && strcmp(modulus, "0") != 0)
        printf("  value %% %s == %s\n", modulus, shown(work, result, "remainder", ""));
    print_point(work, "min at", sg_json_member(result, "min_at"));
    print_point(work, "max at", sg_json_member(result, "max_at"));
}

static sg_exit_status bounds(sg_cli *cli) {
    ask(cli, "bounds", print_bounds);
    return SG_EXIT_OK;
}

static void print_expression(sg_work *work, const cJSON *result) {
    puts(shown(work, result, "expr", ""));
}

static sg_exit_status simplify(sg_cli *cli) {
    ask(cli, "simplify", print_expression);
    return SG_EXIT_OK;
}

static void print_unsettled(sg_work *work, const cJSON *result) {
    const char *reason = shown(work, result, "reason", "");
    printf("undecidable: %s%s\n", reason,
           strcmp(reason, "timeout") == 0 ? about_limit(work, result) : "");
}

static void print_fit(sg_work *work, const cJSON *result) {
    const cJSON *fits = sg_json_member(result, "fits"), *at = sg_json_member(result, "at");
    if (!fits) {
        print_unsettled(work, result);
        return;
    }
    puts(cJSON_IsTrue(fits) ? "fits" : "overflows");
    if (at)
        printf("  %s is %s%s%s\n", shown(work, result, "subexpression", ""),
               shown(work, result, "value", "too large"), at->child ? " at " : "",
               point_text(work, at));
    if (sg_json_member(result, "widest"))
        printf("  it fits for %s\n", sg_ranges_text(work, sg_json_member(result, "widest")));
}

static sg_exit_status fits(sg_cli *cli) {
    const cJSON *answer = sg_json_member(ask(cli, "fits", print_fit), "fits");
    return !answer ? SG_EXIT_UNPROVED : cJSON_IsTrue(answer) ? SG_EXIT_OK : SG_EXIT_VIOLATED;
}

static void print_least(sg_work *work, const cJSON *result) {
    if (sg_json_member(result, "at"))
        printf("%s%s\n", point_text(work, sg_json_member(result, "at")),
               cJSON_IsTrue(sg_json_member(result, "exact")) ? "" : " (may not be the least)");
    else
        print_unsettled(work, result);
}

static sg_exit_status point(sg_cli *cli) {
    return sg_json_member(ask(cli, "point", print_least), "at") ? SG_EXIT_OK : SG_EXIT_UNPROVED;
}

#define OPERANDS "EXPR [NAME=RANGE]..."
#define ABOUT_RANGES                                                                               \
    "\n\nEXPR is in Python's syntax, or as PyTorch and SymPy print it. A RANGE is 4..64,\n"        \
    "4.., ..64, 8 or VR[2, int_oo], and includes its ends. NAME alone is any integer."

const sg_command sg_decide_command = {
    .name = "decide",
    .operands = OPERANDS,
    .summary = "Say whether an expression is always true, never true, or varies",
    .description = "Says whether EXPR is true at all sizes, or at none. If it varies, it shows a\n"
                   "point of each kind." ABOUT_RANGES
                   "\n\nExit status: 0 true, 1 false, 2 bad input or usage, 3 undecidable.",
    .example = "shapeguard decide 'n//2 <= n' n=4..64\n"
               "shapeguard decide 'n//8*8 == n' n=0.. --assume 'n % 16 == 0' --explain",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {(const sg_option[]){
                    {"explain", .help = "Show the stage, the assumptions used, and SMT-LIB."}, {0}},
                scope_options, sg_connection_options},
    .run = decide,
};

const sg_command sg_bounds_command = {
    .name = "bounds",
    .operands = OPERANDS,
    .summary = "Find the least and the greatest value of an expression",
    .description = "Prints the range of EXPR, and its modulus if one is known." ABOUT_RANGES,
    .example = "shapeguard bounds 'b*((s + 127)//128*128 - s)' b=1..64 s=1..",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {scope_options, sg_connection_options},
    .run = bounds,
};

const sg_command sg_simplify_command = {
    .name = "simplify",
    .operands = OPERANDS,
    .summary = "Find a shorter expression with the same value",
    .description = "Prints a shorter expression that equals EXPR at all sizes." ABOUT_RANGES,
    .example = "shapeguard simplify 'n//k*k + n % k' n=0.. k=1..",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {scope_options, sg_connection_options},
    .run = simplify,
};

const sg_command sg_fits_command = {
    .name = "fits",
    .operands = OPERANDS,
    .summary = "Say whether an expression can be computed in 32 bits",
    .description =
        "Says whether every intermediate value of EXPR is a signed integer of that width\n"
        "at all sizes. If not, it shows the part that overflows, where, and the widest\n"
        "ranges that fit." ABOUT_RANGES
        "\n\nExit status: 0 fits, 1 overflows, 2 bad input or usage, 3 undecidable.",
    .example = "shapeguard fits 'n*n//(n + m)' n=1.. m=1..10\n"
               "shapeguard fits '(n + 127) / 128' n=1..32767 --dialect c --bits 16",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .options = {(const sg_option[]){{"bits", "N", .help = "The width (default: 32)."}, {0}},
                scope_options, sg_connection_options},
    .run = fits,
};

const sg_command sg_point_command = {
    .name = "point",
    .operands = "[NAME=RANGE]...",
    .summary = "Find the smallest sizes that meet some assumptions",
    .description =
        "Prints values within the ranges at which the assumptions hold, with each name in\n"
        "turn as near to 0 as it can be.\n\n"
        "Exit status: 0, 2 if there are none or for bad input, 3 if none was found.",
    .example = "shapeguard point n=1.. --assume 'n % 7 == 3 and n % 11 == 5'",
    .max_operands = SIZE_MAX,
    .options = {scope_options, sg_connection_options},
    .run = point,
};
