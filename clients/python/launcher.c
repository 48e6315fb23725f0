/* The wheel's `shapeguard` command. The program itself lies in the package, beside its libraries;
 * as a script of the wheel, auditwheel would put it behind a Python shim. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From the folder of scripts to that of packages: in a prefix, and with `pip install --target`. */
static const char *const layouts[] = {"../lib/python3*/*-packages", "../lib64/python3*/*-packages",
                                      ".."};

int main(int argc, char **argv) {
    char own[PATH_MAX], folder[2 * PATH_MAX], pattern[3 * PATH_MAX];
    (void)argc;
    if (!realpath("/proc/self/exe", own)) {
        perror("shapeguard: /proc/self/exe");
        return 2;
    }
    size_t length = 0;
    for (const char *at = own, *end = strrchr(own, '/'); at < end; at++) {
        if (strchr("\\*?[", *at))
            folder[length++] = '\\';
        folder[length++] = *at;
    }
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        glob_t found;
        (void)snprintf(pattern, sizeof pattern,
                       "%.*s/%s/shapeguard-" SG_VERSION ".dist-info/../shapeguard/bin/shapeguard",
                       (int)length, folder, layouts[i]);
        if (glob(pattern, 0, NULL, &found) == 0) {
            execv(found.gl_pathv[0], argv);
            perror(found.gl_pathv[0]);
            globfree(&found);
            return 2;
        }
    }
    (void)fprintf(stderr, "shapeguard: the package that belongs to %s is gone; install it again\n",
                  own);
    return 2;
}
