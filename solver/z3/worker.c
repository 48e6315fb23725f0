/* Any trouble ends the process: after an error Z3 drops assertions, and answers `sat` wrongly. */
#include "solver/z3/worker.h"

#include "solver/base/oracle.h"
#include "solver/z3/process.h"
#include "solver/z3/threads.h"
#include "solver/z3/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>
#include <z3.h>

enum {
    QUERIES_IN_A_LIFE = 5000,
    GROWTH_IN_A_LIFE_BYTES = 32 << 20,
    /* Z3 does not count all that it does. A slice of work also ends when it has taken so many
     * times its worth in processor time, and this much more. */
    STALL_FACTOR = 4,
    STALL_MARGIN_US = 60000,
};

/* How many units of its resource limit Z3 uses in a millisecond, roughly. */
static const uint64_t units_per_ms[] = {[SG_SMT_SIMPLE] = 1000,
                                        [SG_SMT_PIPELINE] = 1000,
                                        [SG_SMT_OLD_ARITHMETIC] = 3000,
                                        [SG_SMT_BIT_VECTORS] = 5000};

static void require(bool condition) {
    if (!condition)
        _exit(EXIT_FAILURE);
}

static void on_z3_error(Z3_context z3, Z3_error_code code) {
    (void)z3;
    (void)code;
    _exit(EXIT_FAILURE);
}

static void confine(void) {
    /* A worker that is stuck in Z3 would never notice that its socket has closed. */
    require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    prctl(PR_SET_NAME, "shapeguard-z3");
#ifdef SYS_close_range
    syscall(SYS_close_range, SG_WIRE_DESCRIPTOR + 1, ~0U, 0); /* what a host left open */
#endif
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifndef SG_SANITIZED /* a sanitizer reserves terabytes */
    rlim_t bytes = (rlim_t)SG_WORKER_MEMORY_MIB << 20;
    setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}); /* fails only if it is lower already */
#endif
    /* If the machine runs out of memory, the kernel should take a worker first. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    if (score >= 0) {
        dprintf(score, "1000");
        close(score);
    }
}

static bool receive(void *bytes, size_t length) {
    for (char *at = bytes; length;) {
        ssize_t count = read(SG_WIRE_DESCRIPTOR, at, length);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return false;
        at += count;
        length -= (size_t)count;
    }
    return true;
}

static Z3_tactic then(Z3_context z3, Z3_tactic first, const char *name) {
    Z3_tactic second = Z3_mk_tactic(z3, name);
    Z3_tactic_inc_ref(z3, second);
    Z3_tactic both = Z3_tactic_and_then(z3, first, second);
    Z3_tactic_inc_ref(z3, both);
    Z3_tactic_dec_ref(z3, first);
    Z3_tactic_dec_ref(z3, second);
    return both;
}

static Z3_solver new_pipeline_solver(Z3_context z3) {
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "som"), true);
    Z3_tactic simplify = Z3_mk_tactic(z3, "simplify");
    Z3_tactic_inc_ref(z3, simplify);
    Z3_tactic expand = Z3_tactic_using_params(z3, simplify, params);
    Z3_tactic_inc_ref(z3, expand);
    Z3_tactic pipeline = then(z3, then(z3, expand, "solve-eqs"), "smt");
    Z3_solver solver = Z3_mk_solver_from_tactic(z3, pipeline);
    Z3_solver_inc_ref(z3, solver);
    Z3_tactic_dec_ref(z3, pipeline);
    Z3_tactic_dec_ref(z3, simplify);
    Z3_params_dec_ref(z3, params);
    return solver;
}

static Z3_solver new_bit_vector_solver(Z3_context z3) {
    Z3_tactic tactic = Z3_mk_tactic(z3, "qfbv");
    Z3_tactic_inc_ref(z3, tactic);
    Z3_solver solver = Z3_mk_solver_from_tactic(z3, tactic);
    Z3_solver_inc_ref(z3, solver);
    Z3_tactic_dec_ref(z3, tactic);
    return solver;
}

static unsigned within_z3s_range(uint64_t limit) {
    return limit < 1 ? 1 : limit < INT32_MAX ? (unsigned)limit : INT32_MAX;
}

/* In Z3's units if work is counted, and otherwise in milliseconds. */
static unsigned limit_of(const sg_wire_query *query) {
    return within_z3s_range(query->slice_us *
                            (query->counts_work ? units_per_ms[query->strategy] : 1) / 1000);
}

