/* The ranges that a model was meant for, in each of the ways that people write them. */
#ifndef SG_INTENTS_H
#define SG_INTENTS_H

#include "guards/bytes/json/values.h"

/* The sizes that one dimension is meant to take; or the rank that one input must have. */
typedef struct sg_intent {
    const char *key;   /* as written: `x.0`, or the name of a size */
    const char *input; /* NULL if the key cannot be a dimension; a `*` in it stands for any text */
    int64_t dim;       /* negative ones count from the end */
    sg_int min, max;   /* `max` may be infinite */
    sg_int hint;
    bool has_hint;
    bool is_rank; /* `dim` is the input's rank, and there is no range */
} sg_intent;

typedef SG_VECTOR(sg_intent) sg_intents;

/* Adds what `--dim x.0=4..64` or `--dim batch=1..8` says. */
void sg_intend_dim(sg_work *work, sg_intents *intents, const char *text);

/* Adds what TensorRT's `--minShapes`, `--optShapes` and `--maxShapes` say, each like
 * `x:1x3x224,y:1x8` or NULL. */
void sg_intend_shapes(sg_work *work, sg_intents *intents, const char *min, const char *opt,
                      const char *max);

/* Adds what a file of ranges says: lines such as `x.0=4..64`, those flags, or JSON. */
void sg_intend_text(sg_work *work, sg_intents *intents, const char *text);

/* Adds what the param `dims` says: an object of ranges, such a text, or a list of either. */
void sg_intend_json(sg_work *work, sg_intents *intents, const cJSON *json);

/* What `sg_intend_json` reads as the same. */
cJSON *sg_intents_json(sg_work *work, const sg_intents *intents);

#endif
