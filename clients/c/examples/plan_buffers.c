/* A compiler pass that asks a daemon: for each buffer it finds how many elements to reserve,
 * whether 32-bit indices suffice, and how wide a vector needs no tail loop.
 *
 *     cc plan_buffers.c $(pkg-config --cflags --libs shapeguard-client) && ./a.out SOCKET
 */
#include <shapeguard/client.h>

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *name, *elements;
} buffer;

static const buffer buffers[] = {
    {"tokens", "batch*seq"},
    {"padded", "batch*(seq + -seq % 16)"},
    {"scores", "batch*12*seq*seq"},
};

static bool plan(shapeguard_env *env) {
    if (shapeguard_declare(env, "batch", 1, 64) || shapeguard_declare(env, "seq", 1, 4090))
        return false;
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) {
        shapeguard_range range;
        if (shapeguard_bounds(env, buffers[i].elements, &range))
            return false;
        int lanes = 16;
        while (range.modulus % lanes || range.remainder % lanes)
            lanes /= 2;
        if (range.has_max)
            printf("%s: %" PRId64 " elements, int%d, %d lanes\n", buffers[i].name, range.max,
                   range.max <= INT32_MAX ? 32 : 64, lanes);
        else
            printf("%s: allocated at run time\n", buffers[i].name);
    }
    return true;
}

int main(int count, char **arguments) {
    shapeguard *daemon = NULL;
    shapeguard_env *env = NULL;
    bool done = !shapeguard_connect(count > 1 ? arguments[1] : NULL, &daemon) &&
                !shapeguard_env_open(daemon, &env) && plan(env);
    if (!done)
        (void)fprintf(stderr, "%s\n", shapeguard_error(daemon));
    shapeguard_env_close(env);
    shapeguard_close(daemon);
    return !done;
}
