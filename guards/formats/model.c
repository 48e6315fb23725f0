#include "guards/formats/model.h"

sg_model sg_model_new(sg_work *work, const sg_read_options *options) {
    sg_model model = {.contract = sg_contract_new(work)};
    if (options->wants_shapes || sg_int_sign(options->limits.elements) ||
        sg_int_sign(options->limits.bytes)) {
        model.summary = SG_NEW(work, sg_summary, 1);
        *model.summary = (sg_summary){.wants_shapes = options->wants_shapes};
    }
    return model;
}
