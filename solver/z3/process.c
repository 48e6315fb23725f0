#include "solver/z3/process.h"

#include "solver/z3/threads.h"
#include "solver/z3/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    sg_process *process;
    int error;
    bool done;
} order;

struct sg_spawner {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t thread;
    bool has_thread, ending;
    order *order;
    char program[];
};

/* A worker has no standard streams, which may carry the protocol, and has a process group of its
 * own, so that Ctrl-C lets the daemon finish what it has begun. */
static int spawn_with_socket(const char *program, int socket, pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, SG_WIRE_DESCRIPTOR);
    for (int stream = 0; !error && stream <= STDERR_FILENO; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    char *arguments[] = {"shapeguard", "worker", NULL};
    if (!error)
        error = posix_spawnp(pid, program, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int spawn(const char *program, sg_process *process) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    pid_t pid = 0;
    int error =
        fcntl(ends[0], F_SETFL, O_NONBLOCK) ? errno : spawn_with_socket(program, ends[1], &pid);
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *process = (sg_process){pid, ends[0]};
    return error;
}

static void *take_orders(void *data) {
    sg_spawner *spawner = data;
    pthread_mutex_lock(&spawner->mutex);
    while (!spawner->ending) {
        if (!spawner->order) {
            pthread_cond_wait(&spawner->changed, &spawner->mutex);
            continue;
        }
        spawner->order->error = spawn(spawner->program, spawner->order->process);
        spawner->order->done = true;
        spawner->order = NULL;
        pthread_cond_broadcast(&spawner->changed);
    }
    pthread_mutex_unlock(&spawner->mutex);
    return NULL;
}

sg_spawner *sg_spawner_new(const char *program) {
    size_t size = strlen(program) + 1;
    sg_spawner *spawner = calloc(1, sizeof *spawner + size);
    if (!spawner)
        return NULL;
    memcpy(spawner->program, program, size);
    pthread_mutex_init(&spawner->mutex, NULL);
    pthread_cond_init(&spawner->changed, NULL);
    return spawner;
}

void sg_spawner_free(sg_spawner *spawner) {
    if (!spawner)
        return;
    pthread_mutex_lock(&spawner->mutex);
    spawner->ending = true;
    pthread_cond_broadcast(&spawner->changed);
    pthread_mutex_unlock(&spawner->mutex);
    if (spawner->has_thread)
        pthread_join(spawner->thread, NULL);
    pthread_cond_destroy(&spawner->changed);
    pthread_mutex_destroy(&spawner->mutex);
    free(spawner);
}

int sg_process_start(sg_spawner *spawner, sg_process *process) {
    order mine = {.process = process};
    pthread_mutex_lock(&spawner->mutex);
    if (!spawner->has_thread) {
        mine.error = sg_thread_start(&spawner->thread, 0, take_orders, spawner);
        spawner->has_thread = !mine.error;
    }
    if (spawner->has_thread) {
        while (spawner->order)
            pthread_cond_wait(&spawner->changed, &spawner->mutex);
        spawner->order = &mine;
        pthread_cond_broadcast(&spawner->changed);
        while (!mine.done)
            pthread_cond_wait(&spawner->changed, &spawner->mutex);
    }
    pthread_mutex_unlock(&spawner->mutex);
    return mine.error;
}

bool sg_process_runs(const sg_process *process) {
    siginfo_t change = {0};
    int changes = WEXITED | WSTOPPED | WNOHANG | WNOWAIT;
    return process->pid && waitid(P_PID, (id_t)process->pid, &change, changes) == 0 &&
           !change.si_pid;
}

void sg_process_end(sg_process *process) {
    if (!process->pid)
        return;
    /* A host that reaps every child frees the pid for others, so it is checked before the kill. */
    if (waitpid(process->pid, NULL, WNOHANG) == 0) {
        kill(process->pid, SIGKILL);
        while (waitpid(process->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(process->socket);
    *process = (sg_process){0};
}

size_t sg_resident_bytes(void) {
    char pages[64] = {0};
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *second = read(file, pages, sizeof pages - 1) > 0 ? strchr(pages, ' ') : NULL;
    close(file);
    return second ? strtoul(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}
