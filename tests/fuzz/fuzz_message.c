/* Errors pasted from PyTorch. */
#include "clients/cli/input/message.h"
#include "tests/fuzz/replies.h"

static void read_message(sg_work *work, void *data) {
    const fuzz_input *input = data;
    require_json_object(work,
                        sg_read_message(work, "message", input->bytes, input->size, NULL).contract);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(read_message, data, size);
}
