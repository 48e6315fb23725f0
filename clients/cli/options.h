/* The command line. Options and operands may be mixed, a value follows a space or `=`, and `--`
 * ends the options. Only a declared letter makes `-x` an option, so `-n < 0` is an operand. */
#ifndef SG_OPTIONS_H
#define SG_OPTIONS_H

#include "guards/bytes/json/json.h"

/* A group of options is an array that ends with a NULL name. */
typedef struct sg_option {
    const char *name;  /* without the dashes */
    const char *value; /* its placeholder in the help, or NULL if it takes none */
    const char *help;
    bool repeats; /* otherwise giving it twice is an error */
    char letter;  /* of its short form, or 0 */
} sg_option;

typedef struct sg_given_option {
    const sg_option *option;
    const char *value; /* "" if it takes none */
} sg_given_option;

typedef struct sg_arguments {
    sg_strings operands;
    SG_VECTOR(sg_given_option) options; /* in the order given */
    bool wants_help;
} sg_arguments;

/* `words` ends with NULL, and `groups` may hold NULLs. All here fail with SG_INVALID. */
sg_arguments sg_parse_arguments(sg_work *work, char *const *words, const sg_option *const *groups,
                                size_t group_count);

/* NULL if the option was not given. */
const char *sg_option_value(const sg_arguments *arguments, const char *name);
sg_strings sg_option_values(sg_work *work, const sg_arguments *arguments, const char *name);

int64_t sg_option_integer(sg_work *work, const sg_arguments *arguments, const char *name,
                          int64_t min, int64_t max, int64_t otherwise);

/* The index of the value among `choices`, which ends with NULL; 0 if the option was not given. */
size_t sg_option_choice(sg_work *work, const sg_arguments *arguments, const char *name,
                        const char *const *choices);

#endif
