#include "tests/unit/solver/support.h"

#include <stdlib.h>
#include <string.h>

static void run_body(sg_work *work, void *state) {
    ((solver_test_state *)state)->body(work);
}

void run_solver_test(void **state) {
    static sg_work work; /* stays reachable when an assertion jumps out */
    sg_work_begin(&work, INT64_MAX);
    if (sg_try(&work, run_body, *state) != SG_OK)
        fail_msg("the solver failed: %s (%s)", work.error.message,
                 work.error.expression ? work.error.expression : "");
    sg_work_free(&work);
}

sg_int int_of(sg_work *work, const char *digits) {
    sg_int value;
    assert_true(sg_int_parse(work, digits, strlen(digits), 10, &value));
    return value;
}

/* Cuts the text at `separator`, and returns what follows it, or NULL. */
static char *cut(char *text, const char *separator) {
    char *found = text ? strstr(text, separator) : NULL;
    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(separator);
}

sg_scope_spec spec_of(sg_work *work, const char *text) {
    sg_scope_spec spec = {0};
    char *word = sg_copy_string(work, &work->arena, text, strlen(text)), *fact = cut(word, ";");
    for (char *next; word && *word; word = next) {
        next = cut(word, " ");
        char *hint = cut(word, "~"), *low = cut(word, "="), *high = cut(low, "..");
        SG_PUSH(work, spec.symbols,
                (sg_symbol){.name = word,
                            .has_hint = hint != NULL,
                            .min = low && *low ? int_of(work, low) : SG_MINUS_INFINITY,
                            .max = high && *high ? int_of(work, high) : SG_INFINITY,
                            .hint = hint ? int_of(work, hint) : sg_int_of(0)});
    }
    for (char *next; fact; fact = next) {
        next = cut(fact, ";");
        SG_PUSH(work, spec.assume, fact);
    }
    return spec;
}

sg_scope *scope_of(sg_work *work, const char *text) {
    sg_scope *scope = sg_scope_new(work, &work->arena);
    sg_scope_spec spec = spec_of(work, text);
    sg_scope_apply(work, scope, &spec);
    return scope;
}

const sg_term *term_of(sg_work *work, sg_scope *scope, const char *text) {
    return sg_parse(work, scope, text, SG_PYTHON, SG_AS_VALUE);
}

static uint64_t setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : 1;
}

unsigned test_rounds(unsigned usual) {
    return usual * (unsigned)setting("SHAPEGUARD_TEST_SCALE");
}

uint64_t test_seed(void) {
    return sg_hash_step(setting("SHAPEGUARD_TEST_SEED"), 1);
}
