/* What the server refuses with `limit` or `busy`. docs/operation.md lists these for users. */
#ifndef SG_SERVER_LIMITS_H
#define SG_SERVER_LIMITS_H

enum {
    SG_MAX_MESSAGE_BYTES = 32 << 20,
    SG_MAX_HEADER_BYTES = 8192,
    SG_MAX_BATCH_LENGTH = 100000,
    SG_MAX_BATCH_REPLY_BYTES = 256 << 20,
    SG_MAX_TIMEOUT_MS = 24 * 60 * 60 * 1000, /* a longer one is cut to this */

    /* A budget of work ends by the clock after this long, and so many times its worth. */
    SG_BACKSTOP_MS = 20000,
    SG_BACKSTOP_FACTOR = 20,

    SG_MODEL_TIMEOUT_MS = 10000, /* added to the default budget of a request that reads a model */
    SG_MAX_ENVIRONMENTS = 10000,
    SG_MAX_NAME_BYTES = 1024, /* of a named object */
    SG_MAX_SHELF_MIB = 4096,  /* of all environments together, and of all caches */

    SG_MAX_CONNECTIONS = 4096,
    SG_MAX_THREADS = 128,
    SG_MAX_JOBS = 8192,          /* slow requests, running or waiting, of all clients */
    SG_MAX_HELD_BYTES = 1 << 30, /* of messages that are not yet answered, of all clients */
};

/* A client that passes one of these is not refused. It has to wait. */
enum {
    SG_MAX_RUNNING_PER_CLIENT = 16,
    SG_MAX_JOBS_PER_CLIENT = 256,
    SG_MAX_JOB_BYTES_PER_CLIENT = 32 << 20,
    SG_MAX_UNREAD_REPLY_BYTES = 4 << 20,
};

#endif
