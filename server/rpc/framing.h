/* Cuts a stream of bytes into messages: one a line, or each after LSP's headers. The first byte
 * that is not white space decides which, for good. */
#ifndef SG_FRAMING_H
#define SG_FRAMING_H

#include "server/base/buffer.h"

#include <stdint.h>

typedef enum sg_framing {
    SG_NOT_YET_FRAMED,
    SG_BY_LINES,
    SG_BY_HEADERS
} sg_framing;

/* All zeros is the start of a stream. */
typedef struct sg_framer {
    sg_framing framing;
    size_t searched;      /* bytes of this line that are known to hold no newline */
    uint64_t body_length; /* still to come, once the headers have been taken */
    bool in_body;
    bool skipping; /* the rest of a message that was too long */
} sg_framer;

typedef enum sg_frame_kind {
    SG_FRAME_NONE, /* if nothing was consumed either, more bytes are needed */
    SG_FRAME_MESSAGE,
    SG_FRAME_TOO_LONG, /* once for the message, which is then skipped */
    SG_FRAME_BROKEN,   /* nothing after this can be read */
} sg_frame_kind;

typedef struct sg_frame {
    sg_frame_kind kind;
    size_t consumed;  /* bytes to drop before the next call */
    const char *text; /* the message; for SG_FRAME_BROKEN, a string that says why */
    size_t length;
} sg_frame;

/* `at_end` says that no more bytes will come. */
sg_frame sg_next_frame(sg_framer *framer, const char *bytes, size_t length, bool at_end,
                       size_t longest);

void sg_add_frame(sg_buffer *stream, sg_framing framing, const char *text, size_t length);

#endif
