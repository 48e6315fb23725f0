/* Answers a request or a batch, in one go or in two: first where it must not wait, and then, if it
 * was put off, where it may. */
#ifndef SG_MESSAGE_H
#define SG_MESSAGE_H

#include "server/base/buffer.h"
#include "server/rpc/cancel.h"
#include "server/state/options.h"
#include "solver/base/work.h"

/* Set `text` and `length`, and the rest to zero. The text may move while it is put off. */
typedef struct sg_message {
    const char *text;
    size_t length;

    /* Of the request that was put off. Its budget counts from `started`, or anew if that is 0. */
    int64_t started, deadline;
    bool is_stateless; /* it is known that nothing that is left touches state */
    uint64_t id;       /* `sg_id_hash` of a request that is no batch, once it has been read */

    bool in_batch;
    size_t batch_offset; /* after the last item that was answered, or 0 */
} sg_message;

/* Who sent a message. All zeros is this process itself. */
typedef struct sg_peer {
    bool is_stranger; /* it runs as another user, or as one that is not known */
    bool is_remote;   /* it is another process */
    int64_t process;  /* its id; 0 if that cannot be seen from here */
} sg_peer;

/* All zeros answers everything, however long it takes. */
typedef struct sg_conditions {
    int64_t defer_at;   /* unless 0, put off what is not done by then, or would have to wait */
    bool state_is_busy; /* put off what touches state, because earlier such work is not done */
    sg_status refusal;  /* unless SG_OK, run nothing: answer SG_BUSY, SG_TIMEOUT or SG_CANCELLED */
    sg_cancellation *cancellation; /* or NULL */

    /* Carries out `$/cancelRequest`. May be NULL. */
    void (*cancel)(void *client, uint64_t id);
    void *client;
    sg_peer peer;
} sg_conditions;

/* Writes the reply, if the message calls for one, to the empty `reply`. Returns false if something
 * was put off: call it again with the same message and the same contents of `reply`. */
bool sg_answer(sg_service *service, sg_work *work, sg_message *message,
               const sg_conditions *conditions, sg_buffer *reply);

#define SG_MESSAGE_TOO_LONG "the message is longer than the limit of %d MiB"

/* Adds an error with a null id, for a message that could not be read at all. `status` is SG_SYNTAX,
 * SG_LIMIT, SG_BUSY or SG_NO_MEMORY. */
void sg_refuse_message(sg_work *work, sg_status status, const char *cause, sg_buffer *reply);

#endif
