/* Brings what is assumed up to date with what is known: equations become substitutions, and every
 * atom is built again, so that the rules which a new sign or bound enables get their turn. */
#ifndef SG_SATURATE_H
#define SG_SATURATE_H

#include "solver/algebra/algebra.h"

void sg_saturate(sg_algebra *algebra);

/* A polynomial equal to `p`, in up-to-date atoms. */
sg_poly sg_refresh(sg_algebra *algebra, sg_poly p);

#endif
