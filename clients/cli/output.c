#include "clients/cli/output.h"

#include "guards/bytes/file.h"
#include "server/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void refuse_inputs(sg_work *work, const struct stat *output, const sg_strings *paths) {
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = sg_path_without_part(work, paths->items[i]);
        struct stat input;
        if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(path, &input)) == 0 &&
            same_file(&input, output))
            sg_fail(work, SG_INVALID, "--output would overwrite the input %s", sg_file_label(path));
    }
}

void sg_check_output(sg_cli *cli) {
    const char *path = sg_option_value(&cli->arguments, "output");
    struct stat output;
    if (!path || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return;
    sg_strings ranges = sg_option_values(cli->work, &cli->arguments, "dims");
    refuse_inputs(cli->work, &output, &cli->arguments.operands);
    refuse_inputs(cli->work, &output, &ranges);
}

static bool write_and_close(int descriptor, const char *text, bool durably) {
    if (descriptor < 0)
        return false;
    bool written = sg_write_all(descriptor, text, strlen(text)) && (!durably || !fsync(descriptor));
    int error = errno;
    bool closed = close(descriptor) == 0;
    errno = written ? errno : error;
    return written && closed;
}

/* `old` is NULL if there is no such file yet. A link stays a link. */
static bool replace(sg_work *work, const char *path, const struct stat *old, const char *text) {
    char resolved[PATH_MAX];
    if (old && (!realpath(path, resolved) || access(path, W_OK) != 0))
        return false;
    path = old ? resolved : path;
    const char *slash = strrchr(path, '/');
    char *draft = sg_duplicate(
        work, sg_format(work, "%.*s.shapeguard-XXXXXX", slash ? (int)(slash - path) + 1 : 0, path));
    mode_t mask = umask(0);
    umask(mask);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    fchmod(descriptor, old ? old->st_mode & 0777 : 0666 & ~mask);
    if (write_and_close(descriptor, text, true) && rename(draft, path) == 0)
        return true;
    int error = errno;
    unlink(draft);
    errno = error;
    return false;
}

void sg_write_output(sg_cli *cli, const char *text) {
    const char *path = sg_option_value(&cli->arguments, "output");
    struct stat old, standard;
    bool exists = path && stat(path, &old) == 0;
    if (!path || (exists && fstat(STDOUT_FILENO, &standard) == 0 && same_file(&old, &standard))) {
        (void)fputs(text, stdout);
        return;
    }
    bool written = exists && !S_ISREG(old.st_mode)
                       ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), text, false)
                       : replace(cli->work, path, exists ? &old : NULL, text);
    if (!written)
        sg_fail(cli->work, SG_INVALID, "cannot write %s: %s", path, strerror(errno));
}
