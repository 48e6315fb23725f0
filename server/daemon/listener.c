#include "server/daemon/listener.h"

#include "server/rpc/address.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_ATTEMPTS = 200,
    LOCK_PAUSE_US = 5000
};

/* A socket that is bound and not yet listening looks stale. So daemons that start together take
 * turns, by a lock on the directory, which leaves no file behind. Anyone may lock a directory, so
 * the wait is bounded. Closing the result, unless it is -1, unlocks it. */
static int lock_directory(struct sockaddr_un address) {
    int directory = open(dirname(address.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; directory >= 0 && i < LOCK_ATTEMPTS; i++) {
        if (flock(directory, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(LOCK_PAUSE_US);
    }
    return directory;
}

/* These return what is wrong, or NULL. */
static const char *clear_stale_socket(const struct sockaddr_un *address) {
    struct stat file;
    if (lstat(address->sun_path, &file) != 0)
        return errno == ENOENT ? NULL : strerror(errno);
    if (!S_ISSOCK(file.st_mode))
        return "the file exists and is not a socket";
    int probe = sg_socket_connect(address, SOCK_NONBLOCK);
    if (probe >= 0)
        close(probe);
    if (probe >= 0 || errno == EAGAIN || errno == EPROTOTYPE)
        return "another process is listening there";
    if (errno != ECONNREFUSED && errno != ENOENT)
        return strerror(errno);
    return unlink(address->sun_path) == 0 || errno == ENOENT ? NULL : strerror(errno);
}

static const char *bind_and_listen(int server, const struct sockaddr_un *address, mode_t mode,
                                   struct stat *file) {
    mode_t mask = umask(0777 & ~mode); /* so that it is never more open than asked */
    int bound = bind(server, (const struct sockaddr *)address, sizeof *address);
    umask(mask);
    if (bound != 0)
        return errno == ENOENT ? "its directory does not exist" : strerror(errno);
    if (listen(server, SOMAXCONN) != 0 || lstat(address->sun_path, file) != 0)
        return strerror(errno);
    return NULL;
}

int sg_listen(sg_work *work, sg_listener *listener, const char *path, mode_t mode) {
    struct sockaddr_un address = sg_socket_address(work, path);
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server < 0)
        sg_fail(work, SG_INVALID, "cannot make a socket: %s", strerror(errno));
    struct stat file = {0};
    int lock = lock_directory(address);
    const char *problem = clear_stale_socket(&address);
    if (!problem)
        problem = bind_and_listen(server, &address, mode, &file);
    if (lock >= 0)
        close(lock);
    if (problem) {
        close(server);
        sg_fail(work, SG_INVALID, "cannot listen on %s: %s", path, problem);
    }
    *listener = (sg_listener){path, file.st_dev, file.st_ino};
    return server;
}

void sg_listener_remove(sg_listener *listener) {
    struct stat file;
    if (listener->path && lstat(listener->path, &file) == 0 && file.st_dev == listener->device &&
        file.st_ino == listener->inode)
        unlink(listener->path);
    listener->path = NULL;
}
