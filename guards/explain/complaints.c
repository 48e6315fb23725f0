#include "guards/explain/complaints.h"

#include "guards/base/strings.h"
#include "guards/bytes/json/values.h"
#include "guards/explain/findings.h"

#include <string.h>

#define SECOND_HEADING "Specializations"

static char *without_full_stop(char *text) {
    text = sg_trim(text);
    size_t length = strlen(text);
    if (length && text[length - 1] == '.')
        text[length - 1] = '\0';
    return text;
}

/* Reads "n = L['x'].size()[0]", or a name alone, and returns the name. */
static const char *read_alias(sg_work *work, sg_complaints *found, char *text) {
    const char *name = sg_trim(sg_cut(&text, " = "));
    const char *wrapped = sg_after(name, "RelaxedUnspecConstraint(");
    if (wrapped && *wrapped)
        name = sg_copy_string(work, &work->arena, wrapped, strlen(wrapped) - 1);
    if (text && strcmp(name, sg_trim(text)) != 0)
        SG_PUSH(work, found->aliases, (sg_alias){name, sg_trim(text)});
    return name;
}

static bool read_number(sg_work *work, char *text, sg_int *value) {
    text = sg_trim(text);
    return sg_int_parse(work, text, strlen(text), 10, value);
}

/* "4 <= n <= 64", "n <= 64", "4 <= n", "VR[2, int_oo]" or nothing. */
static void read_range(sg_work *work, sg_complaints *found, const char *name, char *text) {
    sg_stated_range range = {name, sg_int_of(2), SG_INFINITY, true};
    text = sg_trim(text);
    if (sg_after(text, "VR[")) {
        sg_read_range(work, text, &range.min, &range.max);
        range.omits_minimum = false;
        text = NULL;
    }
    for (bool first = true; text; first = false) {
        sg_int bound;
        if (read_number(work, sg_cut(&text, "<="), &bound)) {
            *(first ? &range.min : &range.max) = bound;
            range.omits_minimum &= !first;
        }
    }
    SG_PUSH(work, found->ranges, range);
}

static bool add_guard(sg_work *work, sg_complaints *found, const char *text) {
    SG_PUSH(work, found->guards, (sg_stated_guard){.text = text});
    return true;
}

static bool add_specialisation(sg_work *work, sg_complaints *found, const char *name,
                               const char *text, const char *lead) {
    const char *digits = strstr(text, lead);
    digits = digits ? digits + strlen(lead) : "";
    int length = (int)strspn(digits, "0123456789");
    return length && add_guard(work, found, sg_format(work, "%s == %.*s", name, length, digits));
}

/* Each reader gets what follows its opening words, and says whether it was complete. */
static bool read_failing_guard(sg_work *work, sg_complaints *found, char *rest) {
    char *guard = rest;
    char *range = sg_cut(&guard, " satisfy the generated guard ");
    if (!guard) {
        guard = range;
        range = sg_cut(&guard, " are valid because ");
        if (!guard || !strstr(guard, "constant ("))
            return false;
    }
    const char *name = read_alias(work, found, sg_cut(&range, " in the specified range"));
    if (range)
        read_range(work, found, name, range);
    return add_specialisation(work, found, name, guard, "constant (") ||
           add_guard(work, found, without_full_stop(guard));
}

static bool read_specialised(sg_work *work, sg_complaints *found, char *rest) {
    const char *name = sg_cut(&rest, " as dynamic but ");
    return rest && add_specialisation(work, found, name, rest, "constant (");
}

static bool read_solved(sg_work *work, sg_complaints *found, char *rest) {
    char *subject = sg_cut(&rest, " resulted in ");
    return rest &&
           add_specialisation(work, found, read_alias(work, found, subject), rest, "value of ");
}

