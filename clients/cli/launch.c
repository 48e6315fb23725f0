#include "clients/cli/launch.h"

#include "clients/cli/command.h"
#include "server/base/buffer.h"
#include "server/rpc/address.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn static void await_child(pid_t child, int from_child) {
    char byte;
    if (read(from_child, &byte, 1) == 1)
        _exit(dprintf(STDOUT_FILENO, "%d\n", child) > 0 ? SG_EXIT_OK : SG_EXIT_BAD_INPUT);
    waitpid(child, NULL, 0); /* it prints why it failed */
    _exit(SG_EXIT_BAD_INPUT);
}

static int detach(sg_work *work) {
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        sg_fail(work, SG_INVALID, "cannot detach: %s", strerror(errno));
    close(ends[child ? 1 : 0]);
    if (child)
        await_child(child, ends[0]);
    setsid();
    return ends[1];
}

sg_launch sg_prepare_launch(sg_work *work, const sg_arguments *arguments) {
    sg_launch launch = {(int)sg_option_integer(work, arguments, "ready-fd", 1, INT_MAX, -1), -1,
                        -1};
    if (launch.ready >= 0 && fcntl(launch.ready, F_GETFD) < 0)
        sg_fail(work, SG_INVALID, "--ready-fd %d is not an open descriptor", launch.ready);
    if (launch.ready == STDOUT_FILENO && sg_option_value(arguments, "stdio"))
        sg_fail(work, SG_INVALID, "--ready-fd 1 is the output that --stdio serves");
    const char *log = sg_option_value(arguments, "log-file");
    if (log)
        launch.log = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (log && launch.log < 0)
        sg_fail(work, SG_INVALID, "cannot open the log %s: %s", log, strerror(errno));
    if (sg_option_value(arguments, "detach"))
        launch.parent = detach(work);
    return launch;
}

static void notify_systemd(const char *path) {
    static const char message[] = "READY=1";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (!length || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@') /* an abstract address */
        address.sun_path[0] = '\0';
    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (manager < 0)
        return;
    sendto(manager, message, sizeof message - 1, 0, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(manager);
}

/* A standard stream stays open, on /dev/null, so that no socket takes its number. */
static void let_go(int descriptor) {
    int null = descriptor <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup2(null, descriptor);
    close(null >= 0 ? null : descriptor);
}

static void tell(int descriptor) {
    static const char line[] = "ready\n";
    if (descriptor < 0)
        return;
    sg_write_all(descriptor, line, sizeof line - 1);
    let_go(descriptor);
}

/* Standard error is kept until now, for the reason if the daemon cannot start. */
void sg_announce_ready(void *launch) {
    const sg_launch *to = launch;
    tell(to->ready);
    for (int stream = 0; to->parent >= 0 && stream <= STDERR_FILENO; stream++)
        let_go(stream);
    if (to->log >= 0) {
        dup2(to->log, STDERR_FILENO);
        close(to->log);
    }
    tell(to->parent);
    notify_systemd(getenv("NOTIFY_SOCKET"));
}
