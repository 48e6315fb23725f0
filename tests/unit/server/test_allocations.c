/* Fails each allocation in turn. A request then gets its usual result or "out of memory", and gets
 * its usual result when it is sent again. AddressSanitizer adds that nothing leaks. */
#include "server/service.h"
#include "tests/support/failing_memory.h"
#include "tests/unit/server/requests.h"

#define SCOPE "'symbols':{'n':{'min':2,'max':64,'hint':8},'k':'1..'},'inputs':{'x':['n','_']}"
#define BOX "'symbols':{'n':{'min':2,'max':64,'hint':8}},'inputs':{'x':['n']}"
#define CONTRACT "{'version':1," BOX ",'guards':['n % 2 == 0','n < 40']}"

typedef struct {
    const char *method, *params;
} step;

static bool is_out_of_memory(const char *reply) {
    return !reply || strstr(reply, "\"code\":-32603");
}

/* Returns whether the allocation with this number was reached. */
static bool run(const step *steps, size_t count, long number, char **usual) {
    sg_service_options options = sg_service_defaults();
    options.timeout_ms = 60000;
    fail_allocation(number, true);
    sg_service *service = sg_service_new(&options);
    char env[ID_BYTES] = "";
    for (size_t i = 0; service && i < count; i++) {
        char *reply = ask(service, steps[i].method, steps[i].params, env);
        /* The change stands if only the reply failed, so the later steps would differ. */
        bool ends = is_out_of_memory(reply) && strchr(steps[i].method, '.');
        if (is_out_of_memory(reply) && !ends) {
            assert_true(allocation_has_failed());
            free(reply);
            reply = ask(service, steps[i].method, steps[i].params, env);
        }
        if (!number) {
            assert_non_null(strstr(reply, "\"result\""));
            usual[i] = strdup(reply);
        }
        if (!ends && !take_env(reply, env))
            assert_string_equal(reply, usual[i]);
        free(reply);
        if (ends)
            break;
    }
    sg_service_free(service);
    bool reached = allocation_has_failed();
    fail_allocation(0, false);
    return reached;
}

static void fail_each_allocation(const step *steps, size_t count) {
    char *usual[16] = {0};
    run(steps, count, 0, usual);
    long number = 1;
    while (run(steps, count, number, usual))
        number++;
    print_message("%ld allocations\n", number - 1);
    assert_true(number > 100);
    for (size_t i = 0; i < count; i++)
        free(usual[i]);
}

#define FAIL_EACH_ALLOCATION(...)                                                                  \
    fail_each_allocation((step[]){__VA_ARGS__}, sizeof((step[]){__VA_ARGS__}) / sizeof(step))

static void questions(void **state) {
    (void)state;
    FAIL_EACH_ALLOCATION({"decide", SCOPE ",'assume':'k <= n','expr':'n//k >= 1','explain':true"},
                         {"decide", SCOPE ",'expr':'n*2**70 % 3 == k'"},
                         {"decide", SCOPE ",'expr':'n*2**70 % 3 == k'"},
                         {"bounds", SCOPE ",'expr':'n - n % 8'"},
                         {"simplify", SCOPE ",'expr':'n//k*k + n % k'"});
}

static void environments(void **state) {
    (void)state;
    FAIL_EACH_ALLOCATION({"env.open", SCOPE}, {"env.push", "'env':'$'"},
                         {"env.assume", "'env':'$','assume':'n % 4 == 0'"},
                         {"guard_or_true", "'env':'$','expr':'n > 20','use_hints':true"},
                         {"env.pop", "'env':'$'"}, {"env.contract", "'env':'$'"},
                         {"env.close", "'env':'$'"});
}

static void contracts(void **state) {
    (void)state;
    FAIL_EACH_ALLOCATION({"check", "'contract':" CONTRACT});
    FAIL_EACH_ALLOCATION({"guard", "'format':'c','contract':" CONTRACT});
    FAIL_EACH_ALLOCATION({"cache.add", "'cache':'c','contract':" CONTRACT},
                         {"reuse", "'cache':'c','request':{'inputs':{'x':[8]}}"},
                         {"reuse", "'cache':'c','request':{" BOX "}"},
                         {"coverage", "'cache':'c','request':{" BOX "}"});
}

int main(void) {
    cJSON_InitHooks(&(cJSON_Hooks){malloc, free}); /* the wrapped `malloc` */
    const struct CMUnitTest tests[] = {cmocka_unit_test(questions), cmocka_unit_test(environments),
                                       cmocka_unit_test(contracts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
