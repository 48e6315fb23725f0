/* What the service makes of a proof that Z3 refutes. The solver has no known fault that would cause
 * one, so the linker puts a function that reports one in the place of `sg_decide`. */
#include "solver/decide.h"
#include "tests/unit/server/requests.h"

#include <unistd.h>

sg_decision __wrap_sg_decide(sg_work *work, sg_scope *scope, const sg_term *question);

sg_decision __wrap_sg_decide(sg_work *work, sg_scope *scope, const sg_term *question) {
    (void)scope;
    (void)question;
    sg_fail(work, work->verify ? SG_DISPUTED : SG_INVALID, "Z3 disagrees");
}

static void expect(sg_service *service, const char *method, const char *params, const char *text) {
    char *reply = ask(service, method, params, "");
    assert_non_null(strstr(reply, text));
    free(reply);
}

static void a_dispute_is_an_error_a_count_and_a_line_in_the_log(void **state) {
    (void)state;
    FILE *log = tmpfile();
    int original = dup(STDERR_FILENO);
    dup2(fileno(log), STDERR_FILENO);
    sg_service_options options = sg_service_defaults();
    options.timeout_ms = 60000;
    options.verify = true;
    options.log_level = SG_LOG_ERROR;
    sg_service *service = sg_service_new(&options);
    for (int i = 0; i < 2; i++)
        expect(service, "decide", "'expr':'2 > 1'", "\"kind\":\"disputed\"");
    expect(service, "status", "", "\"disputed\":2");
    sg_service_free(service);
    dup2(original, STDERR_FILENO);

    char line[1024] = "";
    rewind(log);
    assert_non_null(fgets(line, sizeof line, log));
    assert_non_null(strstr(line, "\"level\":\"error\",\"event\":\"disputed\""));
    assert_non_null(strstr(line, "\"expr\":\"2 > 1\""));
    (void)fclose(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dispute_is_an_error_a_count_and_a_line_in_the_log)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
