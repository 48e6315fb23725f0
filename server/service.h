/* All that shapeguard remembers, behind one call: JSON-RPC text in, JSON-RPC text out. The daemon,
 * the command and the C library all go through it. It needs no event loop. */
#ifndef SG_SERVICE_H
#define SG_SERVICE_H

#include "server/state/options.h"

/* No Z3, no log, and otherwise what docs/operation.md gives for `serve`. */
sg_service_options sg_service_defaults(void);

/* Copies the options. NULL if there is no memory. A service must not be used across `fork`. */
sg_service *sg_service_new(const sg_service_options *options);

/* Ends the workers too. No call may be running. */
void sg_service_free(sg_service *service);

/* Answers one message, which may be a batch. Blocks, and may be called by many threads at once.
 * Returns one line without a newline, to be released with `free`: empty if the message calls for
 * no reply, and NULL if there is no memory even for an error. */
char *sg_service_answer(sg_service *service, const char *message, size_t length);

#endif