static Z3_solver new_solver(Z3_context z3, const sg_wire_query *query) {
    Z3_solver solver;
    if (query->strategy == SG_SMT_PIPELINE) {
        solver = new_pipeline_solver(z3);
    } else if (query->strategy == SG_SMT_BIT_VECTORS) {
        solver = new_bit_vector_solver(z3);
    } else {
        solver = Z3_mk_simple_solver(z3);
        Z3_solver_inc_ref(z3, solver);
    }
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params,
                       Z3_mk_string_symbol(z3, query->counts_work ? "rlimit" : "timeout"),
                       limit_of(query));
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "random_seed"), 0);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);
    if (query->strategy == SG_SMT_OLD_ARITHMETIC)
        Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "arith.solver"), 2);
    Z3_solver_set_params(z3, solver, params);
    Z3_params_dec_ref(z3, params);
    return solver;
}

static void assert_script(Z3_context z3, Z3_solver solver, const char *script) {
    Z3_ast_vector facts = Z3_parse_smtlib2_string(z3, script, 0, NULL, NULL, 0, NULL, NULL);
    require(Z3_get_error_code(z3) == Z3_OK);
    Z3_ast_vector_inc_ref(z3, facts);
    for (unsigned i = 0; i < Z3_ast_vector_size(z3, facts); i++)
        Z3_solver_assert(z3, solver, Z3_ast_vector_get(z3, facts, i));
    Z3_ast_vector_dec_ref(z3, facts);
}

static bool write_value(Z3_context z3, Z3_model model, bool is_vector, uint64_t index, FILE *out) {
    char name[24];
    (void)snprintf(name, sizeof name, "v%llu", (unsigned long long)index);
    Z3_symbol symbol = Z3_mk_string_symbol(z3, name);
    Z3_sort sort = is_vector ? Z3_mk_bv_sort(z3, SG_SMT_VECTOR_BITS) : Z3_mk_int_sort(z3);
    Z3_inc_ref(z3, Z3_sort_to_ast(z3, sort));
    Z3_ast variable = Z3_mk_const(z3, symbol, sort), value;
    Z3_inc_ref(z3, variable);
    require(Z3_model_eval(z3, model, variable, true, &value));
    Z3_inc_ref(z3, value);
    bool is_number = Z3_is_numeral_ast(z3, value);
    if (is_number)
        require(fprintf(out, "%s ", Z3_get_numeral_string(z3, value)) > 0);
    Z3_dec_ref(z3, value);
    Z3_dec_ref(z3, variable);
    Z3_dec_ref(z3, Z3_sort_to_ast(z3, sort));
    return is_number;
}

static bool write_model(Z3_context z3, Z3_solver solver, const sg_wire_query *query, FILE *out) {
    Z3_model model = Z3_solver_get_model(z3, solver);
    Z3_model_inc_ref(z3, model);
    bool whole = true;
    for (uint64_t i = 0; whole && i < query->variable_count; i++)
        whole = write_value(z3, model, query->strategy == SG_SMT_BIT_VECTORS, i, out);
    Z3_model_dec_ref(z3, model);
    return whole;
}

/* Of the context, since it was made. */
static uint64_t units_used(Z3_context z3, Z3_solver solver) {
    Z3_stats statistics = Z3_solver_get_statistics(z3, solver);
    Z3_stats_inc_ref(z3, statistics);
    uint64_t units = 0;
    for (unsigned i = 0; i < Z3_stats_size(z3, statistics); i++)
        if (strcmp(Z3_stats_get_key(z3, statistics, i), "rlimit count") == 0)
            units = Z3_stats_is_uint(z3, statistics, i)
                        ? Z3_stats_get_uint_value(z3, statistics, i)
                        : (uint64_t)Z3_stats_get_double_value(z3, statistics, i);
    Z3_stats_dec_ref(z3, statistics);
    return units;
}

static sg_wire_reply check(Z3_context z3, const sg_wire_query *query, const char *script,
                           FILE *model) {
    int64_t start = sg_now();
    Z3_solver solver = new_solver(z3, query);
    assert_script(z3, solver, script);
    Z3_lbool found = Z3_solver_check(z3, solver);
    uint64_t used = query->counts_work ? units_used(z3, solver)
                                       : (uint64_t)(sg_now() - start) / SG_NANOSECONDS_PER_MS;
    sg_wire_reply reply = {.answer = SG_SMT_UNKNOWN,
                           .work_us = used * 1000 / units_per_ms[query->strategy]};
    if (found == Z3_L_FALSE)
        reply.answer = SG_SMT_UNSAT;
    else if (found == Z3_L_TRUE && write_model(z3, solver, query, model))
        reply.answer = SG_SMT_SAT;
    else if (used >= limit_of(query)) /* the reason that Z3 gives is no guide */
        reply.answer = SG_SMT_TIMEOUT;
    Z3_solver_dec_ref(z3, solver);
    return reply;
}

