#include "server/rpc/method.h"

/* Each stands for `sg_NAME_method`. The most frequent come first. */
// clang-format off
#define METHODS(METHOD) \
    METHOD(decide) \
    METHOD(guard_or_true) \
    METHOD(guard_or_false) \
    METHOD(reuse) \
    METHOD(bounds) \
    METHOD(simplify) \
    METHOD(fits) \
    METHOD(point) \
    METHOD(env_open) \
    METHOD(env_declare) \
    METHOD(env_assume) \
    METHOD(env_push) \
    METHOD(env_pop) \
    METHOD(env_contract) \
    METHOD(env_close) \
    METHOD(check) \
    METHOD(guard) \
    METHOD(coverage) \
    METHOD(diff) \
    METHOD(nearest) \
    METHOD(sizes) \
    METHOD(import) \
    METHOD(shapes) \
    METHOD(repair) \
    METHOD(explain) \
    METHOD(cache_add) \
    METHOD(cache_list) \
    METHOD(cache_remove) \
    METHOD(cache_clear) \
    METHOD(cache_drop) \
    METHOD(cache_dump) \
    METHOD(cache_load) \
    METHOD(status) \
    METHOD(discover) \
    METHOD(cancel)
// clang-format on

#define DECLARE(name) extern const sg_method sg_##name##_method;
#define LIST(name) &sg_##name##_method,

METHODS(DECLARE)

const sg_method *const sg_methods[] = {METHODS(LIST) NULL};
