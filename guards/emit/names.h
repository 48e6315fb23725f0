/* Names that are safe in Python, C and C++. No other text from a contract goes into code, except
 * for input names as Python string literals. */
#ifndef SG_NAMES_H
#define SG_NAMES_H

#include "solver/base/table.h"

/* The names that one function uses. All zeros is empty. */
typedef struct sg_namer {
    sg_table taken;
} sg_namer;

/* An identifier that is like `wish`, is not reserved and has not been given before. */
const char *sg_take_name(sg_work *work, sg_namer *namer, const char *wish);

/* Fails with SG_INVALID unless a function can have this name. */
void sg_check_function_name(sg_work *work, const char *name, bool in_c);

#endif
