/* Small steps over text, and a map from names. */
#ifndef SG_STRINGS_H
#define SG_STRINGS_H

#include "solver/base/table.h"
#include "solver/base/text.h"

/* Cuts the text at the first `separator` and returns the part before it. `*rest` becomes the part
 * after it, or NULL if there was none. */
char *sg_cut(char **rest, const char *separator);

/* Takes white space off both ends, in place. */
char *sg_trim(char *text);

/* These are ASCII whatever the locale is. */
static inline bool sg_is_digit(char c) {
    return c >= '0' && c <= '9';
}
static inline bool sg_is_word(char c) {
    return sg_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The length of the run of letters, digits and underscores at `text`. */
size_t sg_word_length(const char *text);

/* Adds the sentence unless the list has it already. */
void sg_say_once(sg_work *work, sg_strings *sentences, const char *sentence);

/* All zeros is empty. It borrows the names. */
typedef struct sg_names {
    sg_table table;
} sg_names;

/* NULL if the name has no value. */
void *sg_names_get(const sg_names *names, const char *name);
void sg_names_set(sg_work *work, sg_names *names, const char *name, const void *value);

#endif
