/* The zip file around a program. */
#include "guards/formats/pt2/pt2.h"

#include "guards/formats/pt2/variants.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

enum {
    MAX_MEMBER_BYTES = 512 << 20,
    MAX_DATA_BYTES = 32 << 20
};

struct sg_archive {
    zip_t *zip;
    const char *wanted; /* the program's name, or NULL */
    const sg_read_options *options;
    sg_model model;
    const char *entry, *name; /* of the program that is being read */
};

/* The NAME of an entry `models/NAME.json` at the top or in one folder, or NULL. */
static const char *program_name(sg_work *work, const char *entry) {
    const char *slash = strchr(entry, '/');
    const char *file = slash ? sg_after(slash, "/models/") : NULL;
    file = file ? file : sg_after(entry, "models/");
    const char *dot = file ? strrchr(file, '.') : NULL;
    if (!dot || strcmp(dot, ".json") != 0 || strchr(file, '/'))
        return NULL;
    return sg_copy_string(work, &work->arena, file, (size_t)(dot - file));
}

/* What a zip file with this entry is, if that is telling. */
static const char *other_format(const char *entry) {
    static const char *const signs[][2] = {
        {"data/aotinductor/", "is an AOTInductor package, which has no exported program"},
        {"serialized_exported_program.json", "is in the format of PyTorch 2.7 and earlier"},
        {"/data.pkl", "was written by torch.save or torch.jit.save"},
    };
    for (size_t i = 0; i < SG_COUNT_OF(signs); i++)
        if (strstr(entry, signs[i][0]))
            return signs[i][1];
    return NULL;
}

static zip_uint64_t find_program(sg_work *work, const sg_archive *self) {
    const char *format = NULL;
    sg_text names = {0};
    zip_uint64_t found = 0;
    size_t matches = 0;
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(self->zip, 0);
    for (zip_uint64_t i = 0; i < count; i++) {
        const char *entry = zip_get_name(self->zip, i, 0);
        const char *name = entry ? program_name(work, entry) : NULL;
        if (entry && !format)
            format = other_format(entry);
        if (!name)
            continue;
        sg_text_printf(work, &names, "%s%s", names.length ? ", " : "", name);
        if (!self->wanted || strcmp(name, self->wanted) == 0) {
            found = i;
            matches++;
        }
    }
    if (!names.data)
        sg_fail(work, SG_INVALID, "%s; save the program with torch.export.save of 2.10 or later",
                format ? format : "is a zip file without models/model.json");
    if (matches != 1)
        sg_fail(work, SG_INVALID, "name one of the archive's programs, as in FILE.pt2#NAME: %s",
                names.data);
    return found;
}

static sg_bytes extract(sg_work *work, zip_t *zip, zip_uint64_t index) {
    zip_stat_t entry;
    if (zip_stat_index(zip, index, 0, &entry) != 0)
        sg_fail(work, SG_INVALID, "its index is damaged: %s", zip_strerror(zip));
    if (entry.size > MAX_MEMBER_BYTES)
        sg_fail(work, SG_LIMIT, "%s is over %d MiB", entry.name, MAX_MEMBER_BYTES >> 20);
    char *data = sg_alloc(work, entry.size + 1);
    zip_file_t *file = zip_fopen_index(zip, index, 0);
    if (!file)
        sg_fail(work, SG_INVALID, "%s cannot be opened: %s", entry.name, zip_strerror(zip));
    /* Reading on makes libzip compare the checksum. PyTorch can be told to leave that 0. */
    bool whole = zip_fread(file, data, entry.size) == (zip_int64_t)entry.size &&
                 (!entry.crc || zip_fread(file, data + entry.size, 1) == 0);
    zip_fclose(file);
    if (!whole)
        sg_fail(work, SG_INVALID, "%s is damaged: its length or checksum is wrong", entry.name);
    return (sg_bytes){data, entry.size};
}

const char *sg_archive_program(const sg_archive *archive) {
    return archive->name;
}

sg_bytes sg_archive_member(sg_work *work, const sg_archive *archive, const char *path) {
    int folder = (int)(strlen(archive->entry) - strlen(archive->name) - strlen("models/.json"));
    zip_stat_t entry;
    if (zip_stat(archive->zip, sg_format(work, "%.*s%s", folder, archive->entry, path), 0,
                 &entry) != 0 ||
        entry.size > MAX_DATA_BYTES)
        return (sg_bytes){0};
    return extract(work, archive->zip, entry.index);
}

static sg_model read_named(sg_work *work, const char *name, const sg_read_options *options,
                           void *data) {
    sg_archive *self = data;
    self->wanted = name;
    zip_uint64_t index = find_program(work, self);
    self->entry = zip_get_name(self->zip, index, 0);
    self->name = program_name(work, self->entry);
    sg_bytes text = extract(work, self->zip, index);
    return sg_read_program(work, sg_json_parse(work, text.data, text.length), self, options);
}

static zip_int64_t find_manifest(zip_t *zip) {
    zip_int64_t count = zip_get_num_entries(zip, 0);
    for (zip_int64_t i = 0; i < count; i++) {
        const char *entry = zip_get_name(zip, (zip_uint64_t)i, 0);
        const char *slash = entry ? strchr(entry, '/') : NULL;
        if (slash &&
            (strcmp(entry, SG_MANIFEST_MEMBER) == 0 || strcmp(slash + 1, SG_MANIFEST_MEMBER) == 0))
            return i;
    }
    return -1;
}

static void read_opened(sg_work *work, void *data) {
    sg_archive *self = data;
    zip_int64_t manifest = self->wanted ? -1 : find_manifest(self->zip);
    self->model = manifest < 0
                      ? read_named(work, self->wanted, self->options, self)
                      : sg_read_manifest(work, extract(work, self->zip, (zip_uint64_t)manifest),
                                         self->options, read_named, self);
}

static zip_source_t *source_of(const sg_file *file, zip_error_t *error) {
    if (file->descriptor < 0)
        return zip_source_buffer_create(file->data, file->length, 0, error);
    int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "rb");
    zip_source_t *source =
        stream ? zip_source_filep_create(stream, 0, (zip_int64_t)file->length, error) : NULL;
    if (!stream)
        zip_error_set(error, ZIP_ER_OPEN, 0);
    if (!source && copy >= 0)
        (void)(stream ? fclose(stream) : close(copy));
    return source;
}

sg_model sg_read_archive(sg_work *work, const sg_file *file, const sg_read_options *options) {
    sg_archive self = {.wanted = file->part, .options = options};
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = source_of(file, &error);
    self.zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    char cause[128];
    snprintf(cause, sizeof cause, "%s",
             zip_error_code_zip(&error) == ZIP_ER_NOZIP ? "its index is missing from the end"
                                                        : zip_error_strerror(&error));
    zip_error_fini(&error);
    if (!self.zip) {
        zip_source_free(source);
        sg_fail(work, SG_INVALID, "is a truncated or damaged archive: %s", cause);
    }
    sg_status status = sg_try(work, read_opened, &self);
    zip_discard(self.zip);
    if (status != SG_OK)
        sg_fail_again(work);
    return self.model;
}
