/* The peer "plain Z3": each question as it stands, through Z3's C API, with the settings that did
 * best on shape questions. Reads the params of `decide` a line at a time, and writes the answer and
 * the microseconds that building and checking took. Parsing is not timed. */
#include "guards/bytes/json/values.h"
#include "guards/contract/scope_json.h"
#include "solver/lang/parse.h"
#include "solver/lang/rewrite.h"
#include "solver/lang/tape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <z3.h>

enum {
    BUDGET_MS = 250
};

typedef struct {
    sg_work *work;
    Z3_context z3;
    const char *line;
    SG_VECTOR(Z3_ast) held;
} peer;

static Z3_ast hold(peer *p, Z3_ast ast) {
    Z3_inc_ref(p->z3, ast);
    SG_PUSH(p->work, p->held, ast);
    return ast;
}

static Z3_ast number(peer *p, sg_int value) {
    return hold(p, Z3_mk_numeral(p->z3, sg_int_string(p->work, value), Z3_mk_int_sort(p->z3)));
}

static Z3_ast variable(peer *p, size_t index) {
    return hold(p, Z3_mk_const(p->z3, Z3_mk_int_symbol(p->z3, (int)index), Z3_mk_int_sort(p->z3)));
}

static Z3_ast division(peer *p, const sg_term *term, const Z3_ast *args) {
    Z3_context z3 = p->z3;
    Z3_ast (*apply)(Z3_context, Z3_ast, Z3_ast) = term->op == SG_MOD ? Z3_mk_mod : Z3_mk_div;
    Z3_ast positive = hold(p, apply(z3, args[0], args[1]));
    if (term->args[1]->op == SG_CONSTANT && term->args[1]->integer.small > 0)
        return positive;
    Z3_ast negative = hold(p, apply(z3, hold(p, Z3_mk_unary_minus(z3, args[0])),
                                    hold(p, Z3_mk_unary_minus(z3, args[1]))));
    if (term->op == SG_MOD)
        negative = hold(p, Z3_mk_unary_minus(z3, negative));
    return Z3_mk_ite(z3, hold(p, Z3_mk_gt(z3, args[1], number(p, sg_int_of(0)))), positive,
                     negative);
}

static Z3_ast fold(peer *p, const sg_term *term, const Z3_ast *args) {
    Z3_ast result = args[0];
    int64_t count = term->op == SG_POW ? term->args[1]->integer.small : term->count;
    for (int64_t i = 1; i < count; i++) {
        if (term->op == SG_POW) {
            result = hold(p, Z3_mk_mul(p->z3, 2, (Z3_ast[]){result, args[0]}));
        } else {
            Z3_ast wins =
                hold(p, (term->op == SG_MIN ? Z3_mk_le : Z3_mk_ge)(p->z3, result, args[i]));
            result = hold(p, Z3_mk_ite(p->z3, wins, result, args[i]));
        }
    }
    return result;
}

static Z3_ast translate(peer *p, const sg_term *term, const Z3_ast *args) {
    Z3_context z3 = p->z3;
    switch (term->op) {
    case SG_CONSTANT:
        return term->type != SG_TRUTH ? number(p, term->integer)
               : term->integer.small  ? Z3_mk_true(z3)
                                      : Z3_mk_false(z3);
    case SG_SYMBOL:
        return variable(p, term->index);
    case SG_ADD:
        return Z3_mk_add(z3, term->count, args);
    case SG_MUL:
        return Z3_mk_mul(z3, term->count, args);
    case SG_AND:
        return Z3_mk_and(z3, term->count, args);
    case SG_OR:
        return Z3_mk_or(z3, term->count, args);
    case SG_NEG:
        return Z3_mk_unary_minus(z3, args[0]);
    case SG_NOT:
        return Z3_mk_not(z3, args[0]);
    case SG_IF:
        return Z3_mk_ite(z3, args[0], args[1], args[2]);
    case SG_EQ:
        return Z3_mk_eq(z3, args[0], args[1]);
    case SG_NE:
        return Z3_mk_distinct(z3, 2, args);
    case SG_LT:
        return Z3_mk_lt(z3, args[0], args[1]);
    case SG_LE:
        return Z3_mk_le(z3, args[0], args[1]);
    case SG_GT:
        return Z3_mk_gt(z3, args[0], args[1]);
    case SG_GE:
        return Z3_mk_ge(z3, args[0], args[1]);
    case SG_FLOOR_DIV:
    case SG_MOD:
        return division(p, term, args);
    case SG_MIN:
    case SG_MAX:
    case SG_POW:
        return fold(p, term, args);
    default:
        sg_fail(p->work, SG_INVALID, "the recorded questions have no such operator");
    }
}

