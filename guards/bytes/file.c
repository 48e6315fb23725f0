#include "guards/bytes/file.h"

#include "guards/base/blame.h"
#include "solver/base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *sg_file_label(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

const char *sg_path_without_part(sg_work *work, const char *path) {
    const char *mark = strrchr(path, '#');
    if (!mark || access(path, F_OK) == 0)
        return path;
    const char *file = sg_copy_string(work, &work->arena, path, (size_t)(mark - path));
    return access(file, F_OK) == 0 ? file : path;
}

_Noreturn static void refuse_size(sg_work *work) {
    sg_fail(work, SG_LIMIT, "is over %d MiB, which only a model on disk may be",
            SG_MAX_TEXT_BYTES >> 20);
}

static sg_bytes read_stream(sg_work *work, int descriptor) {
    sg_text text = {0};
    char block[16384];
    for (ssize_t count; (count = read(descriptor, block, sizeof block));) {
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            sg_fail(work, SG_INVALID, "cannot be read: %s", strerror(errno));
        if (text.length + (size_t)count >= SG_MAX_TEXT_BYTES)
            refuse_size(work);
        sg_text_add_bytes(work, &text, block, (size_t)count);
    }
    return (sg_bytes){sg_text_string(&text), text.length};
}

typedef struct opened {
    sg_file file;
    sg_file_kinds kinds;
    sg_file_user *use;
    void *data;
} opened;

static void require_kind(sg_work *work, const struct stat *status, sg_file_kinds kinds) {
    if (S_ISDIR(status->st_mode))
        sg_fail(work, SG_INVALID, "cannot be read: %s", strerror(EISDIR));
    if (kinds != SG_ANY_FILES && !S_ISREG(status->st_mode))
        sg_fail(work, SG_INVALID, "is not a regular file; send its `bytes`");
}

static void use_opened(sg_work *work, void *data) {
    const opened *job = data;
    sg_file file = job->file;
    struct stat status;
    if (fstat(file.descriptor, &status) != 0)
        sg_fail(work, SG_INVALID, "cannot be read: %s", strerror(errno));
    require_kind(work, &status, job->kinds);
    file.length = (uint64_t)status.st_size;
    if (job->kinds == SG_ANY_FILES && (!file.path || !S_ISREG(status.st_mode) || !file.length))
        file = sg_file_of(read_stream(work, file.descriptor));
    job->use(work, &file, job->data);
}

void sg_with_file(sg_work *work, const char *path, sg_file_kinds kinds, sg_file_user *use,
                  void *data) {
    opened job = {{.descriptor = STDIN_FILENO}, kinds, use, data};
    if (kinds != SG_ANY_FILES || strcmp(path, "-") != 0) {
        job.file.path = sg_path_without_part(work, path);
        job.file.part = job.file.path == path ? NULL : path + strlen(job.file.path) + 1;
        struct stat status; /* even opening a device may act on it */
        if (stat(job.file.path, &status) == 0)
            require_kind(work, &status, kinds);
        int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (kinds == SG_ANY_FILES ? 0 : O_NONBLOCK);
        job.file.descriptor = open(job.file.path, flags);
        if (job.file.descriptor < 0)
            sg_fail(work, SG_INVALID, "cannot be opened: %s", strerror(errno));
    }
    sg_status status = sg_try(work, use_opened, &job);
    if (job.file.path)
        close(job.file.descriptor);
    if (status != SG_OK)
        sg_fail_again(work);
}

void sg_file_read(sg_work *work, const sg_file *file, uint64_t offset, void *into, size_t length) {
    if (offset > file->length || length > file->length - offset)
        sg_fail(work, SG_INVALID, "is truncated: it ends at byte %ju", (uintmax_t)file->length);
    if (file->descriptor < 0 && length)
        memcpy(into, file->data + offset, length);
    for (size_t done = 0; file->descriptor >= 0 && done < length;) {
        ssize_t count =
            pread(file->descriptor, (char *)into + done, length - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR))
            sg_fail(work, SG_INVALID, "cannot be read: %s",
                    count ? strerror(errno) : "it shrank meanwhile");
        done += count < 0 ? 0 : (size_t)count;
    }
}

sg_bytes sg_file_bytes(sg_work *work, const sg_file *file) {
    if (file->descriptor < 0)
        return (sg_bytes){file->data, file->length};
    if (file->length >= SG_MAX_TEXT_BYTES)
        refuse_size(work);
    char *data = sg_alloc(work, file->length + 1);
    sg_file_read(work, file, 0, data, file->length);
    return (sg_bytes){data, file->length};
}

typedef struct text_reading {
    const char *path;
    char *text;
} text_reading;

static void decode_file(sg_work *work, const sg_file *file, void *data) {
    ((text_reading *)data)->text = sg_decode_text(work, sg_file_bytes(work, file));
}

static void open_text(sg_work *work, void *data) {
    sg_with_file(work, ((text_reading *)data)->path, SG_ANY_FILES, decode_file, data);
}

char *sg_read_text(sg_work *work, const char *path) {
    text_reading job = {path, NULL};
    sg_in_place(work, sg_file_label(path), open_text, &job);
    return job.text;
}
