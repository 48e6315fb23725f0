#include "guards/repair/job.h"

#include "guards/formats/onnx/fields.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_MESSAGE = 1024
};

const char *sg_shell_word(sg_work *work, const char *text) {
    if (*text &&
        !text[strspn(text,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:")])
        return text;
    sg_text word = {0};
    for (const char *at = text; *at; at++)
        sg_text_add_bytes(work, &word, *at == '\'' ? "'\\''" : at, *at == '\'' ? 4 : 1);
    return sg_format(work, "'%s'", sg_text_string(&word));
}

sg_origin sg_place_of(const sg_job *job, const sg_onnx_node *node) {
    sg_source_line line =
        node->whole.wire ? job->draft->old->locate(&(sg_node){.work = job->work, .source = node})
                         : (sg_source_line){0};
    return (sg_origin){node->name, node->op, line.file, .line = line.line};
}

static const char *formatted(sg_work *work, const char *format, va_list arguments) {
    char text[LONGEST_MESSAGE];
    (void)vsnprintf(text, sizeof text, format, arguments);
    return sg_duplicate(work, text);
}

sg_obstacle *sg_obstruct(sg_job *job, sg_origin origin, sg_obstacle_kind kind, const char *format,
                         ...) {
    const char *key = sg_format(job->work, "%s %s", origin.op, origin.node);
    if (sg_names_get(&job->obstructed, key))
        return NULL;
    sg_names_set(job->work, &job->obstructed, key, key);
    va_list arguments;
    va_start(arguments, format);
    const char *message = formatted(job->work, format, arguments);
    va_end(arguments);
    SG_PUSH(job->work, job->result.obstacles,
            (sg_obstacle){kind, origin, .message = sg_format(job->work, "%s %s", key, message)});
    return &job->result.obstacles.items[job->result.obstacles.count - 1];
}

void sg_suggest(sg_job *job, sg_obstacle *obstacle, const char *format, ...) {
    if (!obstacle)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *remedy = formatted(job->work, format, arguments);
    va_end(arguments);
    SG_PUSH(job->work, obstacle->remedies, remedy);
}

bool sg_amend_change(sg_job *job, const sg_onnx_node *node, const char *after) {
    const size_t *index = sg_names_get(&job->new_operands, node->outputs.items[0]);
    if (index)
        job->result.changes.items[*index].after = after;
    return index;
}

void sg_note_change(sg_job *job, sg_change_kind kind, const sg_onnx_node *node, const char *before,
                    const char *after) {
    if (kind == SG_NEW_OPERAND && sg_is_among(node, " Reshape Expand Resize ")) {
        if (sg_amend_change(job, node, after))
            return;
        sg_names_set(
            job->work, &job->new_operands, node->outputs.items[0],
            sg_copy_in(job->work, &job->work->arena, &job->result.changes.count, sizeof(size_t)));
    }
    SG_PUSH(job->work, job->result.changes,
            (sg_change){kind, {node->name, .op = node->op}, before, after});
}

bool sg_name_matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

bool sg_is_kept(const sg_job *job, const char *name) {
    for (size_t i = 0; i < job->options->keep.count; i++)
        if (sg_name_matches(job->options->keep.items[i], name))
            return true;
    return false;
}

const char *sg_setting_for(const char *flag, const char *name, size_t *operand) {
    const char *rest = sg_after(flag, name);
    if (rest && rest[0] == ':' && sg_is_digit(rest[1]) && rest[2] == '=') {
        *operand = (size_t)(rest[1] - '0');
        rest += 2;
    }
    return rest && *rest == '=' ? rest + 1 : NULL;
}

bool sg_is_from_pytorch(const sg_job *job) {
    sg_byte_span rest = job->draft->old->whole;
    for (sg_raw_field field; sg_next_field(&rest, &field);)
        if (field.number == 2 && field.has_length) /* producer_name */
            return strcmp(sg_span_bytes(field.value), "pytorch") == 0;
    return false;
}
