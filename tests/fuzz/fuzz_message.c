/* Errors pasted from PyTorch. */
#include "guards/bytes/file.h"
#include "guards/contract/contract_json.h"
#include "guards/explain/message.h"
#include "tests/fuzz/replies.h"

static void read_message(sg_work *work, void *data) {
    const fuzz_input *input = data;
    const char *text = sg_decode_text(work, (sg_bytes){(const char *)input->bytes, input->size});
    sg_explained explained = sg_explain_message(work, text, &(sg_message_facts){0});
    sg_text contract = {0};
    sg_json_write(work, &contract, sg_contract_json(work, &explained.contract));
    require_json_object(work, contract.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz(read_message, data, size);
}
