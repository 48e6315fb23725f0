/* Reading another program's sentence by a pattern, and saying what it means. */
#ifndef SG_WORDING_H
#define SG_WORDING_H

#include "guards/check/check.h"

enum {
    SG_MOST_PARTS = 5
};

/* In `pattern` each {} stands for any text, which the message and the advice repeat as {1}, {2}...
 */
typedef struct sg_wording {
    const char *pattern;
    const char *only_with; /* a text that the first part must have, or NULL */
    sg_violation_kind kind;
    const char *message, *advice;
} sg_wording;

/* Looks for the pattern in the text, and sets up to SG_MOST_PARTS `parts`. */
bool sg_match_pattern(sg_work *work, const char *pattern, const char *text, const char **parts);

/* Gives the violation a kind, a message and advice, if the text has the pattern. */
bool sg_read_wording(sg_work *work, const sg_wording *wording, const char *text,
                     sg_violation *finding);

/* The last part of a line ends before a comment, a further sentence, or the quotes and brackets
 * around it all. */
char *sg_last_part(sg_work *work, const char *text);

/* Undoes `repr`, JSON quoting, colours and no-break spaces, which logs and web pages add. */
void sg_unescape(char *text);

#endif
