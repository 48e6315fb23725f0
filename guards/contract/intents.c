#include "guards/contract/intents.h"

#include "guards/base/blame.h"
#include "guards/base/strings.h"

#include <string.h>

static void add_intent(sg_work *work, sg_intents *intents, sg_intent intent) {
    if (!sg_int_finite(intent.min))
        intent.min = sg_int_of(0);
    const char *place = intent.key;
    if (sg_int_sign(intent.min) < 0)
        sg_fail(work, SG_INVALID, "the range of %s starts below 0, which no size does", place);
    if (sg_int_less(intent.max, intent.min))
        sg_fail(work, SG_INVALID, "the range of %s is empty: %s is above %s", place,
                sg_int_string(work, intent.min), sg_int_string(work, intent.max));
    if (intent.has_hint &&
        (sg_int_less(intent.hint, intent.min) || sg_int_less(intent.max, intent.hint)))
        sg_fail(work, SG_INVALID, "--optShapes puts %s outside --minShapes and --maxShapes", place);
    SG_PUSH(work, *intents, intent);
}

/* Reads `x.0`, `x.shape[0]` or a name. */
static sg_intent read_dimension(sg_work *work, const char *text) {
    char *input = sg_trim(sg_duplicate(work, text));
    sg_intent intent = {.key = sg_duplicate(work, input)};
    char *dot = strrchr(input, '.');
    const char *index = dot ? dot + 1 : input;
    size_t length = strlen(index);
    if (sg_after(index, "shape[") && index[length - 1] == ']') {
        index += strlen("shape[");
        length = strlen(index) - 1;
    }
    sg_int dim;
    if (!dot || dot == input || !sg_int_parse(work, index, length, 10, &dim) || dim.big)
        return intent;
    *dot = '\0';
    intent.input = input;
    intent.dim = dim.small;
    return intent;
}

static bool mentions_name(const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        length = sg_word_length(text);
        if (length && !sg_is_digit(*text))
            return true;
    }
    return false;
}

static void add_range_or_formula(sg_work *work, sg_intents *intents, sg_intent intent,
                                 const char *text) {
    if (mentions_name(text) && !strstr(text, "..") && !sg_after(text, "VR[")) {
        intent.kind = SG_MEANT_FORMULA;
        intent.text = text;
        SG_PUSH(work, *intents, intent);
        return;
    }
    sg_read_range(work, text, &intent.min, &intent.max);
    add_intent(work, intents, intent);
}

void sg_intend_fact(sg_work *work, sg_intents *intents, const char *text) {
    SG_PUSH(work, *intents, (sg_intent){.kind = SG_MEANT_FACT, .text = text});
}

void sg_intend_dim(sg_work *work, sg_intents *intents, const char *text) {
    char *range = sg_duplicate(work, text);
    const char *dimension = sg_cut(&range, "=");
    if (!range)
        sg_fail(work, SG_INVALID, "`%s` gives no range; write it as x.0=4..64", text);
    add_range_or_formula(work, intents, read_dimension(work, dimension), sg_trim(range));
}

typedef struct shape {
    const char *input;
    SG_VECTOR(sg_int) sizes;
} shape;

typedef SG_VECTOR(shape) shape_list;

static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static const shape *find_shape(const shape_list *shapes, const char *input) {
    for (size_t i = 0; i < shapes->count; i++)
        if (strcmp(shapes->items[i].input, input) == 0)
            return &shapes->items[i];
    return NULL;
}

static shape read_shape(sg_work *work, const char *flag, const char *text) {
    char *copy = sg_trim(sg_duplicate(work, text));
    char *sizes = strrchr(copy, ':'); /* the last, since a name may be 'input:0' */
    if (!sizes || sizes == copy)
        sg_fail(work, SG_INVALID, "%s: `%s` is not like x:1x3x224", flag, text);
    *sizes++ = '\0';
    shape read = {.input = unquote(copy)};
    if (!*sizes || strcmp(sizes, "scalar") == 0)
        return read;
    while (sizes) {
        const char *digits = sg_trim(sg_cut(&sizes, "x"));
        sg_int size;
        if (!sg_int_parse(work, digits, strlen(digits), 10, &size))
            sg_fail(work, SG_INVALID, "%s: `%s` in `%s` is not a size", flag, digits, text);
        SG_PUSH(work, read.sizes, size);
    }
    return read;
}

static shape_list read_shapes(sg_work *work, const char *flag, const char *text) {
    shape_list shapes = {0};
    for (char *rest = text ? sg_duplicate(work, text) : NULL; rest;) {
        shape next = read_shape(work, flag, sg_cut(&rest, ","));
        sg_tick(work, shapes.count);
        if (find_shape(&shapes, next.input))
            sg_fail(work, SG_INVALID, "%s gives `%s` twice", flag, next.input);
        SG_PUSH(work, shapes, next);
    }
    return shapes;
}

