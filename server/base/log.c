#include "server/base/log.h"

#include "guards/bytes/json/json.h"
#include "server/base/buffer.h"
#include "solver/z3/threads.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_UNWRITTEN_BYTES = 4 << 20,
    LAST_LINES_MS = 500
};

const char *const sg_log_level_names[] = {"off", "error", "warning", "info", "debug", NULL};

struct sg_log {
    sg_log_level level;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t writer;
    bool has_writer, ending, ended;
    sg_buffer unwritten;
    uint64_t lost;
};

/* Returns how many lines could not be written whole. */
static uint64_t write_each(const sg_buffer *lines) {
    uint64_t lost = 0;
    for (const char *line = lines->data, *end = line + lines->length, *next; line < end;
         line = next) {
        next = (const char *)memchr(line, '\n', (size_t)(end - line)) + 1;
        lost += !sg_write_all(STDERR_FILENO, line, (size_t)(next - line));
    }
    return lost;
}

static void *write_lines(void *data) {
    sg_log *log = data;
    pthread_mutex_lock(&log->mutex);
    while (log->unwritten.length || !log->ending) {
        if (!log->unwritten.length) {
            pthread_cond_wait(&log->changed, &log->mutex);
            continue;
        }
        sg_buffer lines = log->unwritten;
        log->unwritten = (sg_buffer){0};
        pthread_mutex_unlock(&log->mutex);
        uint64_t lost = write_each(&lines);
        sg_buffer_free(&lines);
        pthread_mutex_lock(&log->mutex);
        log->lost += lost;
    }
    log->ended = true;
    pthread_cond_broadcast(&log->changed);
    pthread_mutex_unlock(&log->mutex);
    return NULL;
}

sg_log *sg_log_new(sg_log_level level) {
    sg_log *log = calloc(1, sizeof *log);
    if (!log)
        return NULL;
    log->level = level;
    pthread_mutex_init(&log->mutex, NULL);
    sg_condition_init(&log->changed);
    return log;
}

void sg_log_free(sg_log *log) {
    if (!log)
        return;
    int64_t limit = sg_now() + (int64_t)LAST_LINES_MS * SG_NANOSECONDS_PER_MS;
    pthread_mutex_lock(&log->mutex);
    log->ending = true;
    pthread_cond_broadcast(&log->changed);
    while (log->has_writer && !log->ended && sg_now() < limit)
        sg_wait_until(&log->changed, &log->mutex, limit);
    bool stuck = log->has_writer && !log->ended;
    pthread_mutex_unlock(&log->mutex);
    if (stuck) { /* in `write`, so the log has to stay */
        pthread_detach(log->writer);
        return;
    }
    if (log->has_writer)
        pthread_join(log->writer, NULL);
    sg_buffer_free(&log->unwritten);
    pthread_cond_destroy(&log->changed);
    pthread_mutex_destroy(&log->mutex);
    free(log);
}

typedef struct {
    sg_log_level level;
    const char *event;
    const sg_log_field *fields;
    sg_text text;
} entry;

static const char *timestamp(sg_work *work) {
    struct timespec now;
    struct tm utc;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    (void)strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    return sg_format(work, "%s.%03ldZ", seconds, now.tv_nsec / SG_NANOSECONDS_PER_MS);
}

static void format_line(sg_work *work, void *data) {
    entry *line = data;
    cJSON *json = sg_json_object(work);
    sg_json_put(json, "time", sg_json_string(work, timestamp(work)));
    sg_json_put(json, "level", sg_json_string(work, sg_log_level_names[line->level]));
    sg_json_put(json, "event", sg_json_string(work, line->event));
    for (const sg_log_field *field = line->fields; field->name; field++)
        sg_json_put(json, field->name,
                    field->text   ? sg_json_string(work, field->text)
                    : field->json ? sg_json_copy(work, field->json)
                                  : sg_json_int(work, sg_int_of(field->number)));
    sg_json_write(work, &line->text, json);
    sg_text_add(work, &line->text, "\n");
}

void sg_log_write(sg_log *log, sg_log_level level, const char *event, const sg_log_field *fields) {
    if (level > log->level)
        return;
    sg_work work = {0};
    sg_work_begin(&work, INT64_MAX);
    entry line = {level, event, fields, {0}};
    bool formatted = sg_try(&work, format_line, &line) == SG_OK;
    pthread_mutex_lock(&log->mutex);
    if (!log->has_writer)
        log->has_writer = sg_thread_start(&log->writer, 0, write_lines, log) == 0;
    if (formatted && log->unwritten.length < MOST_UNWRITTEN_BYTES &&
        sg_buffer_reserve(&log->unwritten, line.text.length))
        sg_buffer_add(&log->unwritten, line.text.data, line.text.length);
    else
        log->lost++;
    log->unwritten.failed = false;
    pthread_cond_broadcast(&log->changed);
    pthread_mutex_unlock(&log->mutex);
    sg_work_free(&work);
}

uint64_t sg_log_lines_lost(sg_log *log) {
    pthread_mutex_lock(&log->mutex);
    uint64_t lost = log->lost;
    pthread_mutex_unlock(&log->mutex);
    return lost;
}
