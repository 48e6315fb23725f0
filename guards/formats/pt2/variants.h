/* An archive of several programs that together serve a declared range, as one model. */
#ifndef SG_VARIANTS_H
#define SG_VARIANTS_H

#include "guards/formats/model.h"

/* The member that makes an archive one of these, below its top folder. */
#define SG_MANIFEST_MEMBER "extra/shapeguard.json"

typedef sg_model sg_program_reader(sg_work *work, const char *name, const sg_read_options *options,
                                   void *data);

/* The contract needs that some program serves the shapes, and that each program is true wherever
 * the manifest says that it serves. So the manifest is checked against the graphs, not trusted.
 * Only one of `shapeguard.jax`, whose programs are not read, is taken at its word. */
sg_model sg_read_manifest(sg_work *work, sg_bytes text, const sg_read_options *options,
                          sg_program_reader *read_program, void *data);

#endif
