/* A kernel compiler's pass: it computes each index in 32 bits where no intermediate value can
 * overflow, and otherwise in 64, with the reason. The indices are written as the kernel has them.
 *
 *     cc pick_index_type.c $(pkg-config --cflags --libs shapeguard) && ./a.out
 */
#include <shapeguard/shapeguard.h>

#include <stdio.h>

static const struct {
    const char *name, *text;
} indices[] = {
    {"offset", "row * cols + col"},
    {"tile", "offset / 128"},
    {"tiles", "(rows * cols + 127) / 128"},
    {"safe_tiles", "(rows * cols - 1) / 128 + 1"},
    {"bytes", "offset * 4"},
};

static bool describe_the_matrix(shapeguard_env *env) {
    return !shapeguard_declare(env, "rows", 1, INT64_MAX) &&
           !shapeguard_declare(env, "cols", 1, INT64_MAX) &&
           !shapeguard_declare(env, "row", 0, INT64_MAX) &&
           !shapeguard_declare(env, "col", 0, INT64_MAX) &&
           !shapeguard_assume(env, "row < rows && col < cols && rows * cols <= 0x7FFFFFFF");
}

static bool pick_types(shapeguard_env *env) {
    for (size_t i = 0; i < sizeof indices / sizeof *indices; i++) {
        shapeguard_fit fit;
        if (shapeguard_let(env, indices[i].name, indices[i].text) ||
            shapeguard_fits(env, indices[i].name, 32, &fit))
            return false;
        printf("%s %s", fit.fits ? "int32_t" : "int64_t", indices[i].name);
        if (fit.subexpression)
            printf(": %s overflows at %s", fit.subexpression, fit.at);
        putchar('\n');
    }
    return true;
}

int main(void) {
    shapeguard *solver = NULL;
    shapeguard_env *env = NULL;
    bool done = !shapeguard_open(0, NULL, &solver) && !shapeguard_env_open_in(solver, "c", &env) &&
                describe_the_matrix(env) && pick_types(env);
    if (!done)
        (void)fprintf(stderr, "%s\n", shapeguard_error(solver));
    shapeguard_env_close(env);
    shapeguard_close(solver);
    return !done;
}