static void intend_shape(sg_work *work, sg_intents *intents, const shape *min, const shape *opt,
                         const shape *max) {
    size_t rank = min->sizes.count;
    if (max->sizes.count != rank || (opt && opt->sizes.count != rank))
        sg_fail(work, SG_INVALID, "the shapes given for `%s` differ in rank", min->input);
    SG_PUSH(work, *intents,
            (sg_intent){min->input, min->input, (int64_t)rank, .kind = SG_MEANT_RANK});
    for (size_t i = 0; i < rank; i++) {
        sg_intent intent = {.key = sg_format(work, "%s.%zu", min->input, i),
                            .input = min->input,
                            .dim = (int64_t)i};
        intent.min = min->sizes.items[i];
        intent.max = max->sizes.items[i];
        intent.has_hint = opt != NULL;
        intent.kind = min == opt && opt == max ? SG_MEANT_EXAMPLE : SG_MEANT_RANGE;
        intent.hint = opt ? opt->sizes.items[i] : sg_int_of(0);
        add_intent(work, intents, intent);
    }
}

void sg_intend_shapes(sg_work *work, sg_intents *intents, const char *min, const char *opt,
                      const char *max) {
    shape_list mins = read_shapes(work, "--minShapes", min);
    shape_list opts = read_shapes(work, "--optShapes", opt);
    shape_list maxs = read_shapes(work, "--maxShapes", max);
    /* As in trtexec, a missing end is the optimal shape, or else the other end. */
    const shape_list *lists[] = {&mins, &opts, &maxs};
    for (size_t list = 0; list < SG_COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            const shape *own = &lists[list]->items[i];
            const shape *least = find_shape(&mins, own->input),
                        *usual = find_shape(&opts, own->input),
                        *most = find_shape(&maxs, own->input);
            const shape *fallback = usual ? usual : own;
            if (own == (least ? least : usual ? usual : most))
                intend_shape(work, intents, least ? least : fallback, usual,
                             most ? most : fallback);
        }
    }
}

typedef struct range_file {
    sg_intents *intents;
    char *line;
    const char *shapes[3];
} range_file;

