/* The report for people. */
#include "clients/cli/report/report.h"

#include "clients/cli/terminal.h"
#include "guards/base/words.h"
#include "guards/bytes/file.h"
#include "guards/bytes/json/values.h"

#include <string.h>

enum {
    RELATED_SHOWN = 3,
    NODES_SHOWN = 8,
    ADVICE_WIDTH = 88
};

typedef struct page {
    sg_work *work;
    sg_text text;
    FILE *stream; /* whose colours to use; or NULL */
} page;

static const char *member(sg_work *work, const cJSON *json, const char *name) {
    const char *text = sg_json_member_text(json, name);
    return sg_printable(work, text ? text : "");
}

static const char *styled(const page *p, sg_style style, const char *text) {
    if (!p->stream)
        return text;
    return sg_format(p->work, "%s%s%s", sg_style_code(p->stream, style), text,
                     sg_style_code(p->stream, SG_PLAIN));
}

static void add_wrapped(sg_work *work, sg_text *text, const char *indent, const char *words) {
    while (*words) {
        size_t length = strlen(words);
        const char *space = length > ADVICE_WIDTH ? memrchr(words, ' ', ADVICE_WIDTH) : NULL;
        length = space ? (size_t)(space - words) : length;
        sg_text_printf(work, text, "%s%.*s\n", indent, (int)length, words);
        words += length + (space != NULL);
    }
}

static const char *details(sg_work *work, const cJSON *violation, const char *indent,
                           bool shows_holds) {
    sg_text text = {0};
    const cJSON *origin = sg_json_member(violation, "origin");
    if (sg_json_member(origin, "file"))
        sg_text_printf(work, &text, "%sat %s%s%s\n", indent, member(work, origin, "file"),
                       sg_json_member(origin, "line") ? ":" : "", member(work, origin, "line"));
    const char *op = sg_json_member_text(origin, "op");
    bool names_node = op && sg_after(member(work, violation, "message"), op);
    const cJSON *related = names_node ? NULL : sg_json_member(violation, "related");
    size_t count = sg_json_count(related), shown = 0;
    SG_EACH (other, related) {
        if (shown == RELATED_SHOWN && count > shown + 1) {
            sg_text_printf(work, &text, "%ssame cause: %zu more guards\n", indent, count - shown);
            break;
        }
        shown++;
        sg_text_printf(work, &text, "%ssame cause: %s\n", indent,
                       sg_json_member(other, "readable")
                           ? member(work, other, "readable")
                           : sg_abridged(work, member(work, other, "condition")));
    }
    if (shows_holds && sg_json_member(violation, "holds"))
        sg_text_printf(work, &text, "%sholds where %s\n", indent, member(work, violation, "holds"));
    add_wrapped(work, &text, indent, member(work, violation, "advice"));
    return sg_text_string(&text);
}

const char *sg_violation_details(sg_work *work, const cJSON *violation, const char *indent) {
    return details(work, violation, indent, true);
}

static void add_fix(page *p, const cJSON *result, const char *indent) {
    const cJSON *widest = sg_json_member(result, "fix");
    const cJSON *fix = widest ? widest : sg_json_member(result, "partial_fix");
    if (!fix)
        return;
    sg_text_printf(p->work, &p->text, "%s%s %s%s%s\n", indent, styled(p, SG_GREEN, "fix:"),
                   sg_json_member(result, "framework") ? "" : "declare ",
                   member(p->work, fix, "summary"), widest ? "" : " (a wider fix may exist)");
    const cJSON *lines = sg_json_member(fix, "dims");
    SG_EACH (line, lines)
        sg_text_printf(p->work, &p->text, "%s    %s\n", indent,
                       sg_printable(p->work, sg_read_string(p->work, line, "a line")));
}

const char *sg_fix_details(sg_work *work, const cJSON *result, const char *indent) {
    page p = {.work = work};
    add_fix(&p, result, indent);
    return sg_text_string(&p.text);
}

