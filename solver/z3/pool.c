#include "solver/z3/pool.h"

#include "solver/base/limits.h"
#include "solver/base/text.h"
#include "solver/z3/process.h"
#include "solver/z3/threads.h"
#include "solver/z3/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static const int64_t ms = SG_NANOSECONDS_PER_MS;

enum {
    GRACE_MS = 25,      /* after its slice, for Z3 to stop by itself */
    MARGIN_MS = 5,      /* by which Z3 is asked to stop before the deadline */
    SAFE_TURN_MS = 50,  /* before a check has to give way to a more urgent one */
    CHECK_COSTS_MS = 4, /* of work, beyond what Z3 counts */
    LONGEST_START_MS = 10000
};

/* The place of one worker. Only the thread that has taken it touches the process. */
typedef struct {
    sg_process process;
    int64_t started;
    bool greeted, taken;
} seat;

typedef struct waiter {
    struct waiter *next;
    pthread_cond_t seated;
    int64_t due;
    seat *seat;
} waiter;

struct sg_pool {
    sg_oracle oracle; /* first, so that it converts back */
    sg_pool_options options;
    sg_spawner *spawner;
    pthread_mutex_t mutex;
    waiter *queue; /* oldest first */
    sg_pool_counts counts;
    seat seats[];
};

typedef enum {
    DONE,
    LATE, /* or cancelled */
    BROKEN,
    OUSTED
} ending;

/* One check's use of a seat. */
typedef struct {
    sg_pool *pool;
    sg_work *work;
    const sg_smt_query *query;
    seat *seat;
    int64_t due; /* when its budget would end on an idle machine */
    int64_t safe_until, likely_end, give_up_at;
    ending ending;
    bool worker_is_idle; /* so it can take another query */
    bool worker_is_new;
    bool was_unread; /* the worker died before it had read the query */
    sg_wire_reply reply;
    char *model;
} turn;

static bool must_stop(const sg_work *work, int64_t time) {
    return (work->cancelled && atomic_load(work->cancelled)) || sg_now() >= time;
}

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static void add_count(sg_pool *pool, uint64_t *count, int change) {
    pthread_mutex_lock(&pool->mutex);
    *count += (uint64_t)change;
    pthread_mutex_unlock(&pool->mutex);
}

static void end_worker(sg_pool *pool, seat *place) {
    if (place->process.pid)
        add_count(pool, &pool->counts.running, -1);
    sg_process_end(&place->process);
    place->greeted = false;
}

static void report_failure(sg_pool *pool, const char *cause) {
    add_count(pool, &pool->counts.failed, 1);
    if (pool->options.on_failure)
        pool->options.on_failure(pool->options.context, cause);
}

/* Prefers one that has a worker, so that a second starts only when two are needed at once. */
static seat *free_seat(sg_pool *pool) {
    seat *found = NULL;
    for (seat *place = pool->seats; place < pool->seats + pool->options.size; place++)
        if (!place->taken && (!found || (place->process.pid && !found->process.pid)))
            found = place;
    return found;
}

static waiter **link_to(sg_pool *pool, const waiter *target) {
    waiter **link = &pool->queue;
    while (*link != target)
        link = &(*link)->next;
    return link;
}

/* Waits in line. NULL if the deadline passes or the request is cancelled first. */
static seat *take_seat(sg_pool *pool, const sg_work *work, int64_t due) {
    pthread_mutex_lock(&pool->mutex);
    waiter me = {.due = due, .seat = free_seat(pool)};
    if (me.seat) {
        me.seat->taken = true;
    } else {
        sg_condition_init(&me.seated);
        *link_to(pool, NULL) = &me;
        while (!me.seat && !must_stop(work, sg_latest(work)))
            sg_wait_until(&me.seated, &pool->mutex,
                          earlier(sg_latest(work), sg_now() + SG_WAIT_STEP));
        if (!me.seat)
            *link_to(pool, &me) = me.next;
        pthread_cond_destroy(&me.seated);
    }
    pthread_mutex_unlock(&pool->mutex);
    return me.seat;
}

/* The pool is locked. */
static void hand_over(seat *place, waiter **link) {
    waiter *next = *link;
    *link = next->next;
    next->seat = place;
    pthread_cond_signal(&next->seated);
}

static void leave_seat(sg_pool *pool, seat *place) {
    pthread_mutex_lock(&pool->mutex);
    if (pool->queue)
        hand_over(place, &pool->queue);
    else
        place->taken = false;
    pthread_mutex_unlock(&pool->mutex);
}

/* A long check yields to one that is due before it ends. That orders the two, so they cannot oust
 * each other in turn. */
