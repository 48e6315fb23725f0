/* JAX's errors about symbolic shapes. */
#ifndef SG_EXPLAIN_JAX_H
#define SG_EXPLAIN_JAX_H

#include "guards/explain/message.h"

/* False if the text has none. What JAX could not decide becomes a guard, with every size from 1 up
 * unless the facts give its range. */
bool sg_explain_jax(sg_work *work, const char *text, const sg_message_facts *facts,
                    sg_explained *explained);

#endif
