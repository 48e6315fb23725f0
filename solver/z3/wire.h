/* What the pool and a worker say to each other, over a socket on the worker's descriptor 3.
 *
 * The worker sends a greeting once it has tested itself, and then one reply to each query. */
#ifndef SG_WIRE_H
#define SG_WIRE_H

#include <stdint.h>

enum {
    SG_WIRE_DESCRIPTOR = 3,
    SG_WIRE_VERSION = 0x53470002, /* a library may be handed the program of another release */
    SG_WORKER_MEMORY_MIB = 2048,  /* of address space */
};

typedef struct sg_wire_greeting {
    uint32_t version;
    char z3_version[28];
} sg_wire_greeting;

/* The script follows. */
typedef struct sg_wire_query {
    uint32_t strategy, counts_work;
    uint64_t slice_us; /* of time, or of work */
    uint64_t variable_count, length;
} sg_wire_query;

/* The model follows: a decimal integer and a space for each variable. */
typedef struct sg_wire_reply {
    uint32_t answer;
    uint32_t retiring; /* this is the worker's last reply */
    uint64_t work_us;  /* how much of a slice of work it used */
    uint64_t length;
} sg_wire_reply;

#endif
