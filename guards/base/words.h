/* Ranges, points and terms as parts of sentences. */
#ifndef SG_WORDS_H
#define SG_WORDS_H

#include "guards/base/terms.h"
#include "solver/base/text.h"
#include "solver/search.h"

/* The term in Python's syntax, or `otherwise` if it is too large to print. */
const char *sg_print_or(sg_work *work, const sg_scope *scope, const sg_term *term,
                        const char *otherwise);

/* Short enough for a sentence: the middle of a long expression is left out. */
const char *sg_abridged(sg_work *work, const char *text);
const char *sg_describe_term(sg_work *work, const sg_scope *scope, const sg_term *term);

/* "only 3", "4 to 16", "2 or more", "multiples of 8 from 8 to 64". */
const char *sg_describe_range(sg_work *work, const sg_range *range);

/* "n = 4, m = 7". */
const char *sg_describe_values(sg_work *work, const sg_scope *scope, const sg_index_list *symbols,
                               const sg_int *point);

/* Why no point of the scope has the hinted values. */
const char *sg_describe_bad_example(sg_work *work, const sg_scope *scope);

/* "the time ran out". */
const char *sg_describe_reason(sg_reason reason);

/* A string literal of Python, in ASCII. */
void sg_text_add_python_string(sg_work *work, sg_text *text, const char *string);

#endif
