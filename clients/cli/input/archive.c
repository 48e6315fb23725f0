#include "clients/cli/input/archive.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zip.h>

enum {
    MAX_PROGRAM_BYTES = 512 << 20
};

typedef struct extraction {
    zip_t *zip;
    zip_file_t *file;
    const char *wanted; /* the program's name, or NULL */
    sg_bytes program;
} extraction;

bool sg_is_archive(sg_bytes start) {
    return start.length >= 4 &&
           (memcmp(start.data, "PK\3\4", 4) == 0 || memcmp(start.data, "PK\5\6", 4) == 0);
}

bool sg_is_archive_file(const char *path) {
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    char start[4];
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return sg_is_archive((sg_bytes){start, length});
}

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

static zip_uint64_t find_program(sg_work *work, const extraction *self) {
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

static void extract(sg_work *work, void *data) {
    extraction *self = data;
    zip_uint64_t index = find_program(work, self);
    zip_stat_t entry;
    if (zip_stat_index(self->zip, index, 0, &entry) == 0)
        self->file = zip_fopen_index(self->zip, index, 0);
    if (!self->file)
        sg_fail(work, SG_INVALID, "its program cannot be opened: %s", zip_strerror(self->zip));
    if (entry.size > MAX_PROGRAM_BYTES)
        sg_fail(work, SG_LIMIT, "%s is over %d MiB", entry.name, MAX_PROGRAM_BYTES >> 20);
    char *text = sg_alloc(work, entry.size + 1);
    bool whole = zip_fread(self->file, text, entry.size) == (zip_int64_t)entry.size;
    /* Reading on makes libzip compare the checksum. PyTorch can be told to leave that 0. */
    if (!whole || (entry.crc && zip_fread(self->file, text + entry.size, 1) != 0))
        sg_fail(work, SG_INVALID, "%s is damaged: its length or checksum is wrong", entry.name);
    self->program = (sg_bytes){text, entry.size};
}

/* Takes over `source`, which is NULL if `error` says why. */
static sg_bytes read_source(sg_work *work, zip_source_t *source, zip_error_t *error,
                            const char *wanted) {
    extraction self = {.wanted = wanted};
    self.zip = source ? zip_open_from_source(source, ZIP_RDONLY, error) : NULL;
    char cause[128];
    snprintf(cause, sizeof cause, "%s",
             zip_error_code_zip(error) == ZIP_ER_NOZIP ? "its index is missing from the end"
                                                       : zip_error_strerror(error));
    zip_error_fini(error);
    if (!self.zip) {
        zip_source_free(source);
        sg_fail(work, SG_INVALID, "is a truncated or damaged archive: %s", cause);
    }
    sg_status status = sg_try(work, extract, &self);
    if (self.file)
        zip_fclose(self.file);
    zip_discard(self.zip);
    if (status != SG_OK)
        sg_fail_again(work);
    return self.program;
}

sg_bytes sg_archive_file_program(sg_work *work, const char *path, const char *program) {
    zip_error_t error;
    zip_error_init(&error);
    return read_source(work, zip_source_file_create(path, 0, -1, &error), &error, program);
}

sg_bytes sg_archive_program(sg_work *work, sg_bytes archive) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(archive.data, archive.length, 0, &error);
    return read_source(work, source, &error, NULL);
}
