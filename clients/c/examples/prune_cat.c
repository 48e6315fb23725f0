/* A compiler pass with the solver in its own process: it drops the operands of a concatenation
 * that are empty at every size, and keeps those that may not be.
 *
 *     cc prune_cat.c $(pkg-config --cflags --libs shapeguard) && ./a.out
 */
#include <shapeguard/shapeguard.h>

#include <stdio.h>

typedef struct {
    const char *name, *rows;
} operand;

static const operand operands[] = {
    {"selected", "k"},
    {"padding", "-k % 8"},
    {"overflow", "max(k - n, 0)"},
    {"rest", "n - k"},
};

static bool prune(shapeguard_env *env) {
    /* k rows of n were selected by a mask, and the model checks that they fill whole blocks. */
    if (shapeguard_declare(env, "n", 1, 4096) || shapeguard_declare(env, "k", 0, INT64_MAX) ||
        shapeguard_assume(env, "k <= n and k % 8 == 0"))
        return false;
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
        bool may_have_rows;
        if (shapeguard_guard_or_true(env, operands[i].rows, &may_have_rows))
            return false;
        printf("%s %s\n", may_have_rows ? "keep" : "drop", operands[i].name);
    }
    return true;
}

int main(void) {
    shapeguard *solver = NULL;
    shapeguard_env *env = NULL;
    bool done =
        !shapeguard_open(0, NULL, &solver) && !shapeguard_env_open(solver, &env) && prune(env);
    if (!done)
        (void)fprintf(stderr, "%s\n", shapeguard_error(solver));
    shapeguard_env_close(env);
    shapeguard_close(solver);
    return !done;
}
