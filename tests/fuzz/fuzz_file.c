/* Contract files, archives and files of ranges. The first byte chooses the intended ranges. */
#include "clients/cli/input/input.h"
#include "tests/fuzz/replies.h"

/* Only the service reads every member of a contract. */
static void use_contract(sg_work *work, const char *contract) {
    static const char *const calls[][2] = {
        {"check", ""}, {"guard", ",\"format\":\"c\""}, {"guard", ",\"format\":\"python\""}};
    const char *const *call = calls[strlen(contract) % SG_COUNT_OF(calls)];
    const char *request = sg_format(
        work, "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"%s\",\"params\":{\"contract\":%s%s}}",
        call[0], contract, call[1]);
    sg_service *service = new_service();
    require_reply(work, service, request, strlen(request));
    sg_service_free(service);
}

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
    use_contract(work, loaded.contract);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(load, data, size);
}
