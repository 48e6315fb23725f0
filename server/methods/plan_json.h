/* The JSON form of guards, for runtimes in other languages. docs/guards.md describes it. */
#ifndef SG_PLAN_JSON_H
#define SG_PLAN_JSON_H

#include "guards/bytes/json/json.h"
#include "guards/emit/emit.h"

const char *sg_emit_json(sg_work *work, const sg_emission *emission);

#endif
