#include "clients/cli/options.h"

#include "guards/bytes/json/values.h"

#include <inttypes.h>
#include <string.h>

typedef SG_VECTOR(const sg_option *) option_list;

static const sg_option *find_short(const option_list *known, const char *word) {
    for (size_t i = 0; word[0] == '-' && word[1] && !word[2] && i < known->count; i++)
        if (known->items[i]->letter == word[1])
            return known->items[i];
    return NULL;
}

static const sg_option *find_long(sg_work *work, const option_list *known, const char *word) {
    const char *given = sg_copy_string(work, &work->arena, word, strcspn(word, "="));
    sg_strings names = {0};
    for (size_t i = 0; i < known->count; i++) {
        if (strcmp(known->items[i]->name, given + 2) == 0)
            return known->items[i];
        SG_PUSH(work, names, sg_format(work, "--%s", known->items[i]->name));
    }
    SG_PUSH(work, names, NULL);
    sg_refuse_name(work, "there is no option", given, names.items);
}

/* Returns how many words it took. */
static size_t add_option(sg_work *work, sg_arguments *arguments, const sg_option *option,
                         char *const *words) {
    const char *equals = strchr(words[0], '=');
    if (!option->repeats && sg_option_value(arguments, option->name))
        sg_fail(work, SG_INVALID, "--%s is given twice", option->name);
    if (!option->value && equals)
        sg_fail(work, SG_INVALID, "--%s takes no value", option->name);
    if (option->value && !equals && !words[1])
        sg_fail(work, SG_INVALID, "--%s needs %s", option->name, option->value);
    const char *value = !option->value ? "" : equals ? equals + 1 : words[1];
    SG_PUSH(work, arguments->options, (sg_given_option){option, value});
    return option->value && !equals ? 2 : 1;
}

sg_arguments sg_parse_arguments(sg_work *work, char *const *words, const sg_option *const *groups,
                                size_t group_count) {
    option_list known = {0};
    for (size_t i = 0; i < group_count; i++)
        for (const sg_option *option = groups[i]; option && option->name; option++)
            SG_PUSH(work, known, option);
    sg_arguments arguments = {0};
    while (*words && strcmp(*words, "--") != 0) {
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return (sg_arguments){.wants_help = true};
        const sg_option *option = strncmp(*words, "--", 2) == 0 ? find_long(work, &known, *words)
                                                                : find_short(&known, *words);
        if (!option)
            SG_PUSH(work, arguments.operands, *words);
        words += option ? add_option(work, &arguments, option, words) : 1;
    }
    while (*words && *++words)
        SG_PUSH(work, arguments.operands, *words);
    return arguments;
}

const char *sg_option_value(const sg_arguments *arguments, const char *name) {
    for (size_t i = arguments->options.count; i--;)
        if (strcmp(arguments->options.items[i].option->name, name) == 0)
            return arguments->options.items[i].value;
    return NULL;
}

sg_strings sg_option_values(sg_work *work, const sg_arguments *arguments, const char *name) {
    sg_strings values = {0};
    for (size_t i = 0; i < arguments->options.count; i++)
        if (strcmp(arguments->options.items[i].option->name, name) == 0)
            SG_PUSH(work, values, arguments->options.items[i].value);
    return values;
}

int64_t sg_option_integer(sg_work *work, const sg_arguments *arguments, const char *name,
                          int64_t min, int64_t max, int64_t otherwise) {
    const char *text = sg_option_value(arguments, name);
    sg_int value = sg_int_of(otherwise);
    if (text && (!sg_parse_integer(work, text, &value) || value.big || value.small < min ||
                 value.small > max))
        sg_fail(work, SG_INVALID,
                "--%s must be an integer from %" PRId64 " to %" PRId64 ", not `%s`", name, min, max,
                text);
    return value.small;
}

size_t sg_option_choice(sg_work *work, const sg_arguments *arguments, const char *name,
                        const char *const *choices) {
    const char *text = sg_option_value(arguments, name);
    return text ? sg_read_choice(work, sg_json_string(work, text), sg_format(work, "--%s", name),
                                 choices)
                : 0;
}
