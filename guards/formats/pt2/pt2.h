/* What `torch.export.save` writes. Nothing is unpickled. */
#ifndef SG_PT2_H
#define SG_PT2_H

#include "guards/formats/model.h"

typedef struct sg_archive sg_archive;

/* `file->part` picks one of several programs by name. */
sg_model sg_read_archive(sg_work *work, const sg_file *file, const sg_read_options *options);

/* The name of the program that is being read. */
const char *sg_archive_program(const sg_archive *archive);
/* A member, by its path from the folder that holds `models`. Empty if it is missing or large. */
sg_bytes sg_archive_member(sg_work *work, const sg_archive *archive, const char *path);

/* Reads an archive's `models/NAME.json`. `archive` is NULL if that is all there is. */
sg_model sg_read_program(sg_work *work, const cJSON *json, const sg_archive *archive,
                         const sg_read_options *options);

#endif
