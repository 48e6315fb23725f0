/* shapeguard from C and C++: asks a daemon over its socket. Link with `shapeguard-client`.
 * shapeguard.h adds a solver in your own process, behind these same functions.
 *
 * A handle and its environments are for one thread at a time, and do not survive `fork`. Strings
 * that a function gives out belong to the handle, and last until the next call on it or on one of
 * its environments. Expressions are UTF-8, in Python's syntax unless their environment has another
 * dialect. */
#ifndef SHAPEGUARD_CLIENT_H
#define SHAPEGUARD_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPEGUARD_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shapeguard shapeguard;

/* Later releases may add statuses. An undecidable question is a result, with SHAPEGUARD_OK. */
typedef enum shapeguard_status {
    SHAPEGUARD_OK = 0,
    SHAPEGUARD_INVALID = 1,        /* an argument, method or param is wrong */
    SHAPEGUARD_SYNTAX = 2,         /* an expression cannot be read */
    SHAPEGUARD_UNKNOWN_SYMBOL = 3, /* an expression uses a name that is not declared */
    SHAPEGUARD_CONTRADICTION = 4,  /* no sizes satisfy the ranges and assumptions */
    SHAPEGUARD_LIMIT = 5,
    SHAPEGUARD_NOT_FOUND = 6, /* the environment has expired, or its daemon was restarted */
    SHAPEGUARD_BUSY = 7,
    SHAPEGUARD_UNREACHABLE = 8, /* no daemon answers; the next call connects again */
    SHAPEGUARD_INTERNAL = 9,    /* out of memory, cancelled, or a bug */
} shapeguard_status;

/* Connects to the socket at `path` or, if that is NULL, at $SHAPEGUARD_SOCKET. Even on failure
 * `*handle` holds the error and must be closed, unless there was no memory and it is NULL. */
SHAPEGUARD_API shapeguard_status shapeguard_connect(const char *path, shapeguard **handle);

/* Close its environments first. NULL is ignored. */
SHAPEGUARD_API void shapeguard_close(shapeguard *handle);

/* What the last call failed of, in words; empty if it succeeded. The handle may be NULL. */
SHAPEGUARD_API const char *shapeguard_error(const shapeguard *handle);

/* Where in the expression that was, in characters from 1; or 0. */
SHAPEGUARD_API size_t shapeguard_error_column(const shapeguard *handle);

/* The budget of each later call that gives none itself. By default it is counted in work, so that
 * answers do not depend on the machine's load; a unit of effort is about a millisecond's worth. A
 * timeout goes by the clock. A negative number restores the default. */
SHAPEGUARD_API void shapeguard_set_effort(shapeguard *handle, int64_t units);
SHAPEGUARD_API void shapeguard_set_timeout(shapeguard *handle, int64_t milliseconds);

typedef enum shapeguard_limit {
    SHAPEGUARD_NO_LIMIT = 0,
    SHAPEGUARD_EFFORT = 1, /* the same call meets it again */
    SHAPEGUARD_CLOCK = 2,
} shapeguard_limit;

/* The budget that cut a search of the last call short, if one did. */
SHAPEGUARD_API shapeguard_limit shapeguard_limit_met(const shapeguard *handle);

/* Whether the expression of the last question may divide by zero, or raise otherwise. The answer
 * leaves such points out. `at` may be NULL; `*at` is such a point as JSON, or NULL if none was
 * found. */
SHAPEGUARD_API bool shapeguard_may_raise(const shapeguard *handle, const char **at);

/* Calls any method of the protocol. `params` is a JSON object or NULL, and `*result` is JSON. */
SHAPEGUARD_API shapeguard_status shapeguard_call(shapeguard *handle, const char *method,
                                                 const char *params, const char **result);

/* The contract of a model or a contract file, as JSON. `dims` is NULL, or the intended ranges as in
 * a file of them: "x.0=4..64\nbatch=1..8". */
SHAPEGUARD_API shapeguard_status shapeguard_import(shapeguard *handle, const char *path,
                                                   const char *dims, const char **contract);

/* The same for a model in memory, which needs no weights. */
SHAPEGUARD_API shapeguard_status shapeguard_import_bytes(shapeguard *handle, const void *bytes,
                                                         size_t length, const char *dims,
                                                         const char **contract);

/* What an error about shapes means: the result of the method `explain`, as JSON. */
SHAPEGUARD_API shapeguard_status shapeguard_explain(shapeguard *handle, const char *error,
                                                    const char **result);

