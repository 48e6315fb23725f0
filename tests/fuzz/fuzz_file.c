/* Contract files, models and files of ranges. The first byte chooses the intended ranges. */
#include "guards/contract/contract_json.h"
#include "guards/read/read.h"
#include "tests/fuzz/replies.h"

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
    sg_bytes bytes = {(const char *)input->bytes, input->size};
    sg_read_options options = {.wants_shapes = bytes.length % 2};
    if (choice == 1)
        sg_intend_dim(work, &options.intents, "x.0=4..64");
    if (choice == 2)
        sg_intend_shapes(work, &options.intents, "x:2x3", "x:8x3", "x:32x3");
    if (choice == 3) {
        sg_intend_text(work, &options.intents, sg_decode_text(work, bytes));
        return;
    }
    sg_file file = sg_file_of(bytes);
    sg_model model = sg_read_model(work, &file, &options);
    sg_text contract = {0};
    sg_json_write(work, &contract, sg_contract_json(work, &model.contract));
    require_json_object(work, contract.data);
    use_contract(work, contract.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(load, data, size);
}
