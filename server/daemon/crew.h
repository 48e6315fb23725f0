/* Threads for the requests that cannot be answered at once. They mostly wait for Z3, so there may
 * be many more than there are cores. They start on demand, and end when idle. */
#ifndef SG_CREW_H
#define SG_CREW_H

#include "server/rpc/message.h"

/* From `sg_crew_add` until it is handed back, only `cancellation` may be touched. */
typedef struct sg_task {
    struct sg_task *next;
    sg_peer peer;
    sg_message message;
    sg_buffer reply;
    sg_cancellation cancellation;
} sg_task;

typedef struct sg_crew sg_crew;

/* `wake` is called on any thread when there are tasks to collect. NULL if there is no memory. */
sg_crew *sg_crew_new(sg_service *service, void (*wake)(void *context), void *context);

/* Every task must have been handed back. */
void sg_crew_free(sg_crew *crew);

/* False if there is no thread and none can be started. */
bool sg_crew_add(sg_crew *crew, sg_task *task);

/* Hands back the tasks that are done, oldest first, linked by `next`. */
sg_task *sg_crew_collect(sg_crew *crew);

/* Hands back the single requests that have been cancelled or have run out of time while they waited
 * for a thread. */
sg_task *sg_crew_withdraw_lapsed(sg_crew *crew);

#endif
