/* The result of `check`, which other methods give too. */
#ifndef SG_METHODS_CHECK_H
#define SG_METHODS_CHECK_H

#include "guards/check/check.h"
#include "server/rpc/method.h"

extern const char sg_check_schema[];

cJSON *sg_check_json(sg_work *work, const sg_contract *contract, const sg_check *check);
cJSON *sg_check_out_of_time(sg_call *call);

#endif
