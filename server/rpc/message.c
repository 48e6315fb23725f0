#include "server/rpc/message.h"

#include "server/base/limits.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/errors.h"
#include "server/rpc/record.h"
#include "server/state/state.h"

enum {
    LONG_PARAMS_BYTES = 6 << 10 /* about a millisecond of work */
};

/* One request on its way from text to reply. */
typedef struct {
    sg_message *message;
    sg_scanner scanner;
    sg_request *request;
    sg_call call;
    bool is_scanned, is_valid, is_past_batch;
    int code; /* for a failure at this point, if it is one of the specification's */
    sg_result result;
    sg_buffer *reply;
} exchange;

/* Nothing in a batch may run unless all of it is JSON. */
static void check_batch(exchange *turn) {
    sg_scanner ahead = turn->scanner;
    size_t length = 0;
    for (; sg_scan_item(&ahead, !length); length++)
        sg_scan_value(&ahead);
    sg_scan_finish(&ahead);
    turn->code = SG_INVALID_REQUEST;
    if (!length)
        sg_fail(ahead.work, SG_INVALID, "the batch is empty");
    if (length > SG_MAX_BATCH_LENGTH)
        sg_fail(ahead.work, SG_LIMIT, "the batch has more requests than the limit of %d",
                SG_MAX_BATCH_LENGTH);
    turn->message->in_batch = true;
}

/* Returns false at the end of a batch. */
static bool scan_request(sg_work *work, exchange *turn) {
    sg_message *message = turn->message;
    if (message->length > SG_MAX_MESSAGE_BYTES)
        sg_fail(work, SG_LIMIT, SG_MESSAGE_TOO_LONG, SG_MAX_MESSAGE_BYTES >> 20);
    turn->code = SG_PARSE_ERROR;
    turn->scanner = sg_scan_start(work, message->text, message->length);
    if (message->batch_offset) {
        turn->scanner.at = message->text + message->batch_offset;
        turn->scanner.depth = 1;
    } else if (sg_scan_peek(&turn->scanner) == '[') {
        check_batch(turn);
    }
    if (message->in_batch && !sg_scan_item(&turn->scanner, !message->batch_offset))
        return false;
    sg_request_scan(&turn->scanner, turn->request);
    if (!message->in_batch)
        sg_scan_finish(&turn->scanner);
    turn->is_scanned = true;
    return true;
}

static uint64_t id_hash(sg_work *work, const sg_request *request) {
    return request->id.start ? sg_id_hash(sg_span_json(work, request->id)) : 0;
}

static void set_budget(sg_work *work, exchange *turn) {
    const sg_conditions *conditions = turn->call.conditions;
    sg_service *service = turn->call.service;
    if (conditions->cancellation) {
        sg_cancellation_begin(conditions->cancellation, id_hash(work, turn->request));
        work->cancelled = &conditions->cancellation->current_is_cancelled;
    }
    sg_set_budget(&turn->call, turn->message->started);
    turn->message->deadline = sg_latest(work);
    work->defer_at = conditions->defer_at;
    work->oracle = service->pool ? sg_pool_oracle(service->pool) : NULL;
    work->verify = service->options.verify;
}

static void check_conditions(sg_work *work, const exchange *turn, bool touches_state) {
    const sg_conditions *conditions = turn->call.conditions;
    if (conditions->refusal == SG_BUSY)
        sg_fail(work, SG_BUSY, "the daemon has too much work queued; try again");
    if (conditions->refusal == SG_CANCELLED || (work->cancelled && *work->cancelled))
        sg_fail(work, SG_CANCELLED, "the request was cancelled");
    if (turn->reply->length > SG_MAX_BATCH_REPLY_BYTES)
        sg_fail(work, SG_LIMIT, "the reply to the batch is longer than the limit of %d MiB",
                SG_MAX_BATCH_REPLY_BYTES >> 20);
    if (touches_state && conditions->state_is_busy)
        sg_fail(work, SG_DEFERRED, "an earlier request is not done");
}

static void run_request(sg_work *work, void *data) {
    exchange *turn = data;
    turn->is_past_batch = !scan_request(work, turn);
    if (turn->is_past_batch)
        return;
    turn->code = SG_INVALID_REQUEST;
    if (turn->request->problem)
        sg_fail(work, SG_INVALID, "%s", turn->request->problem);
    turn->is_valid = true;
    turn->code = SG_METHOD_NOT_FOUND;
    const sg_method *method = sg_find_method(work, turn->request->method);
    turn->code = 0;
    bool touches_state = sg_touches_state(method, turn->request);
    turn->message->is_stateless = !touches_state && !turn->message->in_batch;
    set_budget(work, turn);
    check_conditions(work, turn, touches_state);
    if (work->defer_at && method->thorough && turn->request->params.length > LONG_PARAMS_BYTES)
        sg_fail(work, SG_DEFERRED, "the request is too long for the event loop");
    turn->result = sg_dispatch(&turn->call, method);
}

