#include "server/rpc/address.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct sockaddr_un sg_socket_address(sg_work *work, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (!length || length >= sizeof address.sun_path)
        sg_fail(work, SG_INVALID, "a socket's path must have 1 to %zu bytes, and this has %zu: %s",
                sizeof address.sun_path - 1, length, path);
    memcpy(address.sun_path, path, length + 1);
    return address;
}

int sg_socket_connect(const struct sockaddr_un *address, int flags) {
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (connection < 0 ||
        connect(connection, (const struct sockaddr *)address, sizeof *address) == 0)
        return connection;
    int error = errno;
    close(connection);
    errno = error;
    return -1;
}