/* The first root is the question, and the others are true. */
static Z3_lbool check(peer *p, const sg_scope *scope, const sg_tape *tape, const Z3_ast *asts,
                      bool wanted, int64_t deadline) {
    Z3_context z3 = p->z3;
    Z3_solver solver = Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    int64_t left_ms = (deadline - sg_now()) / 1000000;
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "timeout"),
                       left_ms > 0 ? (unsigned)left_ms : 1);
    Z3_solver_set_params(z3, solver, params);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        if (sg_int_finite(symbol->min))
            Z3_solver_assert(z3, solver,
                             hold(p, Z3_mk_ge(z3, variable(p, i), number(p, symbol->min))));
        if (sg_int_finite(symbol->max))
            Z3_solver_assert(z3, solver,
                             hold(p, Z3_mk_le(z3, variable(p, i), number(p, symbol->max))));
    }
    for (size_t i = 0; i < tape->root_count; i++)
        Z3_solver_assert(z3, solver,
                         i || wanted ? asts[tape->roots[i]]
                                     : hold(p, Z3_mk_not(z3, asts[tape->roots[i]])));
    Z3_lbool answer = Z3_solver_check(z3, solver);
    Z3_params_dec_ref(z3, params);
    Z3_solver_dec_ref(z3, solver);
    return answer;
}

static void answer(sg_work *work, void *data) {
    peer *p = data;
    cJSON *params = sg_json_parse(work, p->line, strlen(p->line));
    sg_scope *scope = sg_scope_new(work, &work->arena);
    sg_scope_spec spec = sg_read_scope(work, params);
    sg_scope_apply(work, scope, &spec);
    sg_term_list roots = {0};
    SG_PUSH(work, roots,
            sg_parse(work, scope, sg_json_member_text(params, "expr"), SG_PYTHON, SG_AS_TRUTH));
    SG_PUSH(work, roots, sg_defined(work, &scope->terms, roots.items[0]));
    for (size_t i = 0; i < scope->facts.count; i++)
        SG_PUSH(work, roots, sg_holds(work, &scope->terms, scope->facts.items[i].term));
    sg_tape tape = sg_tape_of(work, roots.items, roots.count);

    int64_t start = sg_now(), budget = (int64_t)BUDGET_MS * 1000000;
    Z3_ast *asts = SG_NEW(work, Z3_ast, tape.count);
    for (size_t i = 0; i < tape.count; i++) {
        Z3_ast *args = SG_NEW_ZEROED(work, Z3_ast, tape.steps[i].term->count + 3);
        for (size_t k = 0; k < tape.steps[i].term->count; k++)
            args[k] = asts[tape.steps[i].args[k]];
        asts[i] = hold(p, translate(p, tape.steps[i].term, args));
    }
    Z3_lbool fails = check(p, scope, &tape, asts, false, start + budget / 2);
    Z3_lbool holds =
        fails == Z3_L_FALSE ? Z3_L_TRUE : check(p, scope, &tape, asts, true, start + budget);
    const char *verdict = fails == Z3_L_FALSE                        ? "true"
                          : holds == Z3_L_FALSE                      ? "false"
                          : fails == Z3_L_TRUE && holds == Z3_L_TRUE ? "varies"
                                                                     : "open";
    printf("%s %.1f\n", verdict, (double)(sg_now() - start) / 1e3);
    (void)fflush(stdout);
    while (p->held.count)
        Z3_dec_ref(p->z3, p->held.items[--p->held.count]);
}

int main(void) {
    static sg_work work;
    Z3_config config = Z3_mk_config();
    Z3_context z3 = Z3_mk_context_rc(config);
    puts(Z3_get_full_version());
    (void)fflush(stdout);
    char *line = NULL;
    size_t capacity = 0;
    sg_status status = SG_OK;
    while (status == SG_OK && getline(&line, &capacity, stdin) > 0) {
        sg_work_begin(&work, INT64_MAX);
        status = sg_try(&work, answer, &(peer){.work = &work, .z3 = z3, .line = line});
    }
    if (status != SG_OK)
        (void)fprintf(stderr, "%s\n", work.error.message);
    free(line);
    Z3_del_context(z3);
    Z3_del_config(config);
    return status != SG_OK;
}
