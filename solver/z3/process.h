/* Worker processes, as their parent sees them. */
#ifndef SG_PROCESS_H
#define SG_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeros is no process. */
typedef struct sg_process {
    pid_t pid;
    int socket; /* does not block */
} sg_process;

/* The kernel kills a worker when the thread that started it ends. So one thread, which lasts as
 * long as the spawner, starts them all. */
typedef struct sg_spawner sg_spawner;

/* NULL if there is no memory. */
sg_spawner *sg_spawner_new(const char *program);
void sg_spawner_free(sg_spawner *spawner);

/* Returns 0, or the error number. */
int sg_process_start(sg_spawner *spawner, sg_process *process);

/* False if it has ended or been stopped. */
bool sg_process_runs(const sg_process *process);

/* Kills it, if there is one, and waits until it has gone. */
void sg_process_end(sg_process *process);

/* Of the calling process; 0 if that is not known. */
size_t sg_resident_bytes(void);

#endif
