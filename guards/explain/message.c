#include "guards/explain/message.h"

#include "guards/base/blame.h"
#include "guards/base/limits.h"
#include "guards/base/strings.h"
#include "guards/base/terms.h"
#include "guards/bytes/json/values.h"
#include "guards/check/causes.h"
#include "guards/explain/complaints.h"
#include "guards/explain/jax.h"
#include "guards/explain/runtimes.h"
#include "guards/explain/wording.h"
#include "solver/lang/parse.h"
#include "solver/search.h"

#include <float.h>
#include <string.h>

typedef struct named_size {
    sg_int min, max, hint; /* the hint is infinite if there is none */
    bool has_range, omits_minimum;
} named_size;

typedef struct demand {
    const sg_term *term;
    sg_need need;
    const sg_origin *place;
} demand;

typedef struct reading {
    const sg_message_facts *facts;
    sg_complaints complaints;
    sg_scope *scope;
    SG_VECTOR(named_size) sizes; /* as the scope's symbols */
    const char *text;            /* what `parse_text` reads */
    const sg_term *term;         /* and its result */
    SG_VECTOR(demand) demands;
    sg_contract contract;
} reading;

/* The length of a source such as `L['x'].size()[0]`. */
static size_t source_length(const char *source) {
    const char *at = source + 1;
    for (;;) {
        const char *close = *at == '[' ? strchr(at, ']') : *at == '(' ? strchr(at, ')') : NULL;
        if (close)
            at = close + 1;
        else if (*at == '.' && sg_is_word(at[1]))
            at += 1 + sg_word_length(at + 1);
        else
            return (size_t)(at - source);
    }
}

/* The Dim that the source is declared as, or else a name such as `x_0`. */
static const char *name_of_source(sg_work *work, reading *self, const char *source) {
    sg_tick(work, self->complaints.aliases.count);
    for (size_t i = 0; i < self->complaints.aliases.count; i++) {
        const sg_alias *alias = &self->complaints.aliases.items[i];
        if (strcmp(alias->source, source) == 0)
            return sg_format(work, "(%s)", alias->name);
    }
    sg_text name = {0};
    if (*source == 'G')
        sg_text_add(work, &name, "global");
    for (const char *at = source + 1; *at;) {
        size_t length = sg_word_length(at);
        if (length && !sg_after(at, "size()"))
            sg_text_printf(work, &name, "%s%.*s", name.data ? "_" : "", (int)length, at);
        at += length ? length : 1;
    }
    return sg_text_string(&name);
}

/* Dynamo's sources are a local, `L['x']`, or a global, `G['x']`. */
static const char *next_source(const char *text) {
    const char *bracket = *text ? strchr(text + 1, '[') : NULL;
    while (bracket && bracket[-1] != 'L' && bracket[-1] != 'G')
        bracket = strchr(bracket + 1, '[');
    return bracket ? bracket - 1 : NULL;
}

static const char *without_sources(sg_work *work, reading *self, const char *at) {
    sg_text text = {0};
    for (const char *source = next_source(at); source; source = next_source(at)) {
        size_t length = source_length(source);
        sg_text_add_bytes(work, &text, at, (size_t)(source - at));
        sg_text_add(work, &text,
                    name_of_source(work, self, sg_copy_string(work, &work->arena, source, length)));
        at = source + length;
    }
    sg_text_add(work, &text, at);
    return sg_text_string(&text);
}

static bool is_reserved(const char *word, size_t length) {
    static const char *const reserved[] = {"and",   "or",   "not",   "if",     "else", "True",
                                           "False", "true", "false", "int_oo", "oo"};
    for (size_t i = 0; i < SG_COUNT_OF(reserved); i++)
        if (strlen(reserved[i]) == length && memcmp(reserved[i], word, length) == 0)
            return true;
    return false;
}

