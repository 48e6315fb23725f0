#include "guards/explain/wording.h"

#include "guards/base/strings.h"

#include <string.h>

void sg_unescape(char *text) {
    char *out = text;
    while (*text) {
        if (text[0] == '\033' && text[1] == '[') {
            text += 2 + strspn(text + 2, "0123456789;");
            text += *text != '\0';
        } else if (text[0] == '\\' && text[1] && strchr("n'\"", text[1])) {
            *out++ = (char)(text[1] == 'n' ? '\n' : text[1]);
            text += 2;
        } else if (text[0] == '\xC2' && text[1] == '\xA0') {
            *out++ = ' ';
            text += 2;
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}

static bool closes_too_often(const char *text) {
    int depth = 0;
    for (; *text; text++)
        depth += (*text == '(') - (*text == ')');
    return depth < 0;
}

char *sg_last_part(sg_work *work, const char *text) {
    static const char *const sequels[] = {"\n", "  #", " # ", ". If ", " Please ", ". Using "};
    char *part = sg_duplicate(work, text);
    for (size_t i = 0; i < SG_COUNT_OF(sequels); i++) {
        char *rest = part;
        part = sg_cut(&rest, sequels[i]);
    }
    part = sg_trim(part);
    bool may_cut_bracket = closes_too_often(part);
    for (size_t length = strlen(part);
         length && strchr(may_cut_bracket ? ".\" )" : ".\"", part[length - 1]);) {
        may_cut_bracket &= part[length - 1] != ')';
        part[--length] = '\0';
    }
    return part;
}

bool sg_match_pattern(sg_work *work, const char *pattern, const char *text, const char **parts) {
    char *rest = sg_duplicate(work, pattern);
    const char *opening = sg_cut(&rest, "{}"), *at = strstr(text, opening);
    at = at ? at + strlen(opening) : NULL;
    for (size_t count = 0; at && rest; count++) {
        const char *literal = sg_cut(&rest, "{}"), *end = strstr(at, literal);
        if (!end)
            return false;
        parts[count] = *literal
                           ? sg_trim(sg_copy_string(work, &work->arena, at, (size_t)(end - at)))
                           : sg_last_part(work, at);
        at = end + strlen(literal);
    }
    return at;
}

static const char *filled(sg_work *work, const char *form, const char *const *parts) {
    sg_text text = {0};
    for (const char *at = form; at && *at; at += *at == '{' ? 3 : 1)
        if (*at == '{')
            sg_text_add(work, &text, parts[at[1] - '1']);
        else
            sg_text_add_bytes(work, &text, at, 1);
    return text.data;
}

bool sg_read_wording(sg_work *work, const sg_wording *wording, const char *text,
                     sg_violation *finding) {
    const char *parts[SG_MOST_PARTS] = {0};
    if (!sg_match_pattern(work, wording->pattern, text, parts) || (parts[0] && !*parts[0]) ||
        (parts[0] && wording->only_with && !strstr(parts[0], wording->only_with)))
        return false;
    *finding = (sg_violation){.kind = wording->kind,
                              .message = filled(work, wording->message, parts),
                              .advice = filled(work, wording->advice, parts)};
    return true;
}
