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

void sg_intend_dim(sg_work *work, sg_intents *intents, const char *text) {
    char *range = sg_duplicate(work, text);
    const char *dimension = sg_cut(&range, "=");
    if (!range)
        sg_fail(work, SG_INVALID, "`%s` gives no range; write it as x.0=4..64", text);
    sg_intent intent = read_dimension(work, dimension);
    sg_read_range(work, sg_trim(range), &intent.min, &intent.max);
    add_intent(work, intents, intent);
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
    SG_PUSH(work, *intents, (sg_intent){min->input, min->input, (int64_t)rank, .is_rank = true});
    for (size_t i = 0; i < rank; i++) {
        sg_intent intent = {.key = sg_format(work, "%s.%zu", min->input, i),
                            .input = min->input,
                            .dim = (int64_t)i};
        intent.min = min->sizes.items[i];
        intent.max = max->sizes.items[i];
        intent.has_hint = opt != NULL;
        intent.hint = opt ? opt->sizes.items[i] : sg_int_of(0);
        add_intent(work, intents, intent);
    }
}

void sg_intend_shapes(sg_work *work, sg_intents *intents, const char *min, const char *opt,
                      const char *max) {
    shape_list mins = read_shapes(work, "--minShapes", min);
    shape_list opts = read_shapes(work, "--optShapes", opt);
    shape_list maxs = read_shapes(work, "--maxShapes", max);
    for (size_t i = 0; i < maxs.count; i++)
        if (!find_shape(&mins, maxs.items[i].input))
            sg_fail(work, SG_INVALID, "`%s` is in --maxShapes but not in --minShapes",
                    maxs.items[i].input);
    for (size_t i = 0; i < mins.count; i++) {
        const char *input = mins.items[i].input;
        const shape *largest = find_shape(&maxs, input);
        if (!largest)
            sg_fail(work, SG_INVALID, "`%s` is in --minShapes but not in --maxShapes", input);
        intend_shape(work, intents, &mins.items[i], find_shape(&opts, input), largest);
    }
    /* As in trtexec, an input that has only an optimal shape has only that shape. */
    for (size_t i = 0; i < opts.count; i++)
        if (!find_shape(&mins, opts.items[i].input))
            intend_shape(work, intents, &opts.items[i], NULL, &opts.items[i]);
}

typedef struct range_file {
    sg_intents *intents;
    char *line;
    const char *shapes[3];
} range_file;

static char *next_word(char **rest) {
    *rest += strspn(*rest, " \t");
    char *word = *rest;
    *rest += strcspn(word, " \t");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

/* Flags as on a command line, perhaps with a `\` that continues it. */
static void read_flags(sg_work *work, range_file *self, char *rest) {
    static const char *const flags[] = {"--minShapes", "--optShapes", "--maxShapes", "--dim", NULL};
    for (char *value = next_word(&rest); *value && *value != '\\'; value = next_word(&rest)) {
        const char *flag = sg_cut(&value, "=");
        size_t which = sg_read_choice(work, sg_json_string(work, flag), "a flag", flags);
        value = unquote(value ? value : next_word(&rest));
        if (which == SG_COUNT_OF(self->shapes))
            sg_intend_dim(work, self->intents, value);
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
        SG_PUSH(work, *intents, (sg_intent){intent.key, intent.key, count, .is_rank = true});
        return;
    }
    if (cJSON_IsArray(range) && sg_json_count(range) == 2) {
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
        sg_read_range(work, sg_read_string(work, range, what), &intent.min, &intent.max);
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

cJSON *sg_intents_json(sg_work *work, const sg_intents *intents) {
    cJSON *list = sg_json_array(work);
    for (size_t i = 0; i < intents->count; i++) {
        const sg_intent *intent = &intents->items[i];
        cJSON *range = sg_json_put(sg_json_append(list, sg_json_object(work)), intent->key,
                                   sg_json_object(work));
        if (intent->is_rank) {
            sg_json_put(range, "rank", sg_json_int(work, sg_int_of(intent->dim)));
            continue;
        }
        sg_json_put(range, "min", sg_json_int(work, intent->min));
        sg_json_put(range, "max", sg_json_int(work, intent->max));
        if (intent->has_hint)
            sg_json_put(range, "hint", sg_json_int(work, intent->hint));
    }
    return list;
}