static bool read_tie(sg_work *work, sg_complaints *found, char *rest) {
    char *second = sg_cut(&rest, " must always be ");
    if (!rest)
        return false;
    if (sg_after(rest, "equal")) {
        char *first = sg_cut(&second, " and ");
        if (!second)
            return false;
        const char *name = read_alias(work, found, first);
        return add_guard(work, found,
                         sg_format(work, "%s == %s", name, read_alias(work, found, second)));
    }
    sg_cut(&rest, "related to the values of ");
    char *root = rest ? sg_cut(&rest, " by ") : NULL;
    const char *name = rest ? sg_cut(&rest, " = ") : NULL;
    if (!rest)
        return false;
    read_alias(work, found, second);
    read_alias(work, found, root);
    return add_guard(work, found, sg_format(work, "%s == %s", name, without_full_stop(rest)));
}

/* "u1 > 12 (unhinted: u1 > s17).  (Size-like symbols: u1)": the first form has the example's sizes
 * filled in, so the second is the question. */
static bool read_branch(sg_work *work, sg_complaints *found, char *rest) {
    sg_cut(&rest, "(unhinted: ");
    const char *question = rest ? sg_cut(&rest, ").") : NULL;
    if (!rest)
        return false;
    sg_cut(&rest, "(Size-like symbols: ");
    for (char *names = rest ? sg_cut(&rest, ")") : NULL; names;)
        SG_PUSH(work, found->ranges,
                (sg_stated_range){sg_trim(sg_cut(&names, ",")), sg_int_of(0), SG_INFINITY, false});
    return add_guard(work, found, question);
}

static const struct {
    const char *opening;
    bool (*read)(sg_work *, sg_complaints *, char *);
    sg_need need;
} kinds[] = {
    {"Not all values of ", read_failing_guard, SG_NEEDS_TRUE},
    {"You marked ", read_specialised, SG_NEEDS_TRUE},
    {"solving the guards generated for ", read_solved, SG_CONCLUDES},
    {"The values of ", read_tie, SG_NEEDS_TRUE},
    {"Could not guard on data-dependent expression ", read_branch, SG_NEEDS_ONE_BRANCH},
};

static size_t kind_of(const char *line) {
    size_t kind = 0;
    while (kind < SG_COUNT_OF(kinds) && !strstr(line, kinds[kind].opening))
        kind++;
    return kind;
}

static bool is_list_item(const char *line) {
    return sg_after(line + strspn(line, " \t"), "- ") != NULL;
}

static bool ends_complaint(const char *line) {
    static const char *const sequels[] = {"Suggested fixes", "The error above", "For more",
                                          "Set TORCH",       "Traceback",       "shapeguard",
                                          SECOND_HEADING};
    for (size_t i = 0; i < SG_COUNT_OF(sequels); i++)
        if (strstr(line, sequels[i]))
            return true;
    return !line[strspn(line, " \t")] || is_list_item(line) || kind_of(line) < SG_COUNT_OF(kinds);
}

enum {
    MAX_WRAPPED_LINES = 20
};

/* The line at `first`, with those that may continue it. NULL if none may. */
static const char *unwrapped(sg_work *work, const sg_strings *lines, size_t first) {
    sg_text text = {0};
    size_t next = first + 1;
    sg_text_add(work, &text, sg_trim(sg_duplicate(work, lines->items[first])));
    for (; next < lines->count && next <= first + MAX_WRAPPED_LINES &&
           !ends_complaint(lines->items[next]);
         next++)
        sg_text_printf(work, &text, " %s", sg_trim(sg_duplicate(work, lines->items[next])));
    return next > first + 1 ? text.data : NULL;
}

static bool read_as(sg_work *work, sg_complaints *found, size_t kind, const char *line) {
    const char *rest = strstr(line, kinds[kind].opening);
    if (!rest ||
        !kinds[kind].read(work, found, sg_duplicate(work, rest + strlen(kinds[kind].opening))))
        return false;
    found->guards.items[found->guards.count - 1].need = kinds[kind].need;
    return true;
}

