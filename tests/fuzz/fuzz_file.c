/* Contract files, archives and files of ranges. The first byte chooses the intended ranges. */
#include "clients/cli/input/input.h"
#include "tests/fuzz/fuzz.h"

static void load(sg_work *work, void *data) {
    fuzz_input *input = data;
    unsigned choice = take_byte(input) % 4;
    sg_intents intents = {0};
    if (choice == 1)
        sg_intend_dim(work, &intents, "x.0=4..64");
    if (choice == 2)
        sg_intend_shapes(work, &intents, "x:2x3", "x:8x3", "x:32x3");
    if (choice == 3) {
        sg_intend_bytes(work, &intents, "ranges", input->bytes, input->size);
        return;
    }
    sg_loaded loaded = sg_load_bytes(work, "file", input->bytes, input->size, &intents);
    require_json_object(work, loaded.contract);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(load, data, size);
}
