/* The parts of one request, found in a single pass and not yet parsed. */
#ifndef SG_REQUEST_H
#define SG_REQUEST_H

#include "guards/bytes/json/scan.h"

enum {
    /* More than any method takes, so those that are kept include a wrong one if any are dropped. */
    SG_MOST_PARAMS = 24
};

typedef struct sg_member {
    const char *name;
    sg_span value;
} sg_member;

typedef struct sg_request {
    sg_span text, params;
    sg_span id;          /* nothing for a notification, or if it is not a valid id */
    const char *method;  /* NULL only with a problem */
    const char *problem; /* why it is no valid request, or NULL */
    size_t member_count;
    sg_member members[SG_MOST_PARAMS]; /* of `params` */
} sg_request;

/* Takes one value from the scanner. */
void sg_request_scan(sg_scanner *scanner, sg_request *request);

/* Nothing if the param is missing or null. */
sg_span sg_request_param(const sg_request *request, const char *name);

/* Equal for ids that are equal, however their strings are escaped. */
uint64_t sg_id_hash(const cJSON *id);

#endif