/* Every word that is no number, keyword or part of a call is a size. */
static void declare_names(sg_work *work, sg_scope *scope, const char *text) {
    for (const char *at = text; *at;) {
        size_t length = sg_word_length(at);
        bool is_name = length && !sg_is_digit(*at) && at[length] != '(' && at[length] != '.' &&
                       !is_reserved(at, length);
        if (is_name && sg_scope_find_symbol(scope, at, length) < 0) {
            sg_symbol symbol = {.min = SG_MINUS_INFINITY, .max = SG_INFINITY};
            symbol.name = sg_copy_string(work, &work->arena, at, length);
            sg_scope_declare(work, scope, &symbol);
        }
        at += length ? length : 1;
    }
}

static void parse_text(sg_work *work, void *data) {
    reading *self = data;
    const char *text = without_sources(work, self, self->text);
    declare_names(work, self->scope, text);
    self->term = sg_parse(work, self->scope, text, SG_PYTHON, SG_AS_VALUE);
}

/* NULL if it cannot be read, in which case the scope is as it was. */
static const sg_term *parse(sg_work *work, reading *self, const char *text) {
    sg_scope before = *self->scope;
    self->text = text;
    if (sg_attempt(work, parse_text, self))
        return self->term;
    sg_scope_roll_back(self->scope, &before);
    return NULL;
}

/* An open range is printed as `8 <= n and n <= IntInfinity()`. */
static const sg_term *without_open_end(const sg_term *term) {
    const sg_term *end = term->op == SG_AND && term->count == 2 ? term->args[1] : NULL;
    bool open = end && end->op == SG_LE && end->args[0]->op == SG_SYMBOL &&
                end->args[1]->op == SG_REAL && end->args[1]->real > DBL_MAX;
    return open ? term->args[0] : term;
}

/* A traceback repeats the message, so each guard is kept once. */
static void read_guard(sg_work *work, reading *self, const sg_stated_guard *guard) {
    const sg_term *term = guard->wrapped ? parse(work, self, guard->wrapped) : NULL;
    term = term ? term : parse(work, self, guard->text);
    if (!term) {
        SG_PUSH(work, self->contract.unread,
                sg_format(work, "%s: %s", guard->text, work->error.message));
        return;
    }
    term = without_open_end(term);
    sg_tick(work, self->demands.count);
    for (size_t i = 0; i < self->demands.count; i++) {
        demand *earlier = &self->demands.items[i];
        if (earlier->term == term) {
            earlier->need = guard->need < earlier->need ? guard->need : earlier->need;
            return;
        }
    }
    SG_PUSH(work, self->demands, (demand){term, guard->need, guard->place});
}

/* The size that `text` is a multiple of, or NULL if the guards mention none such. */
static named_size *find_size(sg_work *work, reading *self, const char *text, sg_affine *affine) {
    const sg_term *term = parse(work, self, text);
    bool found = term && sg_match_increasing(work, &self->scope->terms, term, affine) &&
                 affine->symbol < self->sizes.count;
    return found ? &self->sizes.items[affine->symbol] : NULL;
}

static void read_range(sg_work *work, reading *self, sg_stated_range range) {
    sg_affine affine;
    named_size *size = find_size(work, self, range.name, &affine);
    if (!size)
        return;
    sg_affine_invert(work, &affine, &range.min, &range.max);
    size->min = sg_int_max(size->min, range.min);
    size->max = sg_int_min(size->max, range.max);
    size->omits_minimum = range.omits_minimum && (size->omits_minimum || !size->has_range);
    size->has_range = true;
}

static void read_fact(sg_work *work, reading *self, const char *fact, bool is_example) {
    char *value = sg_duplicate(work, fact);
    const char *name = sg_cut(&value, "=");
    if (!value)
        sg_fail(work, SG_INVALID, "`%s` is not like %s", fact, is_example ? "n=13" : "n=4..64");
    sg_affine affine;
    named_size *size = find_size(work, self, name, &affine);
    if (!size && self->complaints.findings.count)
        return;
    if (!size)
        sg_fail(work, SG_INVALID, "no guard in the message mentions `%s`", name);
    sg_int min;
    sg_int max;
    sg_read_range(work, value, &min, &max);
    sg_affine_invert(work, &affine, &min, &max);
    if (is_example && !sg_int_equal(min, max))
        sg_fail(work, SG_INVALID, "the example `%s` is not one size", fact);
    if (is_example)
        size->hint = min;
    else
        *size = (named_size){min, max, size->hint, true, false};
}

