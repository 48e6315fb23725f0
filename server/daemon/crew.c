#include "server/daemon/crew.h"

#include "server/base/limits.h"
#include "server/daemon/heap.h"
#include "solver/z3/threads.h"

#include <stdlib.h>

enum {
    STACK_BYTES = 16 << 20,
    IDLE_MS = 10000
};

typedef struct {
    sg_task *first, *last;
    size_t count;
} queue;

struct sg_crew {
    sg_service *service;
    void (*wake)(void *context);
    void *context;
    pthread_mutex_t mutex;
    pthread_cond_t has_task, thread_ended;
    queue waiting, done;
    size_t threads, idle;
    bool ending;
};

static void enqueue(queue *line, sg_task *task) {
    task->next = NULL;
    *(line->count++ ? &line->last->next : &line->first) = task;
    line->last = task;
}

static sg_task *take_all(queue *line) {
    sg_task *first = line->first;
    *line = (queue){0};
    return first;
}

/* The crew is locked. NULL if the thread should end. */
static sg_task *await_task(sg_crew *crew) {
    int64_t limit = sg_now() + (int64_t)IDLE_MS * SG_NANOSECONDS_PER_MS;
    crew->idle++;
    while (!crew->waiting.count && !crew->ending && sg_now() < limit)
        sg_wait_until(&crew->has_task, &crew->mutex, limit);
    crew->idle--;
    sg_task *task = crew->waiting.first;
    if (task) {
        crew->waiting.first = task->next;
        crew->waiting.count--;
    }
    return task;
}

static void *work_on_tasks(void *data) {
    sg_crew *crew = data;
    sg_work work = {0};
    pthread_mutex_lock(&crew->mutex);
    for (sg_task *task; (task = await_task(crew));) {
        pthread_mutex_unlock(&crew->mutex);
        sg_answer(crew->service, &work, &task->message,
                  &(sg_conditions){.cancellation = &task->cancellation, .peer = task->peer},
                  &task->reply);
        pthread_mutex_lock(&crew->mutex);
        enqueue(&crew->done, task);
        crew->wake(crew->context); /* under the lock, or the loop might have ended by now */
    }
    sg_work_free(&work);
    bool is_lull = --crew->threads == 0 && !crew->ending;
    pthread_cond_signal(&crew->thread_ended);
    pthread_mutex_unlock(&crew->mutex);
    if (is_lull)
        sg_heap_trim();
    return NULL;
}

sg_crew *sg_crew_new(sg_service *service, void (*wake)(void *context), void *context) {
    sg_crew *crew = malloc(sizeof *crew);
    if (!crew)
        return NULL;
    *crew = (sg_crew){.service = service, .wake = wake, .context = context};
    pthread_mutex_init(&crew->mutex, NULL);
    sg_condition_init(&crew->has_task);
    sg_condition_init(&crew->thread_ended);
    return crew;
}

void sg_crew_free(sg_crew *crew) {
    if (!crew)
        return;
    pthread_mutex_lock(&crew->mutex);
    crew->ending = true;
    pthread_cond_broadcast(&crew->has_task);
    while (crew->threads)
        pthread_cond_wait(&crew->thread_ended, &crew->mutex);
    pthread_mutex_unlock(&crew->mutex);
    pthread_cond_destroy(&crew->has_task);
    pthread_cond_destroy(&crew->thread_ended);
    pthread_mutex_destroy(&crew->mutex);
    free(crew);
}

bool sg_crew_add(sg_crew *crew, sg_task *task) {
    pthread_mutex_lock(&crew->mutex);
    pthread_t thread;
    if (crew->waiting.count >= crew->idle && crew->threads < SG_MAX_THREADS &&
        sg_thread_start(&thread, STACK_BYTES, work_on_tasks, crew) == 0) {
        pthread_detach(thread);
        crew->threads++;
    }
    bool taken = crew->threads > 0;
    if (taken)
        enqueue(&crew->waiting, task);
    pthread_mutex_unlock(&crew->mutex);
    pthread_cond_signal(&crew->has_task);
    return taken;
}

sg_task *sg_crew_collect(sg_crew *crew) {
    pthread_mutex_lock(&crew->mutex);
    sg_task *done = take_all(&crew->done);
    pthread_mutex_unlock(&crew->mutex);
    return done;
}

static bool has_lapsed(const sg_task *task, int64_t now) {
    const sg_message *message = &task->message;
    return !message->in_batch && message->deadline &&
           (task->cancellation.current_is_cancelled ||
            (message->started && now >= message->deadline));
}

sg_task *sg_crew_withdraw_lapsed(sg_crew *crew) {
    int64_t now = sg_now();
    queue lapsed = {0};
    pthread_mutex_lock(&crew->mutex);
    for (sg_task *task = take_all(&crew->waiting), *next; task; task = next) {
        next = task->next;
        enqueue(has_lapsed(task, now) ? &lapsed : &crew->waiting, task);
    }
    pthread_mutex_unlock(&crew->mutex);
    return lapsed.first;
}
