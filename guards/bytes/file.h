/* A file or bytes in memory, read the same way; and bytes as text. */
#ifndef SG_FILE_H
#define SG_FILE_H

#include "solver/base/text.h"

typedef struct sg_bytes {
    const char *data;
    size_t length;
} sg_bytes;

typedef struct sg_file {
    const char *path; /* NULL unless it is a regular file */
    const char *part; /* the NAME of `PATH#NAME`, or NULL */
    int descriptor;   /* -1 if `data` holds it all */
    const char *data;
    uint64_t length;
} sg_file;

typedef enum sg_file_kinds {
    SG_REGULAR_FILES,
    SG_ANY_FILES /* pipes too, which may block; and "-" is standard input */
} sg_file_kinds;

typedef void sg_file_user(sg_work *work, const sg_file *file, void *data);

static inline sg_file sg_file_of(sg_bytes bytes) {
    return (sg_file){.descriptor = -1, .data = bytes.data, .length = bytes.length};
}

/* What messages call the file at `path`. */
const char *sg_file_label(const char *path);

/* The file that `PATH#NAME` names, unless a file has that whole name. */
const char *sg_path_without_part(sg_work *work, const char *path);

/* Opens the file for as long as `use` runs. Messages leave out its name. */
void sg_with_file(sg_work *work, const char *path, sg_file_kinds kinds, sg_file_user *use,
                  void *data);

/* Fails unless all of these bytes are there. */
void sg_file_read(sg_work *work, const sg_file *file, uint64_t offset, void *into, size_t length);

sg_bytes sg_file_bytes(sg_work *work, const sg_file *file);

/* Text in UTF-8, UTF-16 or UTF-32, with or without a byte order mark, as a string in UTF-8 whose
 * lines end with "\n". Fails if the bytes hold a NUL character, as binary files do. */
char *sg_decode_text(sg_work *work, sg_bytes bytes);

/* The text of any kind of file. Messages name it. */
char *sg_read_text(sg_work *work, const char *path);

sg_bytes sg_decode_base64(sg_work *work, const char *text);
const char *sg_encode_base64(sg_work *work, sg_bytes bytes);

#endif
