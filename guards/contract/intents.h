/* The ranges that a model was meant for, in each of the ways that people write them. */
#ifndef SG_INTENTS_H
#define SG_INTENTS_H

#include "guards/bytes/json/values.h"

typedef enum sg_intent_kind {
    SG_MEANT_RANGE,
    SG_MEANT_EXAMPLE, /* the hint, and the only size unless a range is given as well */
    SG_MEANT_RANK,    /* `dim` is the input's rank */
    SG_MEANT_FORMULA, /* the size is `text`, in which a new name is a new symbol */
    SG_MEANT_FACT     /* `text` holds; there is no key */
} sg_intent_kind;

/* One thing that is said of a model's sizes. */
typedef struct sg_intent {
    const char *key;   /* as written: `x.0`, or the name of a size or of a scalar input */
    const char *input; /* NULL if the key cannot be a dimension; a `*` in it stands for any text */
    int64_t dim;       /* negative ones count from the end */
    sg_int min, max;   /* `max` may be infinite */
    sg_int hint;
    bool has_hint;
    sg_intent_kind kind;
    const char *text;
    bool is_default; /* the file says so itself, and gives way to the user */
} sg_intent;

typedef SG_VECTOR(sg_intent) sg_intents;

/* Adds what `--dim x.0=4..64`, `--dim batch=1..8` or `--dim total=past+seq` says. */
void sg_intend_dim(sg_work *work, sg_intents *intents, const char *text);

/* Adds what `--assume` says. */
void sg_intend_fact(sg_work *work, sg_intents *intents, const char *text);

/* Adds what TensorRT's `--minShapes`, `--optShapes` and `--maxShapes` say, each like
 * `x:1x3x224,y:1x8` or NULL. */
void sg_intend_shapes(sg_work *work, sg_intents *intents, const char *min, const char *opt,
                      const char *max);

/* Adds what a file of ranges says: lines such as `x.0=4..64`, those flags, or JSON. */
void sg_intend_text(sg_work *work, sg_intents *intents, const char *text);

/* Adds what the param `dims` says: an object of ranges, such a text, or a list of either. */
void sg_intend_json(sg_work *work, sg_intents *intents, const cJSON *json);

/* Adds what the members `dims` and `assume` of a model say; and puts those members. */
void sg_intend_members(sg_work *work, sg_intents *intents, const cJSON *model);
void sg_put_intents(sg_work *work, cJSON *model, const sg_intents *intents);

/* "4..64", "4.." or "8". */
const char *sg_range_flag_text(sg_work *work, sg_int min, sg_int max);

/* Command-line arguments that say the same, but for defaults, ranks and hints. */
sg_strings sg_intent_arguments(sg_work *work, const sg_intents *intents);

#endif