static void add_heading(page *p, const sg_checked *checked) {
    static const sg_style styles[] = {SG_GREEN, SG_RED, SG_RED, SG_YELLOW};
    sg_work *work = p->work;
    const cJSON *result = checked->result;
    const char *guards = member(work, result, "guards");
    sg_text_printf(work, &p->text, "%s: %s",
                   styled(p, SG_BOLD, sg_printable(work, sg_file_label(checked->path))),
                   styled(p, styles[sg_checked_status(checked)], member(work, result, "status")));
    bool has_none = strcmp(guards, "0") == 0, is_onnx = sg_json_member(result, "framework");
    bool is_bare = (has_none || is_onnx) && sg_checked_status(checked) == SG_EXIT_VIOLATED;
    if (is_onnx && sg_checked_status(checked) == SG_EXIT_OK)
        sg_text_add(work, &p->text,
                    strcmp(member(work, result, "runtime"), "spec") == 0
                        ? " (meets the specification at every size in its range)"
                        : " (runs at every size in its range)");
    else if (has_none && !is_bare && !is_onnx)
        sg_text_add(work, &p->text, " (no guards)");
    else if (!is_bare && !is_onnx)
        sg_text_printf(work, &p->text, " (%s of %s guard%s proved)", member(work, result, "proved"),
                       guards, strcmp(guards, "1") == 0 ? "" : "s");
    size_t unchecked = sg_json_count(sg_json_member(result, "unchecked"));
    if (unchecked)
        sg_text_printf(work, &p->text, ", with %zu thing%s not examined", unchecked,
                       unchecked == 1 ? "" : "s");
    sg_text_add(work, &p->text, "\n");
}

static bool is_unchecked(const cJSON *result, const char *note) {
    const cJSON *unchecked = sg_json_member(result, "unchecked");
    SG_EACH (item, unchecked)
        if (strcmp(sg_json_member_text(item, "message"), note) == 0)
            return true;
    return false;
}

static void add_remarks(page *p, const cJSON *result) {
    sg_work *work = p->work;
    const cJSON *unchecked = sg_json_member(result, "unchecked"),
                *notes = sg_json_member(result, "notes");
    SG_EACH (item, unchecked)
        sg_text_printf(work, &p->text, "  %s %s (%s %s)\n", styled(p, SG_YELLOW, "not examined:"),
                       member(work, item, "message"),
                       cJSON_IsTrue(sg_json_member(item, "allowed")) ? "allowed:"
                                                                     : "to waive it: --allow",
                       member(work, item, "kind"));
    SG_EACH (note, notes)
        if (!is_unchecked(result, sg_read_string(work, note, "a note")))
            sg_text_printf(work, &p->text, "  %s %s\n", styled(p, SG_DIM, "note:"),
                           sg_printable(work, note->valuestring));
}

static const char *write_page(page *p, const sg_checked *checked) {
    sg_work *work = p->work;
    if (!checked->result)
        return sg_format(work, "%s\n", sg_printable(work, checked->error));
    add_heading(p, checked);
    const cJSON *violations = sg_json_member(checked->result, "violations");
    bool names_node = sg_json_member(checked->result, "framework");
    const cJSON *omitted = sg_json_member(checked->result, "omitted");
    size_t shown = 0, hidden = omitted ? sg_read_size(work, omitted, "`omitted`", SIZE_MAX / 2) : 0;
    SG_EACH (violation, violations) {
        const char *label = sg_format(work, "%s: ", member(work, violation, "kind"));
        if (names_node && shown++ >= NODES_SHOWN)
            hidden++;
        else
            sg_text_printf(work, &p->text, "  %s%s\n%s", names_node ? "" : styled(p, SG_RED, label),
                           member(work, violation, "message"),
                           details(work, violation, "      ", !names_node));
    }
    if (hidden)
        sg_text_printf(work, &p->text, "  and %zu more\n", hidden);
    const cJSON *unproved = sg_json_member(checked->result, "unproved");
    SG_EACH (question, unproved) {
        if (strcmp(member(work, question, "reason"), "unchecked") == 0)
            continue;
        bool unread = strcmp(member(work, question, "reason"), "unread") == 0 &&
                      !sg_json_member(checked->result, "framework");
        sg_text_printf(work, &p->text, "  %s %s\n",
                       styled(p, SG_YELLOW, unread ? "unread:" : "unproved:"),
                       member(work, question, "message"));
    }
    add_fix(p, checked->result, "  ");
    add_remarks(p, checked->result);
    return p->text.data;
}

void sg_report_text(sg_work *work, FILE *stream, const sg_checked *checked) {
    (void)fputs(write_page(&(page){.work = work, .stream = stream}, checked), stream);
}

const char *sg_plain_report(sg_work *work, const sg_checked *checked) {
    return write_page(&(page){.work = work}, checked);
}

const char *sg_summary_line(sg_work *work, const sg_checked_files *files) {
    static const char *const words[] = {"ok", "violated", "could not be checked", "unproved"};
    size_t counts[SG_COUNT_OF(words)] = {0};
    for (size_t i = 0; i < files->count; i++)
        counts[sg_checked_status(&files->items[i])]++;
    sg_text text = {0};
    for (size_t i = 0; i < SG_COUNT_OF(words); i++)
        if (counts[i])
            sg_text_printf(work, &text, "%s %zu %s", text.length ? "," : "", counts[i], words[i]);
    return sg_format(work, "%zu files:%s\n", files->count, sg_text_string(&text));
}