static bool give_way(turn *mine) {
    sg_pool *pool = mine->pool;
    pthread_mutex_lock(&pool->mutex);
    waiter **link = &pool->queue;
    while (*link && (*link)->due >= mine->likely_end)
        link = &(*link)->next;
    sg_process ousted = {0};
    if (*link) {
        ousted = mine->seat->process;
        *mine->seat = (seat){.taken = true};
        hand_over(mine->seat, link);
        mine->seat = NULL;
        pool->counts.running--;
        pool->counts.killed++;
    }
    pthread_mutex_unlock(&pool->mutex);
    sg_process_end(&ousted);
    return !mine->seat;
}

static ending await(turn *mine, short event) {
    if (must_stop(mine->work, mine->give_up_at))
        return LATE;
    int64_t now = sg_now();
    if (now >= mine->safe_until && give_way(mine))
        return OUSTED;
    struct timespec step = {0, earlier(SG_WAIT_STEP, mine->give_up_at - now)};
    if (step.tv_nsec > 0)
        ppoll(&(struct pollfd){mine->seat->process.socket, event, 0}, 1, &step, NULL);
    return DONE;
}

/* Sends with POLLOUT and receives with POLLIN. */
static bool transfer(turn *mine, short event, void *bytes, size_t length) {
    for (char *at = bytes; length && mine->ending == DONE;) {
        int socket = mine->seat->process.socket;
        ssize_t count =
            event == POLLIN ? recv(socket, at, length, 0) : send(socket, at, length, MSG_NOSIGNAL);
        if (count > 0) {
            at += count;
            length -= (size_t)count;
        } else {
            bool again = count < 0 && (errno == EAGAIN || errno == EINTR);
            mine->was_unread = count < 0 && (errno == EPIPE || errno == ECONNRESET);
            mine->ending = again ? await(mine, event) : BROKEN;
        }
    }
    return mine->ending == DONE;
}

static bool start_worker(turn *mine) {
    sg_pool *pool = mine->pool;
    if (mine->seat->process.pid)
        report_failure(pool, "an idle worker died or was stopped");
    end_worker(pool, mine->seat);
    int error = sg_process_start(pool->spawner, &mine->seat->process);
    if (error) {
        char buffer[128];
        report_failure(pool, sg_format(mine->work, "a worker could not start: %s",
                                       strerror_r(error, buffer, sizeof buffer)));
        return false;
    }
    mine->worker_is_new = true;
    mine->seat->started = sg_now();
    add_count(pool, &pool->counts.running, 1);
    add_count(pool, &pool->counts.started, 1);
    return true;
}

/* A worker that is still starting when the deadline passes is left for the next check. */
static bool await_greeting(turn *mine) {
    int64_t overdue = mine->seat->started + LONGEST_START_MS * ms;
    mine->give_up_at = earlier(sg_latest(mine->work), overdue);
    sg_wire_greeting greeting;
    if (!transfer(mine, POLLIN, &greeting, sizeof greeting)) {
        if (sg_now() >= overdue)
            mine->ending = BROKEN;
        mine->worker_is_idle = mine->ending == LATE;
        return false;
    }
    if (greeting.version != SG_WIRE_VERSION) {
        mine->ending = BROKEN;
        return false;
    }
    pthread_mutex_lock(&mine->pool->mutex);
    memcpy(mine->pool->counts.z3_version, greeting.z3_version, sizeof greeting.z3_version - 1);
    pthread_mutex_unlock(&mine->pool->mutex);
    return mine->seat->greeted = true;
}

static void ask(turn *mine) {
    const sg_work *work = mine->work;
    int64_t now = sg_now(), left = work->deadline - sg_clock(work);
    int64_t slice = earlier(mine->query->slice, work->counts_work ? left : left - MARGIN_MS * ms);
    slice = slice < ms ? ms : earlier(slice, INT32_MAX * ms);
    mine->safe_until = now + SAFE_TURN_MS * ms;
    mine->likely_end = earlier(now + slice + GRACE_MS * ms, mine->due);
    mine->give_up_at = work->counts_work ? work->backstop : mine->likely_end;
    sg_wire_query header = {mine->query->strategy, work->counts_work, (uint64_t)slice / 1000,
                            mine->query->variable_count, mine->query->length};
    add_count(mine->pool, &mine->pool->counts.checks, 1);
    if (!transfer(mine, POLLOUT, &header, sizeof header) ||
        !transfer(mine, POLLOUT, (char *)mine->query->script, mine->query->length) ||
        !transfer(mine, POLLIN, &mine->reply, sizeof mine->reply))
        return;
    if (mine->reply.answer > SG_SMT_TIMEOUT || mine->reply.length > SG_MAX_TEXT_BYTES) {
        mine->ending = BROKEN;
        return;
    }
    mine->model = sg_alloc_zeroed(mine->work, mine->reply.length + 1);
    mine->worker_is_idle =
        transfer(mine, POLLIN, mine->model, mine->reply.length) && !mine->reply.retiring;
}

