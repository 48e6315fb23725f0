#include "server/daemon/streams.h"

#include "server/base/buffer.h"
#include "solver/z3/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The relay of the input may block for ever, and so outlive whatever else would hold these. */
static int relay_ends[2];

static int output_error; /* read once that relay has been joined */

/* Returns the `errno` of a write that failed, or 0. */
static int copy(int from, int to) {
    char bytes[16384];
    ssize_t count;
    while ((count = read(from, bytes, sizeof bytes)) > 0)
        if (!sg_write_all(to, bytes, (size_t)count))
            return errno;
    return 0;
}

static void *relay(void *data) {
    const int *end = data;
    if (end == &relay_ends[STDIN_FILENO])
        copy(STDIN_FILENO, *end);
    else
        output_error = copy(*end, STDOUT_FILENO);
    close(*end);
    return NULL;
}

int sg_stream_open(sg_streams *streams, int stream) {
    struct stat file;
    if (fstat(stream, &file) != 0)
        return -1;
    if (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)) {
        streams->flags[stream] = fcntl(stream, F_GETFL);
        streams->is_open[stream] = true;
        return fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    relay_ends[stream] = ends[!stream];
    errno = sg_thread_start(&streams->relays[stream], 0, relay, &relay_ends[stream]);
    streams->is_relayed[stream] = !errno;
    return errno ? -1 : ends[stream];
}

void sg_streams_restore(sg_streams *streams) {
    if (streams->is_relayed[STDIN_FILENO])
        pthread_detach(streams->relays[STDIN_FILENO]);
    if (streams->is_relayed[STDOUT_FILENO])
        pthread_join(streams->relays[STDOUT_FILENO], NULL);
    if (output_error)
        streams->write_error = output_error;
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++)
        if (streams->is_open[stream])
            fcntl(stream, F_SETFL, streams->flags[stream]);
}
