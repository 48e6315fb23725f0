/* The event loop's life: starting, keeping watch, draining and ending. */
#include "server/base/limits.h"
#include "server/daemon/connection.h"
#include "server/daemon/heap.h"
#include "solver/z3/worker.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    WATCH_MS = 10,
    SWEEP_MS = 5000,
    DRAIN_MS = 3000,
    CANCEL_MS = 500,
    SPARE_DESCRIPTORS = 32
};

static const int ending_signals[] = {SIGTERM, SIGINT, SIGHUP};

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void end_if_drained(sg_daemon *daemon) {
    if (daemon->phase != SG_SERVING && !daemon->connections)
        uv_walk(&daemon->loop, close_handle, NULL);
}

static void cancel_jobs(sg_connection *connection) {
    sg_client_cancel_all(&connection->client);
    sg_connection_carry_on(connection);
}

static void on_patience_over(uv_timer_t *timer);

/* Each call goes one step further: finish what has been sent, cancel it, hang up. */
static void wind_down(sg_daemon *daemon, const char *cause) {
    if (daemon->phase == SG_SERVING) {
        SG_LOG(daemon->service->log, SG_LOG_INFO, "draining", {"cause", .text = cause});
        daemon->phase = SG_DRAINING;
        sg_listener_remove(&daemon->listener);
        close_handle((uv_handle_t *)&daemon->server, NULL);
        uv_timer_start(&daemon->end, on_patience_over, DRAIN_MS, CANCEL_MS);
        sg_for_each_connection(daemon, sg_connection_drain);
    } else if (daemon->phase == SG_DRAINING) {
        daemon->phase = SG_CANCELLING;
        uv_timer_again(&daemon->end);
        sg_for_each_connection(daemon, cancel_jobs);
    } else {
        sg_for_each_connection(daemon, sg_connection_close);
    }
    end_if_drained(daemon);
}

static void on_patience_over(uv_timer_t *timer) {
    wind_down(timer->loop->data, "idle");
}

static void on_signal(uv_signal_t *handle, int number) {
    wind_down(handle->loop->data, strsignal(number));
}

static void start_idle_clock(sg_daemon *daemon) {
    if (daemon->options.idle_exit_ms && daemon->phase == SG_SERVING && !daemon->connections)
        uv_timer_start(&daemon->end, on_patience_over, (uint64_t)daemon->options.idle_exit_ms, 0);
}

void sg_daemon_lost_connection(sg_daemon *daemon, bool was_stdio) {
    if (was_stdio && daemon->phase == SG_SERVING)
        wind_down(daemon, "end of input");
    start_idle_clock(daemon);
    end_if_drained(daemon);
}

static void finish_jobs(sg_task *task, bool lapsed) {
    while (task) {
        sg_task *next = task->next;
        sg_connection_carry_on((sg_connection *)sg_job_finish(task, lapsed));
        task = next;
    }
}

static void on_jobs_done(uv_async_t *async) {
    finish_jobs(sg_crew_collect(((sg_daemon *)async->loop->data)->crew), false);
}

static void wake_loop(void *daemon) {
    uv_async_send(&((sg_daemon *)daemon)->jobs_done);
}

static void accept_client(sg_daemon *daemon) {
    /* libuv announces no further client until this one has been taken. */
    daemon->client_is_waiting = !sg_connection_accept(daemon);
    if (daemon->client_is_waiting)
        sg_daemon_keep_watch(daemon);
    uv_timer_stop(&daemon->end);
}

static void on_client(uv_stream_t *server, int status) {
    if (status == 0)
        accept_client(server->loop->data);
}

static void on_watch(uv_timer_t *timer) {
    sg_daemon *daemon = timer->loop->data;
    if (!daemon->service->counters.jobs)
        uv_timer_stop(timer);
    if (daemon->client_is_waiting && daemon->phase == SG_SERVING)
        accept_client(daemon);
    sg_for_each_connection(daemon, sg_connection_check_peer);
    finish_jobs(sg_crew_withdraw_lapsed(daemon->crew), true);
}

void sg_daemon_keep_watch(sg_daemon *daemon) {
    if (!uv_is_active((uv_handle_t *)&daemon->watch))
        uv_timer_start(&daemon->watch, on_watch, WATCH_MS, WATCH_MS);
}

/* Waking a core that sleeps takes about as long as answering. Other work still goes first. */
static void on_spin(uv_idle_t *idle) {
    const sg_daemon *daemon = idle->loop->data;
    if (sg_now() >= daemon->spin_until || daemon->service->counters.jobs)
        uv_idle_stop(idle);
    else
        sched_yield();
}

void sg_daemon_expect_more(sg_daemon *daemon) {
    if (!daemon->options.spin_us || daemon->phase != SG_SERVING)
        return;
    daemon->spin_until = sg_now() + 1000 * daemon->options.spin_us;
    uv_idle_start(&daemon->spin, on_spin);
}