/* The accepted shapes to pad and to crop to: the result of the method `nearest`, as JSON.
 * `contract` is JSON, such as `shapeguard_import` gives, and so is `shapes`: {"image": [1, 3, 300,
 * 300]}. */
SHAPEGUARD_API shapeguard_status shapeguard_nearest(shapeguard *handle, const char *contract,
                                                    const char *shapes, const char **result);

/* Symbols and assumptions that many questions share. A call that fails leaves it unchanged. */
typedef struct shapeguard_env shapeguard_env;

SHAPEGUARD_API shapeguard_status shapeguard_env_open(shapeguard *handle, shapeguard_env **env);
/* The same for expressions in "c", "mlir", "sympy", "jax" or "python". */
SHAPEGUARD_API shapeguard_status shapeguard_env_open_in(shapeguard *handle, const char *dialect,
                                                        shapeguard_env **env);
SHAPEGUARD_API void shapeguard_env_close(shapeguard_env *env); /* NULL is ignored */

/* For the param `env` of `shapeguard_call`. It lasts as long as the environment. */
SHAPEGUARD_API const char *shapeguard_env_id(const shapeguard_env *env);

/* Declares an integer between the bounds, inclusive. INT64_MAX is a bound like any other, and the
 * right one for a size without a limit of its own. */
SHAPEGUARD_API shapeguard_status shapeguard_declare(shapeguard_env *env, const char *name,
                                                    int64_t min, int64_t max);
SHAPEGUARD_API shapeguard_status shapeguard_assume(shapeguard_env *env, const char *fact);

/* Names an expression, for later ones to use. */
SHAPEGUARD_API shapeguard_status shapeguard_let(shapeguard_env *env, const char *name,
                                                const char *expression);

/* A pop undoes what was declared, named and assumed since the matching push. */
SHAPEGUARD_API shapeguard_status shapeguard_push(shapeguard_env *env);
SHAPEGUARD_API shapeguard_status shapeguard_pop(shapeguard_env *env);

typedef enum shapeguard_verdict {
    SHAPEGUARD_UNKNOWN = 0, /* neither proved nor seen to vary */
    SHAPEGUARD_ALWAYS = 1,
    SHAPEGUARD_NEVER = 2,
    SHAPEGUARD_VARIES = 3,
} shapeguard_verdict;

/* On failure the verdict is SHAPEGUARD_UNKNOWN. */
SHAPEGUARD_API shapeguard_status shapeguard_decide(shapeguard_env *env, const char *question,
                                                   shapeguard_verdict *verdict);

/* The verdict if it is proved; otherwise, and on failure, the default in the function's name. */
SHAPEGUARD_API shapeguard_status shapeguard_guard_or_true(shapeguard_env *env, const char *question,
                                                          bool *value);
SHAPEGUARD_API shapeguard_status shapeguard_guard_or_false(shapeguard_env *env,
                                                           const char *question, bool *value);

/* Every value is `remainder` plus a multiple of `modulus`, so 1 says nothing and 0 gives the only
 * value. What does not fit in 64 bits counts as unknown; `shapeguard_call` gives it in full. */
typedef struct shapeguard_range {
    bool has_min, has_max;
    bool exact; /* both bounds are the tightest */
    int64_t min, max;
    int64_t modulus, remainder;
} shapeguard_range;

/* On failure the range says nothing. */
SHAPEGUARD_API shapeguard_status shapeguard_bounds(shapeguard_env *env, const char *expression,
                                                   shapeguard_range *range);

/* A shorter expression that is equal wherever the given one does not raise. NULL on failure. */
SHAPEGUARD_API shapeguard_status shapeguard_simplify(shapeguard_env *env, const char *expression,
                                                     const char **simplified);

typedef struct shapeguard_fit {
    bool fits; /* it is proved */
    const char
        *subexpression; /* one that overflows, as it was written; or NULL if none was found */
    const char *at;     /* with it: the point, as JSON */
} shapeguard_fit;

/* Whether every intermediate value is a signed integer of this width. On failure it does not fit.
 */
SHAPEGUARD_API shapeguard_status shapeguard_fits(shapeguard_env *env, const char *expression,
                                                 unsigned bits, shapeguard_fit *fit);

/* The values of `count` symbols at the point where each symbol in turn is as near to 0 as it can
 * be. It fails with SHAPEGUARD_LIMIT if no point was found, or a value needs more than 64 bits. */
SHAPEGUARD_API shapeguard_status shapeguard_point(shapeguard_env *env, const char *const *names,
                                                  size_t count, int64_t *values);

#ifdef __cplusplus
}
#endif

#endif
