/* A handle on a service in this process. */
#include "clients/c/handle.h"

#include <dlfcn.h>
#include <shapeguard/shapeguard.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The program that came with this library: beside it in a build, or in bin/ of its prefix. */
static const char *own_program(sg_work *work) {
    static const char *const places[] = {"", "../bin/", "../../bin/"};
    Dl_info library;
    const char *slash = dladdr(places, &library) ? strrchr(library.dli_fname, '/') : NULL;
    for (size_t i = 0; slash && i < SG_COUNT_OF(places); i++) {
        const char *path = sg_format(work, "%.*s/%sshapeguard", (int)(slash - library.dli_fname),
                                     library.dli_fname, places[i]);
        if (access(path, X_OK) == 0)
            return path;
    }
    return "shapeguard";
}

typedef struct {
    unsigned flags;
    const char *program;
} opening;

static void open_service(sg_work *work, shapeguard *handle, void *data) {
    const opening *o = data;
    if (o->flags & ~(unsigned)SHAPEGUARD_WITHOUT_Z3)
        sg_fail(work, SG_INVALID, "this version does not know the flags 0x%x", o->flags);
    sg_service_options options = sg_service_defaults();
    const char *named = o->program ? o->program : getenv("SHAPEGUARD_BIN");
    if (!(o->flags & SHAPEGUARD_WITHOUT_Z3))
        options.worker_program = named && *named ? named : own_program(work);
    sg_link_open(work, &handle->link, &options);
}

shapeguard_status shapeguard_open(unsigned flags, const char *program, shapeguard **handle) {
    return sg_handle_new(handle, open_service, &(opening){flags, program});
}