/* What Z3 does with a query depends on those before it, so work is counted in a new context. */
typedef struct {
    Z3_context z3;
    bool is_used;
} context;

static void renew(context *own) {
    if (own->z3)
        Z3_del_context(own->z3);
    Z3_config config = Z3_mk_config();
    *own = (context){Z3_mk_context_rc(config), false};
    Z3_del_config(config);
    require(own->z3);
    Z3_set_error_handler(own->z3, on_z3_error);
}

/* A setting that this Z3 does not know shows only when a first assertion is lost. */
static void test_settings(context *own, sg_wire_query query) {
    static unsigned tested;
    unsigned settings = 1U << (2 * query.strategy + !!query.counts_work);
    if (tested & settings)
        return;
    query.slice_us = UINT32_MAX;
    require(check(own->z3, &query, "(assert false)", NULL).answer == SG_SMT_UNSAT);
    own->is_used = true;
    tested |= settings;
}

static void on_stall(int signal) {
    (void)signal;
    static const sg_wire_reply reply = {.answer = SG_SMT_TIMEOUT, .retiring = true};
    _exit(write(SG_WIRE_DESCRIPTOR, &reply, sizeof reply) != sizeof reply);
}

/* 0 for never. */
static void stall_after(uint64_t microseconds) {
    struct itimerval timer = {
        .it_value = {(time_t)(microseconds / 1000000), (suseconds_t)(microseconds % 1000000)}};
    require(setitimer(ITIMER_PROF, &timer, NULL) == 0);
}

static bool answer_query(context *own, bool is_last, size_t memory_limit, FILE *out) {
    sg_wire_query query;
    if (!receive(&query, sizeof query))
        return false;
    require(query.strategy <= SG_SMT_BIT_VECTORS && query.length < SIZE_MAX);
    char *script = calloc(query.length + 1, 1), *values = NULL;
    size_t length = 0;
    FILE *model = open_memstream(&values, &length);
    require(script && model && receive(script, query.length));
    test_settings(own, query);
    if (query.counts_work && own->is_used)
        renew(own);
    stall_after(query.counts_work ? STALL_FACTOR * query.slice_us + STALL_MARGIN_US : 0);
    sg_wire_reply reply = check(own->z3, &query, script, model);
    stall_after(0);
    own->is_used = true;
    require(fclose(model) == 0);
    reply.length = length;
    reply.retiring = is_last || sg_resident_bytes() > memory_limit;
    require(fwrite(&reply, sizeof reply, 1, out) == 1 && fwrite(values, 1, length, out) == length &&
            fflush(out) == 0);
    free(values);
    free(script);
    if (query.counts_work && !reply.retiring)
        renew(own); /* while nobody waits */
    return !reply.retiring;
}

void sg_worker_run(void) {
    struct stat status;
    if (fstat(SG_WIRE_DESCRIPTOR, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    confine();
    require(sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_stall}, NULL) == 0);
    context own = {0};
    renew(&own);
    test_settings(&own, (sg_wire_query){.strategy = SG_SMT_SIMPLE, .counts_work = true});

    sg_wire_greeting greeting = {.version = SG_WIRE_VERSION};
    unsigned major, minor, patch, revision;
    Z3_get_version(&major, &minor, &patch, &revision);
    (void)snprintf(greeting.z3_version, sizeof greeting.z3_version, "%u.%u.%u", major, minor,
                   patch);
    FILE *out = fdopen(SG_WIRE_DESCRIPTOR, "w");
    require(out && fwrite(&greeting, sizeof greeting, 1, out) == 1 && fflush(out) == 0);

    size_t memory_limit = sg_resident_bytes() + GROWTH_IN_A_LIFE_BYTES;
    for (int count = 1; answer_query(&own, count == QUERIES_IN_A_LIFE, memory_limit, out);)
        count++;
    _exit(EXIT_SUCCESS); /* taking Z3 down in order would only cost time */
}
