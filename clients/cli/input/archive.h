/* The description of the exported program in a .pt2 archive. No other entry is read. */
#ifndef SG_ARCHIVE_H
#define SG_ARCHIVE_H

#include "clients/cli/input/bytes.h"

/* Whether the bytes start as a zip file does. */
bool sg_is_archive(sg_bytes start);

/* Whether `path` is a regular file that starts as a zip file does. */
bool sg_is_archive_file(const char *path);

/* `program` picks one of several by name, and may be NULL if the archive holds only one. */
sg_bytes sg_archive_file_program(sg_work *work, const char *path, const char *program);
sg_bytes sg_archive_program(sg_work *work, sg_bytes archive);

#endif