static void use_seat(sg_work *work, void *data) {
    turn *mine = data;
    if (must_stop(work, sg_latest(work))) {
        mine->ending = LATE;
        mine->worker_is_idle = true;
    } else if (!sg_process_runs(&mine->seat->process) && !start_worker(mine)) {
        mine->ending = BROKEN;
    } else if (mine->seat->greeted || await_greeting(mine)) {
        ask(mine);
    }
}

static void end_turn(turn *mine) {
    sg_pool *pool = mine->pool;
    if (mine->ending == BROKEN && mine->seat->process.pid)
        report_failure(pool, !mine->seat->greeted ? "a worker ended or hung as it started"
                             : mine->was_unread   ? "an idle worker died"
                                                  : "a worker died during a check");
    if (mine->ending == LATE && !mine->worker_is_idle)
        add_count(pool, &pool->counts.killed, 1);
    if (!mine->worker_is_idle)
        end_worker(pool, mine->seat);
    leave_seat(pool, mine->seat);
}

static sg_smt_answer read_model(sg_work *work, const char *text, size_t count, sg_int *model) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(text, " ");
        if (length > SG_MAX_INTEGER_BITS / 4) /* too wide to confirm */
            return SG_SMT_UNKNOWN;
        if (!text[length] || !sg_int_parse(work, text, length, 10, &model[i]))
            return SG_SMT_FAILED;
        text += length + 1;
    }
    return SG_SMT_SAT;
}

/* A check that used up its slice costs just that, however far past it Z3 stopped. */
static void charge(sg_work *work, const sg_smt_query *query, const sg_wire_reply *reply) {
    int64_t slice = earlier(query->slice, INT32_MAX * ms);
    int64_t used =
        reply->answer == SG_SMT_TIMEOUT
            ? slice
            : earlier(slice, CHECK_COSTS_MS * ms + (int64_t)(reply->work_us % UINT32_MAX) * 1000);
    work->steps += used > 0 ? (uint64_t)used / SG_NANOSECONDS_PER_STEP : 0;
}

static sg_smt_answer check(sg_oracle *oracle, sg_work *work, const sg_smt_query *query,
                           sg_int *model) {
    sg_pool *pool = (sg_pool *)oracle;
    int64_t left = work->deadline - sg_clock(work);
    int64_t due = work->counts_work ? sg_now() + earlier(left, INT32_MAX * ms) : work->deadline;
    turn mine;
    do {
        mine = (turn){pool, work, query, take_seat(pool, work, due), due, .safe_until = INT64_MAX};
        if (!mine.seat) {
            mine.ending = LATE;
            break;
        }
        sg_status status = sg_try(work, use_seat, &mine);
        if (mine.seat)
            end_turn(&mine);
        if (status != SG_OK)
            sg_fail_again(work);
    } while (mine.ending == OUSTED || (mine.was_unread && !mine.worker_is_new));
    if (work->counts_work && mine.ending == DONE)
        charge(work, query, &mine.reply);
    if ((work->cancelled && atomic_load(work->cancelled)) ||
        (work->counts_work && mine.ending == LATE))
        sg_check_budget(work);
    if (mine.ending != DONE)
        return mine.ending == LATE ? SG_SMT_TIMEOUT : SG_SMT_FAILED;
    if (mine.reply.answer != SG_SMT_SAT)
        return (sg_smt_answer)mine.reply.answer;
    return read_model(work, mine.model, query->variable_count, model);
}

sg_pool *sg_pool_new(const sg_pool_options *options) {
    size_t size = options->size ? options->size : 1;
    sg_pool *pool = calloc(1, sizeof *pool + size * sizeof(seat));
    if (!pool)
        return NULL;
    pool->oracle.check = check;
    pool->options = *options;
    pool->options.size = size;
    pthread_mutex_init(&pool->mutex, NULL);
    pool->spawner = sg_spawner_new(options->program);
    if (pool->spawner)
        return pool;
    sg_pool_free(pool);
    return NULL;
}

void sg_pool_free(sg_pool *pool) {
    if (!pool)
        return;
    for (size_t i = 0; i < pool->options.size; i++)
        sg_process_end(&pool->seats[i].process);
    sg_spawner_free(pool->spawner);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}

sg_oracle *sg_pool_oracle(sg_pool *pool) {
    return &pool->oracle;
}

sg_pool_counts sg_pool_count(sg_pool *pool) {
    pthread_mutex_lock(&pool->mutex);
    sg_pool_counts counts = pool->counts;
    pthread_mutex_unlock(&pool->mutex);
    return counts;
}
