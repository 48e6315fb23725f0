/* Reads a model or a contract file as a contract, with the intended ranges applied.
 *
 * Everything lives in the arena of `work`. Bad input fails with a message that gives the place and
 * the cause, but not the file's name. Messages and notes may quote the file, so print them as
 * untrusted text. */
#ifndef SG_READ_H
#define SG_READ_H

#include "guards/formats/model.h"

/* The format is told from the contents. */
sg_model sg_read_model(sg_work *work, const sg_file *file, const sg_read_options *options);

#endif
