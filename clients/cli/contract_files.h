/* What the commands on contract files and archives have in common. */
#ifndef SG_CONTRACT_FILES_H
#define SG_CONTRACT_FILES_H

#include "clients/cli/connection.h"
#include "guards/bytes/file.h"
#include "guards/contract/intents.h"
#include "guards/read/read.h"

/* --dim, --dims, and TensorRT's --minShapes, --optShapes and --maxShapes. */
extern const sg_option sg_intent_options[];
sg_intents sg_cli_intents(sg_cli *cli);

/* --request and --input: the shapes that `reuse` and `coverage` ask about. */
extern const sg_option sg_request_options[];

/* --format text|json. */
extern const sg_option sg_text_or_json_options[];
bool sg_wants_json(sg_cli *cli);

/* The params of `import` and `shapes` for a file. `intents` may be NULL. */
cJSON *sg_model_params(sg_cli *cli, const char *path, const sg_intents *intents);

/* The file's contract, read by this process. */
cJSON *sg_import_contract(sg_cli *cli, const char *path, const sg_intents *intents);

/* What stands for the file in a call. A daemon gets its contract, since it may be another user's or
 * see other folders. */
cJSON *sg_load_contract(sg_cli *cli, const char *path, const sg_intents *intents);

cJSON *sg_load_model(sg_cli *cli, const char *path, const sg_read_options *options);
/* The contracts of all operands. */
cJSON *sg_load_contracts(sg_cli *cli, const sg_intents *intents);

/* Params that hold a budget fit for a command. */
cJSON *sg_file_params(sg_work *work);

/* The same with `compiled` from the operands, and `request` from the options. */
cJSON *sg_variant_params(sg_cli *cli);

/* The operand that a result's `entry` stands for, safe to print. */
const char *sg_entry_path(sg_cli *cli, const cJSON *entry);

/* "x: (4, 3), y: (4,)", safe to print. */
const char *sg_shapes_text(sg_work *work, const cJSON *shapes);

/* "n=4..64 m=2..", from an object of symbols, safe to print. */
const char *sg_ranges_text(sg_work *work, const cJSON *symbols);

#endif