static bool depends_on_data(const char *name) {
    return name[0] == 'u' && name[1] && !name[1 + strspn(name + 1, "0123456789")];
}

static void write_symbol(sg_work *work, reading *self, const char *name, named_size *size) {
    if (!depends_on_data(name) && (!size->has_range || size->omits_minimum)) {
        size->min = size->has_range ? size->min : sg_int_of(2);
        SG_PUSH(work, self->contract.notes,
                sg_format(work,
                          "the message gives no %s for %s, so it is taken to start at %s; "
                          "--range %s=MIN..MAX says otherwise",
                          size->has_range ? "minimum" : "range", name,
                          sg_int_string(work, size->min), name));
    }
    sg_scope_declare(work, self->contract.scope,
                     &(sg_symbol){name, size->min, size->max, size->hint,
                                  .has_hint = sg_int_finite(size->hint),
                                  .data_dependent = depends_on_data(name)});
}

/* A conclusion adds nothing to the guards that it was drawn from, except that it names the example.
 * It stands in for them only if the message lists none. */
static void drop_conclusions(sg_work *work, reading *self) {
    bool *guarded = SG_NEW_ZEROED(work, bool, self->sizes.count);
    for (size_t i = 0; i < self->demands.count; i++) {
        sg_index_list sizes = sg_symbols_of(work, self->demands.items[i].term);
        if (self->demands.items[i].need == SG_NEEDS_TRUE && sizes.count == 1)
            guarded[sizes.items[0]] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->demands.count; i++) {
        const sg_term *term = self->demands.items[i].term;
        if (self->demands.items[i].need == SG_CONCLUDES && term->op == SG_EQ &&
            term->args[0]->op == SG_SYMBOL && term->args[1]->op == SG_CONSTANT &&
            guarded[term->args[0]->index])
            self->sizes.items[term->args[0]->index].hint = term->args[1]->integer;
        else
            self->demands.items[kept++] = self->demands.items[i];
    }
    self->demands.count = kept;
}

static void read_sizes(sg_work *work, reading *self) {
    for (size_t i = 0; i < self->scope->symbols.count; i++)
        SG_PUSH(work, self->sizes,
                (named_size){.min = SG_MINUS_INFINITY, .max = SG_INFINITY, .hint = SG_INFINITY});
    drop_conclusions(work, self);
    for (size_t i = 0; i < self->complaints.ranges.count; i++)
        read_range(work, self, self->complaints.ranges.items[i]);
    for (size_t i = 0; i < self->facts->ranges.count; i++)
        read_fact(work, self, self->facts->ranges.items[i], false);
    for (size_t i = 0; i < self->facts->examples.count; i++)
        read_fact(work, self, self->facts->examples.items[i], true);
    for (size_t i = 0; i < self->sizes.count; i++)
        write_symbol(work, self, self->scope->symbols.items[i].name, &self->sizes.items[i]);
}

/* A branch that is never taken is as easy to compile as one that always is. */
static void write_guards(sg_work *work, reading *self) {
    sg_scope *scope = self->contract.scope;
    const sg_term **symbols = SG_NEW(work, const sg_term *, self->sizes.count);
    for (size_t i = 0; i < self->sizes.count; i++)
        symbols[i] = sg_term_symbol(work, &scope->terms, i);
    for (size_t i = 0; i < self->demands.count; i++) {
        const demand *wanted = &self->demands.items[i];
        const sg_term *guard = sg_substitute(work, &scope->terms, wanted->term, symbols);
        if (wanted->need == SG_NEEDS_ONE_BRANCH && sg_search(work, scope, guard).outcome == SG_NONE)
            guard = sg_term_negate(work, &scope->terms, guard);
        sg_contract_require(work, &self->contract, (sg_guard){guard, NULL, wanted->place});
    }
}

