/* The public C interface, in process and through a daemon. SHAPEGUARD_BIN names the program. */
#include <shapeguard/shapeguard.h>

#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    GENEROUS_MS = 20000
};

#define OK(call) assert_int_equal(call, SHAPEGUARD_OK)

/* It varies, and only Z3 finds where it is true. */
static const char FOR_Z3[] =
    "1009*a + 2003*b + 3001*c == 60000123 and a > b + 777 and b > c + 555 and c > 99";

static shapeguard_verdict verdict_of(shapeguard_env *env, const char *question) {
    shapeguard_verdict verdict;
    OK(shapeguard_decide(env, question, &verdict));
    return verdict;
}

static void ask_questions(shapeguard_env *env) {
    OK(shapeguard_declare(env, "n", 4, 64));
    assert_int_equal(verdict_of(env, "n//2 <= n"), SHAPEGUARD_ALWAYS);
    assert_int_equal(verdict_of(env, "n < 4"), SHAPEGUARD_NEVER);
    bool value;
    OK(shapeguard_guard_or_true(env, "n % 8 != 0", &value));
    assert_true(value);
    OK(shapeguard_guard_or_false(env, "n % 8 == 0", &value));
    assert_false(value);

    OK(shapeguard_push(env));
    OK(shapeguard_assume(env, "n % 8 == 0"));
    OK(shapeguard_guard_or_true(env, "n % 8 != 0", &value));
    assert_false(value);
    shapeguard_range range;
    OK(shapeguard_bounds(env, "n + 1", &range));
    assert_true(range.exact && range.min == 9 && range.max == 65 && range.modulus == 8 &&
                range.remainder == 1);
    OK(shapeguard_bounds(env, "n << 58", &range));
    assert_true(range.has_min && !range.has_max && !range.exact);
    const char *simplified;
    OK(shapeguard_simplify(env, "(n + 7)//8*8 > 9", &simplified));
    assert_string_equal(simplified, "n > 9");
    assert_int_equal(verdict_of(env, simplified), SHAPEGUARD_VARIES);
    OK(shapeguard_pop(env));
    assert_int_equal(verdict_of(env, "n % 8 == 0"), SHAPEGUARD_VARIES);
}

static void ask_in_c(shapeguard *handle) {
    shapeguard_env *env;
    OK(shapeguard_env_open_in(handle, "c", &env));
    OK(shapeguard_declare(env, "n", 0, INT32_MAX));
    OK(shapeguard_let(env, "tiles", "(n + 127) / 128"));
    assert_int_equal(verdict_of(env, "tiles * 128 >= n && -n / 2 * 2 >= -n"), SHAPEGUARD_ALWAYS);
    assert_false(shapeguard_may_raise(handle, NULL));
    const char *text;
    assert_int_equal(verdict_of(env, "1 / n >= 0"), SHAPEGUARD_ALWAYS);
    assert_true(shapeguard_may_raise(handle, &text));
    assert_string_equal(text, "{\"n\":0}");
    assert_int_equal(shapeguard_limit_met(handle), SHAPEGUARD_NO_LIMIT);

    shapeguard_fit fit;
    OK(shapeguard_fits(env, "tiles", 32, &fit));
    assert_false(fit.fits);
    assert_string_equal(fit.subexpression, "n + 127");
    OK(shapeguard_fits(env, "tiles", 64, &fit));
    assert_true(fit.fits);
    int64_t n;
    OK(shapeguard_assume(env, "tiles == 3"));
    OK(shapeguard_point(env, (const char *[]){"n"}, 1, &n));
    assert_int_equal(n, 257);
    shapeguard_env_close(env);

    OK(shapeguard_nearest(handle, "{\"symbols\":{\"k\":\"1..\"},\"inputs\":{\"x\":[\"8*k\"]}}",
                          "{\"x\":[9]}", &text));
    assert_string_equal(text, "{\"above\":{\"x\":[16]},\"below\":{\"x\":[8]},\"exact\":true}");
}

