/* Files as bytes, bytes as text, and small steps over text. */
#ifndef SG_BYTES_H
#define SG_BYTES_H

#include "solver/base/text.h"

typedef struct sg_bytes {
    const char *data;
    size_t length;
} sg_bytes;

/* What messages call the file at `path`. */
const char *sg_file_label(const char *path);

/* All of a file or pipe. The path "-" is standard input. */
sg_bytes sg_read_bytes(sg_work *work, const char *path);

/* Text in UTF-8, UTF-16 or UTF-32, with or without a byte order mark, as a string in UTF-8 whose
 * lines end with "\n". Fails if the bytes hold a NUL character, as binary files do. */
char *sg_decode_text(sg_work *work, sg_bytes bytes);

/* Cuts the text at the first `separator` and returns the part before it. `*rest` becomes the part
 * after it, or NULL if there was none. */
char *sg_cut(char **rest, const char *separator);

/* Takes white space off both ends, in place. */
char *sg_trim(char *text);

char *sg_duplicate(sg_work *work, const char *text);

/* What follows `prefix`, or NULL if the text does not start with it. */
const char *sg_after(const char *text, const char *prefix);

static inline bool sg_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool sg_is_word(char c) {
    return sg_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The length of the run of letters, digits and underscores at `text`. */
size_t sg_word_length(const char *text);

#endif
