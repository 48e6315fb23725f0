#include "guards/repair/repair.h"

#include "guards/formats/onnx/fields.h"
#include "guards/formats/onnx/inputs.h"
#include "guards/graph/onnx/load/load.h"
#include "guards/repair/survey.h"
#include "guards/repair/write.h"

const char *const sg_change_names[] = {"operand", "operator", "repeated",
                                       "folded",  "declared", NULL};
const char *const sg_obstacle_names[] = {"maybe_a_size",     "made_for_example",
                                         "several_readings", "mixes_rows",
                                         "no_rule",          "fails",
                                         "unproved",         NULL};

static void refuse_unknown_nodes(sg_job *job) {
    const sg_strings *keep = &job->options->keep, *set = &job->options->set;
    sg_draft_nodes nodes =
        keep->count || set->count ? sg_all_nodes(job->draft) : (sg_draft_nodes){0};
    for (size_t i = 0; i < keep->count + set->count; i++) {
        const char *flag = i < keep->count ? keep->items[i] : set->items[i - keep->count];
        bool is_known = i < keep->count && sg_names_get(&job->draft->taken, flag);
        for (size_t j = 0; !is_known && j < nodes.count; j++) {
            const char *name = nodes.items[j]->node.name;
            is_known = i < keep->count ? sg_name_matches(flag, name)
                                       : sg_setting_for(flag, name, &(size_t){0}) != NULL;
        }
        if (!is_known)
            sg_fail(job->work, SG_INVALID, "--%s %s names no node",
                    i < keep->count ? "keep" : "set", flag);
    }
}

static void free_all(sg_job *job, const sg_onnx_model *model) {
    job->draft = sg_open_draft(job->work, model);
    job->result.old_nodes = sg_all_nodes(job->draft).count;
    if (job->options->output)
        sg_refuse_own_files(job->draft, job->options->output);
    refuse_unknown_nodes(job);
    sg_find_example(job);
    bool has_sizes = job->has_failing_guards || job->options->set.count;
    for (size_t i = 0; i < job->wanted.scope->symbols.count; i++)
        has_sizes |= job->is_baked[i] && !sg_is_batch(job, i);
    if (has_sizes)
        sg_free_sizes(job);
    if (job->batch >= 0)
        sg_free_batch(job);
}

/* A model that takes any batch already, and has only stale declarations, may well mix its rows. */
static bool mixes_by_design(const sg_job *job) {
    bool mixes = false;
    for (size_t i = 0; i < job->result.obstacles.count; i++)
        mixes |= job->result.obstacles.items[i].kind == SG_MIXES_ROWS;
    return mixes && job->batch >= 0 && job->is_only_declared[job->batch] && !job->options->batch;
}

sg_repair sg_repair_onnx(sg_work *work, const sg_file *file, const sg_repair_options *options) {
    if (!sg_has_onnx_fields(work, file))
        sg_fail(work, SG_INVALID, "is no whole ONNX model, and only those can be repaired");
    const sg_onnx_model *model = sg_open_onnx(work, file);
    sg_contract loaded = sg_contract_new(work);
    sg_job start = {work, options, .wanted = sg_contract_new(work),
                    .lets_rows_mix = options->batch && strcmp(options->batch, "none") == 0};
    start.start = sg_declare_freed_inputs(work, &start.wanted, model, &options->sizes.intents);
    start.start.stated = options->sizes.values;
    loaded.framework = SG_ONNX;
    loaded.runtime = options->sizes.runtime;
    sg_require_whole_weights(work, &loaded, model);
    sg_require_loading(work, &loaded, model);
    sg_job job = start;
    if (loaded.guards.count) {
        sg_require_proof(&job, NULL, &loaded);
        return job.result;
    }
    free_all(&job, model);
    if (mixes_by_design(&job)) {
        job = start;
        job.lets_rows_mix = true;
        free_all(&job, model);
    }
    sg_names shapes = job.result.obstacles.count ? (sg_names){0} : sg_fold_sizes(&job);
    if (!job.result.obstacles.count)
        sg_deliver(&job, &shapes);
    if (job.result.obstacles.count)
        job.result.changes.count = 0;
    bool fails = false, has_names = false;
    for (size_t i = 0; i < job.result.obstacles.count; i++)
        fails |= job.result.obstacles.items[i].kind == SG_STILL_FAILS;
    for (size_t i = 0; i < job.wanted.scope->symbols.count; i++)
        has_names |= !job.is_baked[i] && !job.wanted.scope->symbols.items[i].has_hint;
    if (fails && has_names && job.has_failing_guards)
        SG_PUSH(work, job.result.notes,
                "if the model was made for one size, --optShapes can say which");
    return job.result;
}
