/* What must hold of the JSON that shapeguard writes, whatever it was given. */
#ifndef SG_FUZZ_REPLIES_H
#define SG_FUZZ_REPLIES_H

#include "guards/bytes/json/json.h"
#include "server/service.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    const char *text;
    size_t length;
    const cJSON *json;
} document;

static inline void parse(sg_work *work, void *data) {
    document *it = data;
    it->json = sg_json_parse(work, it->text, it->length);
}

static inline void require_json_object(sg_work *work, const char *text) {
    document it = {text, strlen(text), NULL};
    sg_status status = sg_try(work, parse, &it);
    REQUIRE(status == SG_OK ? cJSON_IsObject(it.json) : status != SG_SYNTAX);
}

static inline sg_service *new_service(void) {
    sg_service_options options = sg_service_defaults();
    options.timeout_ms = 20;
    options.memo_bytes = 1 << 16;
    return sg_service_new(&options);
}

/* One line, with a result or an error that is not an internal one. */
static inline void require_reply(sg_work *work, sg_service *service, const char *message,
                                 size_t length) {
    if (memmem(message, length, "timeout_ms", strlen("timeout_ms")))
        return; /* it might rightly take hours */
    work->deadline = INT64_MAX;
    char *text = sg_service_answer(service, message, length);
    REQUIRE(text && !strchr(text, '\n'));
    document reply = {text, strlen(text), NULL};
    if (reply.length) {
        REQUIRE(sg_try(work, parse, &reply) == SG_OK);
        const cJSON *first = cJSON_IsArray(reply.json) ? reply.json->child : reply.json;
        const cJSON *error = sg_json_member(first, "error");
        REQUIRE(!error != !sg_json_member(first, "result"));
        REQUIRE(!error || strcmp(sg_json_member_text(error, "code"), "-32603") != 0);
    }
    free(text);
}

#endif
