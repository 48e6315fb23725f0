/* shapeguard in your own process, with no daemon. Link with `shapeguard`, which also has all of
 * client.h. The calling thread needs 4 MiB of stack for the most deeply nested expressions. */
#ifndef SHAPEGUARD_H
#define SHAPEGUARD_H

#include <shapeguard/client.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Start no process and no thread. What only Z3 would settle stays unknown. */
    SHAPEGUARD_WITHOUT_Z3 = 1
};

/* Opens a solver with environments and caches of its own. `*handle` is as in `shapeguard_connect`.
 *
 * Z3 runs in a child process, which starts when it is first needed and is killed if it overruns.
 * That child is the `shapeguard` program: `program` if it is not NULL, else $SHAPEGUARD_BIN, else
 * the one installed with this library, else the one on PATH. */
SHAPEGUARD_API shapeguard_status shapeguard_open(unsigned flags, const char *program,
                                                 shapeguard **handle);

#ifdef __cplusplus
}
#endif

#endif