static void on_sweep(uv_timer_t *timer) {
    sg_service_expire(((sg_daemon *)timer->loop->data)->service);
}

/* Past the limit on descriptors, libuv drops new clients in silence and no worker can start. */
static size_t connection_limit(const sg_service *service) {
    rlim_t spare = SPARE_DESCRIPTORS + 2 * service->options.workers;
    rlim_t wanted = SG_MAX_CONNECTIONS + spare;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < wanted) {
        files.rlim_cur = files.rlim_max < wanted ? files.rlim_max : wanted;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    return files.rlim_cur >= wanted ? SG_MAX_CONNECTIONS
           : files.rlim_cur > spare ? files.rlim_cur - spare
                                    : 1;
}

static void require(sg_work *work, int result, const char *action) {
    if (result < 0)
        sg_fail(work, SG_INVALID, "cannot %s: %s", action, uv_strerror(result));
}

static void watch_signals(sg_work *work, sg_daemon *daemon) {
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SG_COUNT_OF(ending_signals); i++) {
        struct sigaction inherited;
        sigaction(ending_signals[i], NULL, &inherited);
        if (ending_signals[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
            continue; /* nohup */
        require(work, uv_signal_init(&daemon->loop, &daemon->signals[i]), "watch signals");
        uv_signal_start(&daemon->signals[i], on_signal, ending_signals[i]);
    }
}

static void open_streams(sg_work *work, sg_daemon *daemon) {
    int in = sg_stream_open(&daemon->streams, STDIN_FILENO);
    require(work, in < 0 ? -errno : 0, "read standard input");
    int out = sg_stream_open(&daemon->streams, STDOUT_FILENO);
    require(work, out < 0 ? -errno : sg_connection_open(daemon, in, out), "use standard output");
}

static void start(sg_work *work, void *data) {
    sg_daemon *daemon = data;
    const sg_daemon_options *options = &daemon->options;
    uv_pipe_init(&daemon->loop, &daemon->server, 0);
    uv_idle_init(&daemon->loop, &daemon->next_round);
    uv_idle_init(&daemon->loop, &daemon->spin);
    uv_timer_init(&daemon->loop, &daemon->watch);
    uv_timer_init(&daemon->loop, &daemon->sweep);
    uv_timer_init(&daemon->loop, &daemon->end);
    require(work, uv_async_init(&daemon->loop, &daemon->jobs_done, on_jobs_done), "start");
    daemon->crew = sg_crew_new(daemon->service, wake_loop, daemon);
    require(work, daemon->crew ? 0 : UV_ENOMEM, "start");
    daemon->connection_limit = connection_limit(daemon->service);
    sg_heap_prepare();
    watch_signals(work, daemon);
    if (options->socket_path) {
        int server = sg_listen(work, &daemon->listener, options->socket_path, options->socket_mode);
        require(work, uv_pipe_open(&daemon->server, server), "listen");
        require(work, uv_listen((uv_stream_t *)&daemon->server, SOMAXCONN, on_client), "listen");
    }
    if (options->stdio)
        open_streams(work, daemon);
    uv_timer_start(&daemon->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
    start_idle_clock(daemon);
    options->on_ready(options->context);
    SG_LOG(daemon->service->log, SG_LOG_INFO, "ready", {"version", .text = SG_VERSION},
           {"pid", .number = getpid()},
           {"on", .text = options->socket_path ? options->socket_path : "stdio"});
}

/* Returns the `errno` with which a reply on standard output was lost, or 0. */
static int free_daemon(sg_daemon *daemon) {
    sg_crew_free(daemon->crew);
    sg_streams_restore(&daemon->streams);
    sg_work_free(&daemon->work);
    sg_buffer_free(&daemon->reply);
    sg_buffer_free(&daemon->output);
    int error = daemon->streams.write_error;
    free(daemon);
    return error;
}

void sg_daemon_run(sg_work *work, sg_service *service, const sg_daemon_options *options) {
    sg_daemon *daemon = calloc(1, sizeof *daemon);
    int error = daemon ? uv_loop_init(&daemon->loop) : UV_ENOMEM;
    if (error) {
        free(daemon);
        sg_fail(work, SG_INVALID, "cannot start: %s", uv_strerror(error));
    }
    daemon->loop.data = daemon;
    daemon->options = *options;
    daemon->service = service;
    sg_status status = sg_try(work, start, daemon);
    if (status != SG_OK) {
        daemon->phase = SG_CANCELLING;
        sg_listener_remove(&daemon->listener);
        wind_down(daemon, NULL);
    }
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    error = free_daemon(daemon);
    if (status != SG_OK)
        sg_fail_again(work);
    require(work, -error, "write replies to standard output");
    SG_LOG(service->log, SG_LOG_INFO, "stopped",
           {"connections", .number = (int64_t)service->counters.accepted});
}

void sg_daemon_work(void) {
    sg_worker_run();
}
