/* The socket's file. libuv would cut a long path short, follow the umask, and remove a file that by
 * then belongs to another daemon, so it is only handed the descriptor. */
#ifndef SG_LISTENER_H
#define SG_LISTENER_H

#include "solver/base/work.h"

#include <sys/types.h>

/* All zeros has no file. */
typedef struct sg_listener {
    const char *path;
    dev_t device;
    ino_t inode;
} sg_listener;

/* Returns a listening socket. Replaces a stale socket, and fails with SG_INVALID for any other file
 * at `path`, which it borrows. No other thread may be creating files. */
int sg_listen(sg_work *work, sg_listener *listener, const char *path, mode_t mode);

/* Removes the file, if it is still ours. Call it before closing the socket. */
void sg_listener_remove(sg_listener *listener);

#endif
