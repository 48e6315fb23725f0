/* The half of link.h that brings the whole service with it. */
#include "clients/c/link.h"

void sg_link_open(sg_work *work, sg_link *link, const sg_service_options *options) {
    link->service = sg_service_new(options);
    link->answer = sg_service_answer;
    link->free_service = sg_service_free;
    if (!link->service)
        sg_fail(work, SG_NO_MEMORY, "out of memory");
}
