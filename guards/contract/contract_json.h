/* The contract file format, which docs/contracts.md describes. */
#ifndef SG_CONTRACT_JSON_H
#define SG_CONTRACT_JSON_H

#include "guards/contract/contract.h"
#include "guards/contract/scope_json.h"

/* The contract borrows the tree's strings. */
sg_contract sg_read_contract(sg_work *work, const cJSON *json);

/* In Python's syntax, whatever the contract's dialect was. */
cJSON *sg_contract_json(sg_work *work, const sg_contract *contract);

/* What is known of `node`, `op`, `file` and `line`. */
cJSON *sg_place_json(sg_work *work, const sg_origin *origin);

/* The member `runtime` of an object, and its list `allow` as one bit for each kind. */
sg_runtime sg_read_runtime(sg_work *work, const cJSON *object);
unsigned sg_read_allowed(sg_work *work, const cJSON *object);

#endif