/* `u0 == 1` is how a truth from the data looks. It is a branch, and nothing was baked in. */
static void reword_branches(sg_work *work, const reading *self, sg_violations *violations) {
    for (size_t i = 0; i < violations->count; i++) {
        sg_violation *each = &violations->items[i];
        if (each->kind != SG_DATA_DEPENDENT ||
            self->demands.items[each->guards.items[0]].need != SG_NEEDS_ONE_BRANCH)
            continue;
        each->pinned = NULL;
        sg_word_violation(work, &self->contract, each);
        each->advice = "The code branches on this, and a trace cannot know which way it goes. If "
                       "only one way can occur, say which with torch._check(). Otherwise use "
                       "torch.cond() or torch.where().";
    }
}

static void point_to_export(sg_work *work, sg_violations *violations) {
    static const char advice[] =
        "This really varies over the range. To keep all of the range, use shapeguard.torch.export: "
        "it makes a program for each side, and picks one at run time.";
    for (size_t i = 0; i < violations->count; i++) {
        sg_violation *each = &violations->items[i];
        if (each->kind == SG_OUT_OF_RANGE && each->guards.count) {
            each->advice = each->advice ? sg_format(work, "%s %s", each->advice, advice) : advice;
            return;
        }
    }
}

static bool explain_pytorch(sg_work *work, const char *text, const sg_message_facts *facts,
                            sg_explained *explained) {
    reading self = {.facts = facts,
                    .complaints = sg_find_complaints(work, sg_duplicate(work, text)),
                    .scope = sg_scope_new(work, &work->arena),
                    .contract = sg_contract_new(work)};
    const sg_complaints *found = &self.complaints;
    if (!found->guards.count && !found->findings.count && !found->unread.count)
        return false;
    self.contract.unread = found->unread;
    for (size_t i = 0; i < found->guards.count; i++)
        read_guard(work, &self, &found->guards.items[i]);
    read_sizes(work, &self);
    write_guards(work, &self);
    sg_check check =
        sg_check_contract(work, &self.contract, (sg_check_options){.allowed = SG_ALL_ALLOWED});
    reword_branches(work, &self, &check.violations);
    point_to_export(work, &check.violations);
    for (size_t i = 0; i < found->findings.count; i++)
        if (check.violations.count < SG_MAX_VIOLATIONS)
            SG_PUSH(work, check.violations, found->findings.items[i]);
        else
            check.omitted++;
    *explained = (sg_explained){self.contract, check, "pytorch"};
    return true;
}

static bool explain_runtime(sg_work *work, sg_violations found, const char *source,
                            sg_explained *explained) {
    *explained = (sg_explained){sg_contract_new(work), {.violations = found}, source};
    return found.count;
}

sg_explained sg_explain_message(sg_work *work, const char *text, const sg_message_facts *facts) {
    char *plain = sg_duplicate(work, text);
    sg_unescape(plain);
    sg_explained explained;
    if (!explain_pytorch(work, plain, facts, &explained) &&
        !explain_runtime(work, sg_read_onnx_runtime(work, plain), "onnxruntime", &explained) &&
        !explain_runtime(work, sg_read_tensorrt(work, plain), "tensorrt", &explained) &&
        !sg_explain_jax(work, plain, facts, &explained))
        sg_fail(work, SG_INVALID,
                "has none of PyTorch's complaints about shapes, nor any of ONNX Runtime's, "
                "TensorRT's or JAX's. Paste the whole error. PyTorch's are \"Constraints "
                "violated\", \"Specializations "
                "unexpectedly required\", \"Could not guard on "
                "data-dependent expression\", \"Could not extract specialized integer\", \"Guard "
                "failed\", \"Expected input\", \"Runtime assertion failed\", the log of "
                "TORCH_LOGS=recompiles, or the warning at the recompile limit");
    return explained;
}
