/* Framing, the JSON checks and the methods. The messages of a stream do not depend on how its bytes
 * arrive, and each reply is one line of JSON. The first byte chooses the size of the pieces. */
#include "server/rpc/framing.h"
#include "tests/fuzz/replies.h"

enum {
    LONGEST = 2000
};

typedef SG_VECTOR(sg_frame) frame_list;

static frame_list cut(sg_work *work, const fuzz_input *input, size_t piece) {
    frame_list frames = {0};
    sg_framer framer = {0};
    bool at_end = false;
    for (size_t taken = 0, arrived = 0;;) {
        sg_frame frame =
            sg_next_frame(&framer, input->bytes + taken, arrived - taken, at_end, LONGEST);
        REQUIRE(frame.consumed <= arrived - taken);
        taken += frame.consumed;
        if (frame.kind != SG_FRAME_NONE)
            SG_PUSH(work, frames, frame);
        bool is_stuck = frame.kind == SG_FRAME_NONE && !frame.consumed;
        if (frame.kind == SG_FRAME_BROKEN || (is_stuck && at_end))
            return frames;
        if (is_stuck) {
            at_end = arrived == input->size;
            arrived = input->size - arrived < piece ? input->size : arrived + piece;
        }
    }
}

static const char *written(sg_work *work, const cJSON *json) {
    sg_text text = {0};
    sg_json_write(work, &text, json);
    return text.data;
}

/* cJSON takes all that the checks let through, and nothing is lost by writing and reading again. */
static void check_json(sg_work *work, const sg_frame *frame) {
    document given = {frame->text, frame->length, NULL};
    sg_status status = sg_try(work, parse, &given);
    REQUIRE(status != SG_NO_MEMORY);
    if (status != SG_OK)
        return;
    document again = {.text = sg_json_pretty(work, given.json)};
    again.length = strlen(again.text);
    REQUIRE(sg_try(work, parse, &again) == SG_OK);
    REQUIRE(strcmp(written(work, given.json), written(work, again.json)) == 0);
}

static void serve(sg_work *work, void *data) {
    fuzz_input *input = data;
    work->deadline = INT64_MAX;
    size_t piece = take_byte(input) % 32 + 1;
    frame_list whole = cut(work, input, SIZE_MAX), pieces = cut(work, input, piece);
    REQUIRE(whole.count == pieces.count);
    sg_service *service = new_service();
    for (size_t i = 0; i < whole.count; i++) {
        const sg_frame *frame = &whole.items[i], *other = &pieces.items[i];
        REQUIRE(frame->kind == other->kind && frame->text == other->text &&
                frame->length == other->length);
        if (frame->kind == SG_FRAME_MESSAGE) {
            check_json(work, frame);
            require_reply(work, service, frame->text, frame->length);
        }
    }
    sg_service_free(service);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(serve, data, size);
}