static char *next_word(char **rest) {
    *rest += strspn(*rest, " \t");
    char *word = *rest;
    for (char quote = 0; **rest && (quote || !strchr(" \t", **rest)); ++*rest)
        if (quote ? **rest == quote : strchr("'\"", **rest) != NULL)
            quote = quote ? '\0' : **rest;
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

/* Flags as on a command line, perhaps with a `\` that continues it. */
static void read_flags(sg_work *work, range_file *self, char *rest) {
    static const char *const flags[] = {"--minShapes", "--optShapes", "--maxShapes",
                                        "--dim",       "--assume",    NULL};
    for (char *value = next_word(&rest); *value && *value != '\\'; value = next_word(&rest)) {
        const char *flag = sg_cut(&value, "=");
        size_t which = sg_read_choice(work, sg_json_string(work, flag), "a flag", flags);
        value = unquote(value ? value : next_word(&rest));
        if (which == SG_COUNT_OF(self->shapes))
            sg_intend_dim(work, self->intents, value);
        else if (which > SG_COUNT_OF(self->shapes))
            sg_intend_fact(work, self->intents, value);
        else if (self->shapes[which])
            sg_fail(work, SG_INVALID, "%s is given twice", flag);
        else
            self->shapes[which] = value;
    }
}

static void read_line(sg_work *work, void *data) {
    range_file *self = data;
    char *line = sg_trim(sg_cut(&self->line, "#"));
    if (sg_after(line, "--"))
        read_flags(work, self, line);
    else if (*line)
        sg_intend_dim(work, self->intents, line);
}

static sg_int read_end(sg_work *work, const cJSON *json, const char *what, sg_int open) {
    return json && !cJSON_IsNull(json) ? sg_read_integer(work, json, what) : open;
}

static void read_json_range(sg_work *work, sg_intents *intents, const cJSON *range) {
    static const char *const members[] = {"min", "max", "hint", NULL};
    sg_intent intent = read_dimension(work, range->string);
    const char *what = sg_format(work, "the range of %s", range->string);
    const cJSON *rank = sg_json_member(range, "rank");
    if (rank && sg_json_count(range) == 1) {
        int64_t count = (int64_t)sg_read_size(work, rank, "a rank", INT32_MAX);
        SG_PUSH(work, *intents, (sg_intent){intent.key, intent.key, count, .kind = SG_MEANT_RANK});
        return;
    }
    const cJSON *example = sg_json_member(range, "example");
    if (example && sg_json_count(range) == 1) {
        intent.min = intent.max = intent.hint = sg_read_integer(work, example, what);
        intent.has_hint = true;
        intent.kind = SG_MEANT_EXAMPLE;
    } else if (cJSON_IsArray(range) && sg_json_count(range) == 2) {
        intent.min = read_end(work, range->child, what, SG_MINUS_INFINITY);
        intent.max = read_end(work, range->child->next, what, SG_INFINITY);
    } else if (cJSON_IsObject(range)) {
        sg_check_members(work, range, what, members);
        intent.min = read_end(work, sg_json_member(range, "min"), what, SG_MINUS_INFINITY);
        intent.max = read_end(work, sg_json_member(range, "max"), what, SG_INFINITY);
        intent.has_hint = sg_json_member(range, "hint");
        intent.hint = read_end(work, sg_json_member(range, "hint"), what, sg_int_of(0));
    } else if (cJSON_IsRaw(range)) {
        intent.min = intent.max = sg_read_integer(work, range, what);
    } else {
        add_range_or_formula(work, intents, intent, sg_read_string(work, range, what));
        return;
    }
    add_intent(work, intents, intent);
}

void sg_intend_json(sg_work *work, sg_intents *intents, const cJSON *json) {
    SG_EACH (item, json) {
        if (cJSON_IsString(item)) {
            sg_intend_text(work, intents, item->valuestring);
            continue;
        }
        const cJSON *range = sg_read_object(work, item, "`dims`")->child;
        for (; range; range = range->next)
            read_json_range(work, intents, range);
    }
}

void sg_intend_text(sg_work *work, sg_intents *intents, const char *text) {
    range_file self = {.intents = intents};
    size_t before = intents->count;
    char *rest = sg_duplicate(work, text);
    if (rest[strspn(rest, " \t\n")] == '{') {
        sg_intend_json(work, intents, sg_json_parse(work, rest, strlen(rest)));
        rest = NULL;
    }
    for (size_t number = 1; rest; number++) {
        self.line = sg_cut(&rest, "\n");
        sg_in_place(work, sg_format(work, "line %zu", number), read_line, &self);
    }
    sg_intend_shapes(work, intents, self.shapes[0], self.shapes[1], self.shapes[2]);
    if (intents->count == before)
        sg_fail(work, SG_INVALID, "has no ranges; write one a line, as in x.0=4..64");
}

void sg_intend_members(sg_work *work, sg_intents *intents, const cJSON *model) {
    sg_intend_json(work, intents, sg_json_member(model, "dims"));
    const cJSON *facts = sg_json_member(model, "assume");
    SG_EACH (fact, facts)
        sg_intend_fact(work, intents, sg_read_expression(work, fact, "an assumption"));
}

static cJSON *intent_json(sg_work *work, const sg_intent *intent) {
    if (intent->kind == SG_MEANT_FORMULA)
        return sg_json_string(work, intent->text);
    cJSON *range = sg_json_object(work);
    if (intent->kind == SG_MEANT_RANK) {
        sg_json_put(range, "rank", sg_json_int(work, sg_int_of(intent->dim)));
    } else if (intent->kind == SG_MEANT_EXAMPLE) {
        sg_json_put(range, "example", sg_json_int(work, intent->hint));
    } else {
        sg_json_put(range, "min", sg_json_int(work, intent->min));
        sg_json_put(range, "max", sg_json_int(work, intent->max));
        if (intent->has_hint)
            sg_json_put(range, "hint", sg_json_int(work, intent->hint));
    }
    return range;
}

void sg_put_intents(sg_work *work, cJSON *model, const sg_intents *intents) {
    cJSON *dims = sg_json_put(model, "dims", sg_json_array(work));
    cJSON *facts = sg_json_put(model, "assume", sg_json_array(work));
    for (size_t i = 0; i < intents->count; i++) {
        const sg_intent *intent = &intents->items[i];
        if (intent->kind == SG_MEANT_FACT)
            sg_json_append(facts, sg_json_string(work, intent->text));
        else
            sg_json_put(sg_json_append(dims, sg_json_object(work)), intent->key,
                        intent_json(work, intent));
    }
}

const char *sg_range_flag_text(sg_work *work, sg_int min, sg_int max) {
    if (sg_int_equal(min, max))
        return sg_int_string(work, min);
    return sg_format(work, "%s..%s", sg_int_string(work, min),
                     sg_int_finite(max) ? sg_int_string(work, max) : "");
}

sg_strings sg_intent_arguments(sg_work *work, const sg_intents *intents) {
    sg_strings arguments = {0};
    sg_text examples = {0};
    for (size_t i = 0; i < intents->count; i++) {
        const sg_intent *intent = &intents->items[i];
        if (intent->is_default || intent->kind == SG_MEANT_RANK)
            continue;
        if (intent->kind == SG_MEANT_EXAMPLE) {
            if (intent->dim == 0 && intent->input)
                sg_text_printf(work, &examples, "%s%s", examples.length ? "," : "", intent->input);
            sg_text_printf(work, &examples, "%c%s", intent->dim ? 'x' : ':',
                           sg_int_string(work, intent->hint));
            continue;
        }
        SG_PUSH(work, arguments, intent->key ? "--dim" : "--assume");
        const char *text =
            intent->text ? intent->text : sg_range_flag_text(work, intent->min, intent->max);
        SG_PUSH(work, arguments, intent->key ? sg_format(work, "%s=%s", intent->key, text) : text);
    }
    if (examples.length)
        SG_PUSH(work, arguments, sg_format(work, "--optShapes=%s", examples.data));
    return arguments;
}
