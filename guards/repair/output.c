/* Files that appear whole or not at all. Each is written without a name, so that not even a signal
 * leaves a part of it behind. */
#include "guards/repair/write.h"

#include "guards/formats/onnx/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 1 << 18
};

typedef struct new_file {
    const char *path;
    const char *hidden; /* its name for now, if it has one */
    int descriptor;
} new_file;

typedef struct writing {
    const sg_draft *draft;
    const sg_rope *rope;
    const char *path;
    sg_file_user *judge;
    void *data;
    const bool *is_good;
    SG_VECTOR(new_file) files; /* the model is the first */
    char *buffer, *other;
    size_t filled;
    int64_t since;
} writing;

static const char *folder_of(sg_work *work, const char *path) {
    const char *slash = strrchr(path, '/');
    return sg_format(work, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
}

static void expect(sg_work *work, bool holds, const char *path) {
    if (!holds)
        sg_fail(work, SG_INVALID, "cannot write %s: %s", path, strerror(errno));
}

/* Network file systems have no files without names. */
static void create(sg_work *work, writing *self, const char *path) {
    const char *folder = folder_of(work, path);
    const char *hidden =
        sg_format(work, "%s/.shapeguard-%d-%lld", folder, getpid(), (long long)sg_now());
    SG_PUSH(work, self->files, (new_file){path, NULL, -1});
    new_file *file = &self->files.items[self->files.count - 1];
    file->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (file->descriptor < 0 && errno == EOPNOTSUPP &&
        (file->descriptor = open(hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666)) >= 0)
        file->hidden = hidden;
    expect(work, file->descriptor >= 0, path);
}

static void publish(sg_work *work, new_file *file) {
    expect(work, fsync(file->descriptor) == 0, file->path);
    if (!file->hidden) {
        const char *own = sg_format(work, "/proc/self/fd/%d", file->descriptor);
        if (linkat(AT_FDCWD, own, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0)
            return;
        const char *hidden = sg_format(work, "%s/.shapeguard-%d-%lld", folder_of(work, file->path),
                                       getpid(), (long long)sg_now());
        expect(work, linkat(AT_FDCWD, own, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0, file->path);
        file->hidden = hidden;
    }
    expect(work, rename(file->hidden, file->path) == 0, file->path);
    file->hidden = NULL;
}

/* The clock that backs up a budget of work is not meant for a disk. */
static void excuse_time(sg_work *work, writing *self) {
    int64_t now = sg_now();
    if (work->counts_work)
        work->backstop += now - self->since;
    self->since = now;
    sg_check_budget(work);
}

static void flush(sg_work *work, writing *self) {
    const new_file *file = &self->files.items[self->files.count - 1];
    for (size_t done = 0; done < self->filled;) {
        ssize_t count = write(file->descriptor, self->buffer + done, self->filled - done);
        expect(work, count > 0 || errno == EINTR, file->path);
        done += count > 0 ? (size_t)count : 0;
    }
    self->filled = 0;
    excuse_time(work, self);
}

/* From `bytes`, or else from the file. */
static void put(sg_work *work, writing *self, const char *bytes, const sg_file *file,
                uint64_t offset, uint64_t length) {
    for (uint64_t done = 0; done < length;) {
        size_t count =
            length - done < CHUNK - self->filled ? (size_t)(length - done) : CHUNK - self->filled;
        if (bytes)
            memcpy(self->buffer + self->filled, bytes + done, count);
        else
            sg_file_read(work, file, offset + done, self->buffer + self->filled, count);
        done += count;
        if ((self->filled += count) == CHUNK)
            flush(work, self);
    }
}

static void put_rope(sg_work *work, writing *self, const sg_rope *rope, const sg_file *old) {
    for (size_t i = 0; i < rope->pieces.count; i++) {
        const sg_piece_of_file *piece = &rope->pieces.items[i];
        if (piece->inner)
            put_rope(work, self, piece->inner, old);
        else
            put(work, self, piece->bytes, old, piece->span.offset, piece->span.length);
    }
}

typedef SG_VECTOR(const sg_onnx_tensor *) tensors;

static void note_tensor(sg_work *work, const sg_onnx_tensor *tensor, sg_names *seen,
                        tensors *found) {
    const char *location =
        tensor && tensor->is_external ? sg_entry_value(&tensor->external, "location") : NULL;
    if (location && !sg_names_get(seen, location)) {
        sg_names_set(work, seen, location, tensor);
        SG_PUSH(work, *found, tensor);
    }
}

static void note_graph(sg_work *work, const sg_onnx_graph *graph, const sg_onnx_nodes *nodes,
                       sg_names *seen, tensors *found) {
    for (size_t i = 0; graph && i < graph->initializers.count; i++)
        note_tensor(work, graph->initializers.items[i], seen, found);
    for (size_t i = 0; graph && i < graph->sparse_initializers.count; i++)
        note_tensor(work, graph->sparse_initializers.items[i]->values, seen, found);
    for (size_t i = 0; nodes && i < nodes->count; i++) {
        for (size_t j = 0; j < nodes->items[i]->attributes.count; j++) {
            const sg_onnx_attribute *attribute = nodes->items[i]->attributes.items[j];
            note_tensor(work, attribute->tensor, seen, found);
            if (attribute->graph)
                note_graph(work, attribute->graph, &attribute->graph->nodes, seen, found);
        }
    }
}

/* One tensor for each file of external data. */
static tensors external_tensors(const sg_draft *draft) {
    sg_names seen = {0};
    tensors found = {0};
    note_graph(draft->work, draft->old->graph, &draft->old->graph->nodes, &seen, &found);
    for (size_t i = 0; i < draft->old->functions.count; i++)
        note_graph(draft->work, NULL, &draft->old->functions.items[i]->nodes, &seen, &found);
    return found;
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void sg_refuse_own_files(const sg_draft *draft, const char *path) {
    sg_work *work = draft->work;
    const sg_file *old = sg_wire_file(draft->old->whole.wire);
    tensors external = external_tensors(draft);
    bool escapes, is_own = is_same_file(path, old->path);
    struct stat status;
    for (size_t i = 0; i < external.count; i++) {
        const char *slash = strrchr(path, '/');
        is_own |= is_same_file(path, sg_external_path(work, external.items[i], &escapes)) ||
                  strcmp(slash ? slash + 1 : path,
                         sg_entry_value(&external.items[i]->external, "location")) == 0;
    }
    if (is_own)
        sg_fail(work, SG_INVALID, "the output would overwrite the model or its external data");
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        sg_fail(work, SG_INVALID, "the output must be a regular file");
}

typedef struct copying {
    writing *writing;
    const char *target;
    const sg_file *source;
} copying;

static void compare(sg_work *work, const sg_file *existing, void *data) {
    const copying *job = data;
    char *ours = job->writing->buffer, *theirs = job->writing->other;
    bool is_equal = existing->length == job->source->length;
    for (uint64_t at = 0; is_equal && at < existing->length; at += CHUNK) {
        size_t count = existing->length - at < CHUNK ? (size_t)(existing->length - at) : CHUNK;
        sg_file_read(work, job->source, at, ours, count);
        sg_file_read(work, existing, at, theirs, count);
        is_equal = memcmp(ours, theirs, count) == 0;
        excuse_time(work, job->writing);
    }
    if (!is_equal)
        sg_fail(work, SG_INVALID, "its external data belong in %s, but another file has that name",
                job->target);
}

static void copy(sg_work *work, const sg_file *source, void *data) {
    copying *job = data;
    job->source = source;
    if (access(job->target, F_OK) == 0) {
        sg_with_file(work, job->target, SG_REGULAR_FILES, compare, job);
        return;
    }
    char *folder = sg_duplicate(work, job->target);
    for (char *slash = folder + strlen(folder_of(work, job->writing->path));
         (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        expect(work, mkdir(folder, 0777) == 0 || errno == EEXIST, folder);
    }
    create(work, job->writing, job->target);
    put(work, job->writing, NULL, source, 0, source->length);
    flush(work, job->writing);
}

/* A location counts from the model's folder, so another folder needs a copy. */
static void bring_external_data(sg_work *work, writing *self) {
    tensors external = external_tensors(self->draft);
    for (size_t i = 0; i < external.count; i++) {
        bool escapes;
        const char *source = sg_external_path(work, external.items[i], &escapes);
        const char *location = sg_entry_value(&external.items[i]->external, "location");
        copying job = {self, sg_format(work, "%s/%s", folder_of(work, self->path), location), NULL};
        if (!source || is_same_file(source, job.target))
            continue;
        if (strstr(sg_format(work, "/%s/", location), "/../"))
            sg_fail(work, SG_INVALID,
                    "its external data `%s` would lie outside of the output's folder", location);
        sg_with_file(work, source, SG_REGULAR_FILES, copy, &job);
    }
}

/* The new model is read as if it lay where the old one does, beside the external data. */
static void write_all(sg_work *work, void *data) {
    writing *self = data;
    const sg_file *old = sg_wire_file(self->draft->old->whole.wire);
    const char *scratch = getenv("TMPDIR");
    self->since = sg_now();
    create(work, self,
           self->path ? self->path
                      : sg_format(work, "%s/model.onnx", scratch ? scratch : P_tmpdir));
    put_rope(work, self, self->rope, old);
    flush(work, self);
    self->judge(work,
                &(sg_file){.path = old->path,
                           .descriptor = self->files.items[0].descriptor,
                           .length = self->rope->length},
                self->data);
    if (!*self->is_good || !self->path)
        return;
    bring_external_data(work, self);
    for (size_t i = self->files.count; i--;)
        publish(work, &self->files.items[i]);
}

void sg_write_if_good(const sg_draft *draft, const sg_rope *rope, const char *path,
                      sg_file_user *judge, void *data, const bool *is_good) {
    sg_work *work = draft->work;
    writing self = {draft,
                    rope,
                    path,
                    judge,
                    data,
                    is_good,
                    .buffer = sg_alloc(work, CHUNK),
                    .other = sg_alloc(work, CHUNK)};
    sg_status status = sg_try(work, write_all, &self);
    for (size_t i = 0; i < self.files.count; i++) {
        if (self.files.items[i].hidden)
            unlink(self.files.items[i].hidden);
        if (self.files.items[i].descriptor >= 0)
            close(self.files.items[i].descriptor);
    }
    if (status != SG_OK)
        sg_fail_again(work);
}
