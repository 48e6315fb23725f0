/* What the commands on contract files and archives have in common. */
#ifndef SG_CONTRACT_FILES_H
#define SG_CONTRACT_FILES_H

#include "clients/cli/connection.h"
#include "clients/cli/input/input.h"

/* --dim, --dims, and TensorRT's --minShapes, --optShapes and --maxShapes. */
extern const sg_option sg_intent_options[];
sg_intents sg_cli_intents(sg_cli *cli);

/* --request and --input: the shapes that `reuse` and `coverage` ask about. */
extern const sg_option sg_request_options[];

/* --format text|json. */
extern const sg_option sg_text_or_json_options[];
bool sg_wants_json(sg_cli *cli);

/* The loaded contract with its notes and unread guards, and named after `path`, so that errors
 * name the file. */
cJSON *sg_contract_json(sg_work *work, const sg_loaded *loaded, const char *path);
cJSON *sg_load_contract(sg_work *work, const char *path, const sg_intents *intents);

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

/* Writes to the file that --output names, or else to standard output. */
void sg_write_output(sg_cli *cli, const char *text);

#endif
