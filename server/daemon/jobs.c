#include "server/daemon/jobs.h"

#include "server/base/limits.h"
#include "solver/z3/threads.h"

#include <stdlib.h>

enum {
    LONGEST_READ_ON_LOOP = 256 << 10,
    /* A request that overruns its turn is run again, so a lone client gets a longer one. */
    TURN_MS = 1,
    LONE_TURN_MS = 5
};

typedef struct sg_job {
    sg_task task; /* first, so that it converts back */
    struct sg_job *later;
    sg_client *client;
    size_t length;
    uint64_t id;
    bool is_single; /* it is known to be one request, with this `id` */
    bool is_ordered, is_running;
    char text[];
} job;

static void send_reply(sg_client *client, sg_buffer *reply) {
    sg_buffer *output = &client->daemon->output;
    output->failed |= reply->failed; /* the connection then closes: silence would hang the client */
    if (reply->length)
        sg_add_frame(output, client->framer.framing, reply->data, reply->length);
    sg_buffer_clear(reply);
}

static void answer_with(sg_client *client, sg_message *message, sg_status refusal,
                        sg_buffer *reply) {
    sg_daemon *daemon = client->daemon;
    sg_answer(daemon->service, &daemon->work, message, &(sg_conditions){.refusal = refusal}, reply);
    send_reply(client, reply);
}

static job **link_to(sg_client *client, const job *target) {
    job **link = &client->jobs;
    while (*link != target)
        link = &(*link)->later;
    return link;
}

static void remove_job(job *done) {
    sg_client *client = done->client;
    *link_to(client, done) = done->later;
    client->count--;
    client->bytes -= done->length;
    client->running -= done->is_running;
    client->ordered -= done->is_ordered;
    client->daemon->service->counters.jobs--;
    sg_buffer_free(&done->task.reply);
    sg_cancellation_destroy(&done->task.cancellation);
    free(done);
}

static void refuse_job(job *refused, sg_status refusal) {
    answer_with(refused->client, &refused->task.message, refusal, &refused->task.reply);
    remove_job(refused);
}

/* Returns false if the job is gone. */
static bool try_to_start(job *waiting, bool state_is_busy) {
    sg_client *client = waiting->client;
    if (waiting->is_single && waiting->task.cancellation.current_is_cancelled) {
        refuse_job(waiting, SG_CANCELLED);
        return false;
    }
    if (client->running >= SG_MAX_RUNNING_PER_CLIENT || (waiting->is_ordered && state_is_busy)) {
        waiting->task.message.started = 0; /* time behind the client's own requests is free */
        return true;
    }
    if (!sg_crew_add(client->daemon->crew, &waiting->task)) {
        refuse_job(waiting, SG_BUSY);
        return false;
    }
    waiting->is_running = true;
    client->running++;
    return true;
}

static void start_jobs(sg_client *client) {
    bool state_is_busy = false;
    for (job *each = client->jobs, *later; each; each = later) {
        later = each->later;
        if (each->is_running || try_to_start(each, state_is_busy))
            state_is_busy |= each->is_ordered;
    }
}

static bool add_job(sg_client *client, const sg_message *message) {
    sg_daemon *daemon = client->daemon;
    if (daemon->service->counters.jobs >= SG_MAX_JOBS || daemon->held_bytes > SG_MAX_HELD_BYTES)
        return false;
    job *added = malloc(sizeof *added + message->length);
    if (!added)
        return false;
    *added = (job){.task = {.message = *message, .reply = daemon->reply, .peer = client->peer},
                   .client = client,
                   .length = message->length,
                   .id = message->id,
                   .is_single = message->deadline && !message->in_batch,
                   .is_ordered = !message->is_stateless};
    daemon->reply = (sg_buffer){0}; /* it may hold the start of a batch's reply */
    added->task.message.text = memcpy(added->text, message->text, message->length);
    sg_cancellation_init(&added->task.cancellation);
    sg_cancellation_begin(&added->task.cancellation, added->id);
    *link_to(client, NULL) = added;
    client->count++;
    client->bytes += added->length;
    client->ordered += added->is_ordered;
    daemon->service->counters.jobs++;
    sg_daemon_keep_watch(daemon);
    return true;
}

/* This runs within a request, so it only marks the jobs. */
static void cancel_request(void *data, uint64_t id) {
    sg_client *client = data;
    for (job *each = client->jobs; each; each = each->later)
        if (!each->is_single || each->id == id)
            sg_cancel_request(&each->task.cancellation, id);
    client->has_news = true;
}

void sg_client_take(sg_client *client, const char *text, size_t length, int64_t now) {
    sg_daemon *daemon = client->daemon;
    int64_t turn_ms = daemon->service->counters.connections > 1 ? TURN_MS : LONE_TURN_MS;
    sg_message message = {text, length, .started = now};
    sg_conditions conditions = {now + turn_ms * SG_NANOSECONDS_PER_MS, client->ordered > 0,
                                .cancel = cancel_request, .client = client, .peer = client->peer};
    if (length <= LONGEST_READ_ON_LOOP &&
        sg_answer(daemon->service, &daemon->work, &message, &conditions, &daemon->reply))
        send_reply(client, &daemon->reply);
    else if (add_job(client, &message))
        client->has_news = true;
    else
        answer_with(client, &message, SG_BUSY, &daemon->reply);
    if (client->has_news)
        start_jobs(client);
    client->has_news = false;
}

void sg_client_refuse(sg_client *client, sg_status status, const char *cause) {
    sg_daemon *daemon = client->daemon;
    daemon->service->counters.malformed++;
    sg_refuse_message(&daemon->work, status, cause, &daemon->reply);
    send_reply(client, &daemon->reply);
}

bool sg_client_has_room(const sg_client *client) {
    return client->count < SG_MAX_JOBS_PER_CLIENT && client->bytes < SG_MAX_JOB_BYTES_PER_CLIENT;
}

void sg_client_cancel_all(sg_client *client) {
    for (job *each = client->jobs; each; each = each->later)
        sg_cancel_all(&each->task.cancellation);
    start_jobs(client);
}

sg_client *sg_job_finish(sg_task *task, bool lapsed) {
    job *done = (job *)task;
    sg_client *client = done->client;
    if (lapsed) {
        refuse_job(done, task->cancellation.current_is_cancelled ? SG_CANCELLED : SG_TIMEOUT);
    } else {
        send_reply(client, &task->reply);
        remove_job(done);
    }
    start_jobs(client);
    return client;
}
