/* Environments, as methods see them. */
#ifndef SG_METHODS_ENVIRONMENT_H
#define SG_METHODS_ENVIRONMENT_H

#include "server/rpc/method.h"
#include "solver/environment.h"

typedef struct sg_open_environment {
    sg_environment *environment;
    sg_dialect dialect; /* of requests that name none */
} sg_open_environment;

/* The environment that the param `env` names, held until the call ends. NULL without that param. */
sg_open_environment *sg_call_environment(sg_call *call, sg_access access);

#endif