static void read_complaint(sg_work *work, sg_complaints *found, size_t kind, const char *line,
                           const char *longer) {
    if (!read_as(work, found, kind, line)) {
        if (!longer || !read_as(work, found, kind, longer))
            SG_PUSH(work, found->unread,
                    sg_format(work, "%s: the sentence is incomplete",
                              strstr(line, kinds[kind].opening)));
        return;
    }
    sg_complaints other = {0};
    if (longer && read_as(work, &other, kind, longer))
        found->guards.items[found->guards.count - 1].wrapped = other.guards.items[0].text;
}

/* Ranges as an ExportedProgram prints them: "{s0: VR[2, int_oo], 2*s0: VR[4, int_oo]}". */
static void read_listed_ranges(sg_work *work, sg_complaints *found, const char *line) {
    static const char separator[] = ": VR[";
    for (const char *at = strstr(line, separator); at; at = strstr(line, separator)) {
        const char *start = at;
        while (start > line && !strchr("{,:", start[-1]))
            start--;
        const char *range = at + strlen(": ");
        line = range + strcspn(range, "]");
        sg_stated_range stated = {
            .name = sg_trim(sg_copy_string(work, &work->arena, start, (size_t)(at - start)))};
        if (!*line || sg_after(stated.name, "z")) /* cut short, or of a float */
            continue;
        sg_read_range(work, sg_copy_string(work, &work->arena, range, (size_t)(line - range) + 1),
                      &stated.min, &stated.max);
        SG_PUSH(work, found->ranges, stated);
    }
}

/* PyTorch starts its second heading on the line of the last complaint. */
static sg_strings lines_of(sg_work *work, char *text) {
    sg_strings lines = {0};
    while (text) {
        char *heading = sg_cut(&text, "\n");
        SG_PUSH(work, lines, sg_cut(&heading, SECOND_HEADING));
        if (heading)
            SG_PUSH(work, lines, SECOND_HEADING);
    }
    return lines;
}

/* A traceback repeats its error, and a log its reasons. */
static void add_finding(sg_work *work, sg_complaints *found, sg_names *said, sg_violation finding) {
    if (!sg_names_get(said, finding.message))
        SG_PUSH(work, found->findings, finding);
    sg_names_set(work, said, finding.message, finding.message);
}

/* An error about the data names the user's line after itself, and any other before. */
static const sg_origin *place_of(sg_work *work, const sg_strings *lines, size_t first,
                                 const sg_origin *earlier) {
    bool looks_ahead = strstr(lines->items[first], "data-dependent expression");
    for (size_t i = first + 1; looks_ahead && i < lines->count && i < first + MAX_WRAPPED_LINES * 3;
         i++) {
        const sg_origin *later = sg_user_place(work, lines->items[i]);
        if (later && (!earlier || strstr(lines->items[i], "Caused by")))
            return later;
    }
    return earlier;
}

sg_complaints sg_find_complaints(sg_work *work, char *text) {
    sg_strings lines = lines_of(work, text);
    sg_complaints found = {0};
    sg_names said = {0};
    const sg_origin *place = NULL;
    bool in_list = false;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        size_t kind = kind_of(line);
        sg_tick(work, 16);
        const char *longer = unwrapped(work, &lines, i);
        const sg_origin *here = sg_user_place(work, line);
        place = here ? here : place;
        sg_violation finding;
        if (sg_read_finding(work, line, longer, &finding)) {
            finding.origin = place_of(work, &lines, i, place);
            add_finding(work, &found, &said, finding);
        } else if (kind < SG_COUNT_OF(kinds)) {
            size_t before = found.guards.count;
            read_complaint(work, &found, kind, line, longer);
            if (found.guards.count > before && kinds[kind].need == SG_NEEDS_ONE_BRANCH)
                found.guards.items[before].place = place_of(work, &lines, i, place);
        } else if (in_list && is_list_item(line))
            SG_PUSH(work, found.unread,
                    sg_format(work, "%s: no known complaint", strstr(line, "- ") + 2));
        else if (ends_complaint(line))
            in_list = strstr(line, "Constraints violated") || strstr(line, SECOND_HEADING);
        read_listed_ranges(work, &found, line);
    }
    return found;
}
