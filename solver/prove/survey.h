/* The part of the algebra that the assumptions still mention. */
#ifndef SG_SURVEY_H
#define SG_SURVEY_H

#include "solver/algebra/algebra.h"

typedef struct sg_survey {
    SG_VECTOR(sg_atom *) atoms;       /* each with its `relevance` set */
    SG_VECTOR(const sg_form *) forms; /* assumed ones, and derived ones in those atoms alone */
} sg_survey;

sg_survey sg_take_survey(sg_algebra *algebra);

#endif
