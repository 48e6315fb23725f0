/* Reads an error that PyTorch printed, as pasted from a terminal or a log, as a contract. */
#ifndef SG_MESSAGE_H
#define SG_MESSAGE_H

#include "clients/cli/input/input.h"

/* What the message does not say, each item like `n=4..64` or `n=13`. */
typedef struct sg_message_facts {
    sg_strings ranges, examples;
} sg_message_facts;

/* `facts` may be NULL. Both fail as the functions of input.h do. The contract has no inputs, and
 * its symbols are named as the message names them. */
sg_loaded sg_read_message_file(sg_work *work, const char *path, const sg_message_facts *facts);
sg_loaded sg_read_message(sg_work *work, const char *name, const void *bytes, size_t length,
                          const sg_message_facts *facts);

#endif
