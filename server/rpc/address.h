/* The address of a Unix socket. */
#ifndef SG_ADDRESS_H
#define SG_ADDRESS_H

#include "solver/base/work.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Fails with SG_INVALID for a path that is empty or that the system would cut short. */
struct sockaddr_un sg_socket_address(sg_work *work, const char *path);

/* A connected socket, or -1 with `errno` set. `flags` may be SOCK_NONBLOCK. */
int sg_socket_connect(const struct sockaddr_un *address, int flags);

#endif