static void make_mistakes(shapeguard *handle, shapeguard_env *env) {
    bool value = false;
    assert_int_equal(shapeguard_guard_or_true(env, "n >", &value), SHAPEGUARD_SYNTAX);
    assert_true(value);
    assert_int_equal(shapeguard_error_column(handle), 4);
    assert_int_equal(shapeguard_assume(env, "N > 1"), SHAPEGUARD_UNKNOWN_SYMBOL);
    assert_non_null(strstr(shapeguard_error(handle), "did you mean 'n'"));
    assert_int_equal(shapeguard_assume(env, "n > 64"), SHAPEGUARD_CONTRADICTION);
    assert_int_equal(shapeguard_assume(env, NULL), SHAPEGUARD_INVALID);
    assert_int_equal(shapeguard_declare(env, "\"}", 0, 1), SHAPEGUARD_INVALID);
    assert_int_equal(shapeguard_pop(env), SHAPEGUARD_INVALID);
    const char *result;
    assert_int_equal(shapeguard_call(handle, "decide", "[]", &result), SHAPEGUARD_INVALID);
    assert_null(result);
    OK(shapeguard_call(handle, "simplify", "{\"expr\":\n \"2**64 + 1\"}", &result));
    assert_string_equal(result, "{\"expr\":\"18446744073709551617\"}");
    assert_string_equal(shapeguard_error(handle), "");
}

static void use(shapeguard *handle, shapeguard_verdict needing_z3) {
    shapeguard_set_timeout(handle, GENEROUS_MS);
    ask_in_c(handle);
    shapeguard_env *env;
    OK(shapeguard_env_open(handle, &env));
    ask_questions(env);
    make_mistakes(handle, env);
    for (const char *const *name = (const char *const[]){"a", "b", "c", NULL}; *name; name++)
        OK(shapeguard_declare(env, *name, 0, INT64_MAX));
    assert_int_equal(verdict_of(env, FOR_Z3), needing_z3);
    shapeguard_env_close(env);
}

static void in_process_z3_runs_in_a_child(void **state) {
    (void)state;
    shapeguard *handle;
    OK(shapeguard_open(0, NULL, &handle));
    use(handle, SHAPEGUARD_VARIES);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), 0);
    shapeguard_close(handle);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void without_z3_nothing_is_started(void **state) {
    (void)state;
    shapeguard *handle;
    OK(shapeguard_open(SHAPEGUARD_WITHOUT_Z3, NULL, &handle));
    use(handle, SHAPEGUARD_UNKNOWN);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    shapeguard_close(handle);
}

static void a_missing_worker_only_loses_answers(void **state) {
    (void)state;
    shapeguard *handle;
    OK(shapeguard_open(0, "/no/such/program", &handle));
    use(handle, SHAPEGUARD_UNKNOWN);
    shapeguard_close(handle);
}

static pid_t start_daemon(char *path) {
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ready[1], STDOUT_FILENO);
    char *program = getenv("SHAPEGUARD_BIN");
    char *arguments[] = {
        program ? program : "build/shapeguard", "serve", "--socket", path, "--ready-fd", "1", NULL};
    pid_t pid;
    assert_int_equal(posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ready[1]);
    char line[16];
    assert_true(read(ready[0], line, sizeof line) > 0);
    close(ready[0]);
    return pid;
}

static void stop_daemon(pid_t pid) {
    int status;
    assert_int_equal(kill(pid, SIGTERM), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}

static void a_client_outlives_its_daemon(void **state) {
    (void)state;
    char folder[] = "/tmp/shapeguard-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/socket", folder);
    shapeguard *handle;
    assert_int_equal(shapeguard_connect(path, &handle), SHAPEGUARD_UNREACHABLE);
    assert_non_null(strstr(shapeguard_error(handle), path));

    pid_t daemon = start_daemon(path);
    use(handle, SHAPEGUARD_VARIES);
    shapeguard_env *env;
    OK(shapeguard_env_open(handle, &env));
    stop_daemon(daemon);
    assert_int_equal(shapeguard_push(env), SHAPEGUARD_UNREACHABLE);

    daemon = start_daemon(path);
    assert_int_equal(shapeguard_push(env), SHAPEGUARD_NOT_FOUND);
    shapeguard_env_close(env);
    shapeguard_close(handle);
    stop_daemon(daemon);
    (void)snprintf(path, sizeof path, "%s/socket.lock", folder);
    unlink(path);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_process_z3_runs_in_a_child),
        cmocka_unit_test(without_z3_nothing_is_started),
        cmocka_unit_test(a_missing_worker_only_loses_answers),
        cmocka_unit_test(a_client_outlives_its_daemon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
