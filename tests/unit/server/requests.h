/* Requests to a service, written without escapes. */
#ifndef SG_TEST_REQUESTS_H
#define SG_TEST_REQUESTS_H

#include "guards/bytes/json/json.h"
#include "server/service.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    ID_BYTES = 64
};

/* In `params`, ' stands for " and $ for `env`. The caller frees the reply. */
static inline char *ask(sg_service *service, const char *method, const char *params,
                        const char *env) {
    char text[1024];
    size_t before = strcspn(params, "$");
    int length = snprintf(
        text, sizeof text, "{'jsonrpc':'2.0','id':1,'method':'%s','params':{%.*s%s%s}}", method,
        (int)before, params, params[before] ? env : "", params + before + (params[before] != '\0'));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return sg_service_answer(service, text, (size_t)length);
}

/* Copies the id from the reply to env.open. False for any other reply. */
static inline bool take_env(const char *reply, char env[ID_BYTES]) {
    const char *member = strstr(reply, "\"env\":");
    return member && sscanf(member, "\"env\":\"%63[^\"]", env) == 1;
}

#endif
