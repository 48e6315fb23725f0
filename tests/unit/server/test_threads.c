/* Many threads in one service, as a host of the C library may have. Run it under ThreadSanitizer.
 */
#include "tests/unit/server/requests.h"

#include <pthread.h>

enum {
    THREADS = 8,
    ROUNDS = 300
};

static sg_service *service;
static char shared_env[ID_BYTES];
static atomic_int wrong_answers;

__attribute__((format(printf, 3, 4))) static void expect(const char *method, const char *wanted,
                                                         const char *format, ...) {
    char params[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(params, sizeof params, format, arguments);
    va_end(arguments);
    char *reply = ask(service, method, params, shared_env);
    if (!strstr(reply, wanted)) {
        wrong_answers++;
        (void)fprintf(stderr, "%s {%s} gave %s\n", method, params, reply);
    }
    free(reply);
}

static void *ask_away(void *data) {
    int thread = *(int *)data;
    for (int i = 0; i < ROUNDS; i++) {
        int top = 10 + (i + thread) % 40;
        expect("decide", "\"true\"", "'symbols':{'n':'0..%d'},'expr':'n <= %d'", top, top + i % 3);
        expect("decide", "\"false\"", "'env':'$','expr':'n > %d'", 64 + i);
        expect("guard_or_false", "\"guard\"", "'env':'$','expr':'n < %d','use_hints':true", top);
        if (i % 10)
            continue;
        expect("env.declare", "\"depth\"", "'env':'$','symbols':{'k%d_%d':'1..'}", thread, i);
        expect("cache.add", "\"entry\"", "'cache':'c','contract':{'inputs':{'x':[%d]}}", top);
        expect("reuse", "\"reuse\"", "'cache':'c','request':{'inputs':{'x':[%d]}}", top);
        expect("status", "\"version\"", "%s", "");
    }
    return NULL;
}

static void threads_share_the_memo_an_environment_and_a_cache(void **state) {
    (void)state;
    sg_service_options options = sg_service_defaults();
    options.timeout_ms = 60000;
    options.memo_bytes = 64 << 10; /* so that scopes are forgotten while they are in use */
    service = sg_service_new(&options);
    char *opened = ask(service, "env.open", "'symbols':{'n':{'min':2,'max':64,'hint':8}}", "");
    assert_true(take_env(opened, shared_env));
    free(opened);
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, ask_away, &numbers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    sg_service_free(service);
    assert_int_equal(wrong_answers, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_the_memo_an_environment_and_a_cache)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
