/* The way to a service, over a socket or in this process: a method and its params go in, and a
 * result or a failure comes out. The command and the C libraries both use it. */
#ifndef SG_LINK_H
#define SG_LINK_H

#include "guards/bytes/json/json.h"
#include "server/base/buffer.h"
#include "server/service.h"

#include <sys/un.h>

typedef struct sg_link {
    /* For a service in this process. They are pointers so that the socket client can leave it out.
     */
    sg_service *service;
    char *(*answer)(sg_service *, const char *, size_t);
    void (*free_service)(sg_service *);

    struct sockaddr_un address;
    int socket;
    bool connected;
    bool unreachable; /* the last failure was of the connection */
    sg_buffer reply;
} sg_link;

/* These take a zeroed link, which must be closed even if they fail. */
void sg_link_connect(sg_work *work, sg_link *link, const char *path);
void sg_link_open(sg_work *work, sg_link *link, const sg_service_options *options);

/* Fails as the service did. A connection that an earlier call lost is made again. */
cJSON *sg_link_call(sg_work *work, sg_link *link, const char *method, const cJSON *params);

void sg_link_close(sg_link *link);

#endif
