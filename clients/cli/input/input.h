/* Loads a contract file or a .pt2 archive as a contract, with the intended ranges applied.
 *
 * Everything lives in the arena of `work`. Bad input fails with SG_INVALID (or SG_LIMIT) and a
 * message that names the file, the place and the cause. Messages and notes may quote the file, so
 * print them as untrusted text. */
#ifndef SG_INPUT_H
#define SG_INPUT_H

#include "solver/base/integer.h"

/* The sizes that one dimension of one input is meant to take. */
typedef struct sg_intent {
    const char *input;
    int64_t dim;     /* negative ones count from the end */
    sg_int min, max; /* `max` may be infinite */
    sg_int hint;
    bool has_hint;
    size_t rank; /* the rank that the input must have, or 0 for any */
} sg_intent;

typedef SG_VECTOR(sg_intent) sg_intents;

/* Adds what `--dim x.0=4..64` says. */
void sg_intend_dim(sg_work *work, sg_intents *intents, const char *text);

/* Adds what `--dims FILE` says: lines such as `x.0=4..64`, or TensorRT's three flags. */
void sg_intend_file(sg_work *work, sg_intents *intents, const char *path);
void sg_intend_bytes(sg_work *work, sg_intents *intents, const char *name, const void *bytes,
                     size_t length);

/* Adds what TensorRT's `--minShapes`, `--optShapes` and `--maxShapes` say, each like
 * `x:1x3x224,y:1x8` or NULL. */
void sg_intend_shapes(sg_work *work, sg_intents *intents, const char *min, const char *opt,
                      const char *max);

typedef SG_VECTOR(const char *) sg_strings;

typedef struct sg_loaded {
    /* JSON text of a version 1 contract, with exact integers: add it with cJSON_AddRawToObject.
     * Its `notes` and `unread` are taken out, and the service checks its other members. */
    const char *contract;
    sg_strings notes;  /* sentences to show, such as the user's promises about counts */
    sg_strings unread; /* each guard that was left out, and why. Any makes a result unproved. */
    bool is_archive;
} sg_loaded;

/* The file's kind is told from its contents. The path "-" is standard input.
 *
 * `intents` may be NULL. The contract then declares the intended ranges, and the ranges that the
 * file had become guards. An intent for an input that the file lacks is an error. */
sg_loaded sg_load_file(sg_work *work, const char *path, const sg_intents *intents);

/* The same for bytes in memory. `name` stands for the file in messages. */
sg_loaded sg_load_bytes(sg_work *work, const char *name, const void *bytes, size_t length,
                        const sg_intents *intents);

#endif
