/* A project's list of models, each with its own ranges and limits. docs/ci.md has the format. */
#ifndef SG_PROJECT_H
#define SG_PROJECT_H

#include "guards/read/read.h"

#define SG_PROJECT_FILE "shapeguard.json"

typedef struct sg_listed_model {
    const char *path;
    sg_read_options options;
    bool is_strict;
    sg_strings allow; /* the kinds of what was not examined that may pass */
} sg_listed_model;

typedef SG_VECTOR(sg_listed_model) sg_project;

/* Messages name the file. It lists at least one model. */
sg_project sg_read_project(sg_work *work, const char *path);

/* What a model has in a project, and in a call too. */
#define SG_MODEL_MEMBERS "path", "dims", "assume", "values", "runtime", "max_elements", "max_bytes"
sg_read_options sg_read_model_options(sg_work *work, const cJSON *model);

#endif
