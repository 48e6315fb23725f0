/* A draft as the bytes of a file. */
#ifndef SG_REPAIR_WRITE_H
#define SG_REPAIR_WRITE_H

#include "guards/repair/job.h"

/* New bytes, a part of the old file, or a whole message. */
typedef struct sg_piece_of_file {
    const char *bytes;           /* or NULL */
    sg_byte_span span;           /* has the length of each */
    const struct sg_rope *inner; /* or NULL */
} sg_piece_of_file;

typedef struct sg_rope {
    SG_VECTOR(sg_piece_of_file) pieces;
    uint64_t length;
} sg_rope;

/* The old file with the draft's graphs, these `sg_declared_dims` and this record of its sizes.
 * Every other field is the old one, and no weight is read. */
sg_rope sg_encode_draft(const sg_draft *draft, const sg_names *shapes, const char *record);

/* Writes the bytes where nobody sees them, and has `judge` read them back. If that sets `*is_good`
 * and `path` is not NULL, the file then takes that name at once, with the files of its external
 * data beside it. Whatever happens, nothing else is left. */
void sg_write_if_good(const sg_draft *draft, const sg_rope *rope, const char *path,
                      sg_file_user *judge, void *data, const bool *is_good);

/* Fails with SG_INVALID if writing to `path` would replace the model or its external data. */
void sg_refuse_own_files(const sg_draft *draft, const char *path);

#endif