static void begin_reply(sg_buffer *reply, sg_span id) {
    SG_BUFFER_ADD_LITERAL(reply, "{\"jsonrpc\":\"2.0\",\"id\":");
    sg_buffer_add(reply, id.start ? id.start : "null", id.start ? id.length : strlen("null"));
}

typedef struct {
    sg_error error;
    int code;
    sg_text text;
} failure;

static void write_error(sg_work *work, void *data) {
    failure *what = data;
    sg_json_write(work, &what->text, sg_error_json(work, &what->error, what->code));
}

static void add_error(sg_work *work, failure *what, sg_span id, sg_buffer *reply) {
    if (what->error.status == SG_LIMIT || what->error.status == SG_NO_MEMORY)
        what->code = 0;    /* the message itself may be in order */
    work->arena.limit = 0; /* which may be what the request ran into */
    begin_reply(reply, id);
    SG_BUFFER_ADD_LITERAL(reply, ",\"error\":");
    if (sg_try(work, write_error, what) == SG_OK)
        sg_buffer_add(reply, what->text.data, what->text.length);
    else
        SG_BUFFER_ADD_LITERAL(reply, "{\"code\":-32603,\"message\":\"out of memory\"}");
    SG_BUFFER_ADD_LITERAL(reply, "}");
}

static void add_reply(sg_work *work, exchange *turn, sg_status status) {
    sg_span id = turn->is_scanned ? turn->request->id : (sg_span){0};
    if (turn->is_valid && !id.start)
        return;
    if (turn->message->in_batch)
        sg_buffer_add(turn->reply, turn->reply->length ? "," : "[", 1);
    if (status != SG_OK) {
        add_error(work, &(failure){work->error, turn->code, {0}}, id, turn->reply);
        return;
    }
    begin_reply(turn->reply, id);
    SG_BUFFER_ADD_LITERAL(turn->reply, ",\"result\":");
    sg_buffer_add(turn->reply, turn->result.text.data, turn->result.text.length);
    SG_BUFFER_ADD_LITERAL(turn->reply, "}");
}

static void note_id(sg_work *work, void *data) {
    exchange *turn = data;
    turn->message->id = id_hash(work, turn->request);
}

typedef enum {
    ANSWERED,
    PUT_OFF,
    MORE_IN_BATCH
} progress;

static progress conclude(sg_work *work, exchange *turn, sg_status status) {
    sg_message *message = turn->message;
    if (turn->is_past_batch)
        return ANSWERED;
    if (status == SG_DEFERRED) {
        turn->call.service->counters.deferred++;
        if (!message->in_batch)
            sg_try(work, note_id, turn);
        return PUT_OFF;
    }
    if (turn->is_valid)
        sg_record(&turn->call, status,
                  status != SG_OK           ? SG_BY_ERROR
                  : turn->result.remembered ? SG_BY_MEMORY
                                            : (int)turn->call.by,
                  message->started);
    else
        turn->call.service->counters.malformed++;
    add_reply(work, turn, status);
    if (!message->in_batch || !turn->is_scanned)
        return ANSWERED;
    message->batch_offset = (size_t)(turn->scanner.at - message->text);
    message->started = 0;
    return MORE_IN_BATCH;
}

static progress answer_next(sg_service *service, sg_work *work, sg_message *message,
                            const sg_conditions *conditions, sg_buffer *reply) {
    sg_request request; /* large, and so not cleared */
    exchange turn = {message, .request = &request, .reply = reply,
                     .call = {work, service, .request = &request, .conditions = conditions}};
    if (!message->started)
        message->started = sg_now();
    sg_work_begin(work, INT64_MAX);
    sg_status status = sg_try(work, run_request, &turn);
    sg_lift_budget(work);
    progress made = conclude(work, &turn, status);
    sg_call_end(&turn.call, status == SG_OK);
    return made;
}

bool sg_answer(sg_service *service, sg_work *work, sg_message *message,
               const sg_conditions *conditions, sg_buffer *reply) {
    progress made;
    do {
        made = answer_next(service, work, message, conditions, reply);
        if (made == MORE_IN_BATCH && conditions->defer_at && sg_now() >= conditions->defer_at)
            made = PUT_OFF;
    } while (made == MORE_IN_BATCH);
    if (made == ANSWERED && message->in_batch && reply->length)
        SG_BUFFER_ADD_LITERAL(reply, "]");
    sg_work_begin(work, INT64_MAX); /* gives back what a large request took */
    return made == ANSWERED;
}

void sg_refuse_message(sg_work *work, sg_status status, const char *cause, sg_buffer *reply) {
    failure what = {.error.status = status, .code = status == SG_SYNTAX ? SG_PARSE_ERROR : 0};
    memcpy(what.error.message, cause, strnlen(cause, sizeof what.error.message - 1));
    sg_work_begin(work, INT64_MAX);
    add_error(work, &what, (sg_span){0}, reply);
}
