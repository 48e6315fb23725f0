#include "guards/formats/pt2/variants.h"

#include "guards/base/blame.h"
#include "guards/base/strings.h"
#include "guards/base/terms.h"
#include "guards/contract/contract_json.h"
#include "guards/contract/embed.h"
#include "guards/contract/retarget.h"
#include "solver/search.h"

#include <string.h>

enum {
    MANIFEST_VERSION = 1,
    COMPARING_MS = 20
};

typedef struct joining {
    sg_bytes text;
    sg_read_options options; /* for each program, which is read over its own ranges */
    sg_program_reader *read_program;
    void *data;
    sg_model whole;
    const sg_term *in_range; /* as declared, whatever the intents make of the symbols */
    sg_term_list served;     /* where each program so far serves */
    SG_VECTOR(sg_named_shape) outputs;
    sg_contract *current;
    bool has_graphs; /* JAX's programs are StableHLO, which is not read */
} joining;

static void check_version(sg_work *work, const cJSON *manifest) {
    sg_int version = sg_read_integer(work, sg_json_member(manifest, "version"), "`version`");
    if (!sg_int_is(version, MANIFEST_VERSION))
        sg_fail(work, SG_INVALID,
                "it has version %s, and this release reads version %d: it needs a newer shapeguard",
                sg_int_string(work, version), MANIFEST_VERSION);
}

static const sg_term *within_bounds(sg_work *work, sg_scope *scope) {
    sg_term_list tests = {0};
    for (size_t i = 0; i < scope->symbols.count; i++)
        sg_add_bound_tests(work, &scope->terms, sg_term_symbol(work, &scope->terms, i),
                           scope->symbols.items[i].min, scope->symbols.items[i].max, &tests);
    return sg_term_join(work, &scope->terms, SG_AND, &tests);
}

static void read_declarations(sg_work *work, void *data) {
    joining *self = data;
    const cJSON *manifest =
        sg_read_object(work, sg_json_parse(work, self->text.data, self->text.length), "it");
    check_version(work, manifest);
    const char *framework = sg_json_member_text(manifest, "framework");
    self->has_graphs = !framework || strcmp(framework, "jax") != 0;
    self->whole.summary = self->has_graphs ? self->whole.summary : NULL;
    sg_contract *whole = &self->whole.contract;
    *whole = sg_read_contract(
        work, sg_read_object(work, sg_json_member(manifest, "declared"), "`declared`"));
    whole->notes =
        sg_read_strings(work, sg_json_member(manifest, "notes"), "a note", sg_read_string);
    const cJSON *programs = sg_read_array(work, sg_json_member(manifest, "programs"), "`programs`");
    if (!programs->child || whole->variants.count)
        sg_fail(work, SG_INVALID, "it must list its programs under `programs`");
    SG_EACH (program, programs) {
        sg_contract *variant = SG_NEW(work, sg_contract, 1);
        *variant = sg_read_contract(work, sg_json_member(program, "contract"));
        variant->name = sg_read_string(work, sg_json_member(program, "name"), "a program's `name`");
        SG_PUSH(work, whole->variants, variant);
    }
    self->in_range = within_bounds(work, whole->scope);
}

static const sg_term *where_it_serves(sg_work *work, sg_contract *whole, const sg_contract *part) {
    sg_terms *terms = &whole->scope->terms;
    sg_embedding stored = sg_embed(work, whole, part->scope);
    for (size_t i = 0; i < part->guards.count; i++)
        SG_PUSH(work, stored.declared, sg_embedded(work, &stored, part->guards.items[i].term));
    return sg_holds(work, terms, sg_term_join(work, terms, SG_AND, &stored.declared));
}

static void add_sentences(sg_work *work, sg_strings *all, const char *name, const sg_strings *own) {
    for (size_t i = 0; i < own->count; i++)
        SG_PUSH(work, *all, sg_format(work, "%s: %s", name, own->items[i]));
}

static void require_program(sg_work *work, const sg_embedding *embedding, const sg_term *elsewhere,
                            const sg_contract *program, const char *name) {
    sg_contract *whole = embedding->whole;
    sg_terms *terms = &whole->scope->terms;
    if (embedding->declared.count) {
        const sg_term *fits = sg_term_join(work, terms, SG_AND, &embedding->declared);
        sg_contract_require(
            work, whole, (sg_guard){.term = sg_term_binary(work, terms, SG_OR, elsewhere, fits)});
    }
    for (size_t i = 0; i < embedding->promises.count; i++)
        sg_contract_assume(work, whole,
                           (sg_guard){.term = sg_term_binary(work, terms, SG_OR, elsewhere,
                                                             embedding->promises.items[i])});
    for (size_t i = 0; i < program->guards.count; i++)
        sg_contract_require(
            work, whole, sg_embedded_guard(work, embedding, elsewhere, &program->guards.items[i]));
    add_sentences(work, &whole->unread, name, &program->unread);
    for (size_t i = 0; i < program->unexamined.count; i++) {
        sg_unchecked item = program->unexamined.items[i];
        item.message = sg_format(work, "%s: %s", name, item.message);
        item.unless = item.unless ? sg_term_binary(work, terms, SG_OR, elsewhere,
                                                   sg_embedded(work, embedding, item.unless))
                                  : NULL;
        SG_PUSH(work, whole->unexamined, item);
    }
    for (size_t i = 0; i < program->notes.count; i++)
        sg_say_once(work, &whole->notes, program->notes.items[i]);
}

static sg_named_shape embedded_shape(sg_work *work, const sg_embedding *embedding,
                                     sg_named_shape shape) {
    const sg_term **dims = shape.dims ? SG_NEW(work, const sg_term *, shape.rank + 1) : NULL;
    for (size_t axis = 0; dims && axis < shape.rank; axis++)
        dims[axis] = sg_embedded(work, embedding, shape.dims[axis]);
    return (sg_named_shape){shape.name, dims, shape.rank};
}

static sg_named_shape shape_named(const sg_summary *summary, const char *name) {
    for (size_t i = 0; i < summary->tensors.count; i++)
        if (strcmp(summary->tensors.items[i].name, name) == 0)
            return summary->tensors.items[i];
    return (sg_named_shape){.name = name};
}

static bool may_differ(sg_work *work, sg_scope *scope, const sg_term *where, const sg_term *a,
                       const sg_term *b) {
    sg_terms *terms = &scope->terms;
    const sg_term *differs = sg_fails(work, terms, sg_term_binary(work, terms, SG_EQ, a, b));
    const sg_term *goal = sg_term_binary(work, terms, SG_AND, where, differs);
    return sg_search_within(work, scope, goal, COMPARING_MS).outcome != SG_NONE;
}

/* Outputs go by position, under the first program's names. Where two programs serve, they agree. */
static void join_outputs(sg_work *work, joining *self, const sg_embedding *embedding,
                         const sg_summary *own, const sg_term *serves) {
    bool is_first = self->served.count == 1;
    for (size_t i = 0; is_first && i < own->outputs.count; i++)
        SG_PUSH(work, self->outputs,
                embedded_shape(work, embedding, shape_named(own, own->outputs.items[i])));
    for (size_t i = 0; !is_first && i < self->outputs.count; i++) {
        sg_named_shape *all = &self->outputs.items[i], next = {0};
        if (own->outputs.count == self->outputs.count)
            next = embedded_shape(work, embedding, shape_named(own, own->outputs.items[i]));
        if (!next.dims || next.rank != all->rank)
            all->dims = NULL;
        for (size_t axis = 0; next.dims && all->dims && axis < all->rank; axis++) {
            const sg_term *size = next.dims[axis], *before = all->dims[axis];
            sg_scope *scope = self->whole.contract.scope;
            if (size != before && may_differ(work, scope, serves, size, before))
                all->dims[axis] = sg_term_if(work, &scope->terms, serves, size, before);
        }
    }
}

static void add_costs(sg_work *work, const sg_embedding *embedding, const sg_term *serves,
                      const sg_costs *own, sg_costs *all) {
    sg_terms *terms = &embedding->whole->scope->terms;
    for (size_t i = 0; i < own->count; i++) {
        const sg_origin *from = &own->items[i].origin;
        const sg_term *cost = sg_embedded(work, embedding, own->items[i].term);
        if (embedding->whole->variants.count > 1)
            cost = sg_term_if(work, terms, serves, cost, sg_term_small(work, terms, 0));
        SG_PUSH(work, *all,
                (sg_cost){cost, {from->node, from->op, from->file, .line = from->line}});
    }
}

/* With several programs, a tensor is `PROGRAM/NAME`, and has its shape where that one serves. */
static void join_summary(sg_work *work, joining *self, const sg_embedding *embedding,
                         const sg_summary *own, const sg_term *serves) {
    sg_summary *all = self->whole.summary;
    bool is_alone = self->whole.contract.variants.count == 1;
    for (size_t i = 0; i < own->tensors.count; i++) {
        sg_named_shape shape = embedded_shape(work, embedding, own->tensors.items[i]);
        if (!is_alone)
            shape.name = sg_format(work, "%s/%s", self->current->name, shape.name);
        SG_PUSH(work, all->tensors, shape);
    }
    if (self->served.count == 1)
        all->outputs = own->outputs;
    if (!is_alone && all->wants_shapes)
        join_outputs(work, self, embedding, own, serves);
    add_costs(work, embedding, serves, &own->elements, &all->elements);
    add_costs(work, embedding, serves, &own->bytes, &all->bytes);
    all->is_whole = own->is_whole && (all->is_whole || self->served.count == 1);
}

static void join_program(sg_work *work, void *data) {
    joining *self = data;
    sg_contract *whole = &self->whole.contract;
    sg_terms *terms = &whole->scope->terms;
    const sg_term *serves = where_it_serves(work, whole, self->current);
    SG_PUSH(work, self->served, serves);
    if (!self->has_graphs)
        return;
    sg_model program = self->read_program(work, self->current->name, &self->options, self->data);
    sg_embedding embedding = sg_embed(work, whole, program.contract.scope);
    const sg_term *inside = sg_term_binary(work, terms, SG_AND, self->in_range, serves);
    require_program(work, &embedding, sg_term_negate(work, terms, inside), &program.contract,
                    self->current->name);
    if (!program.summary)
        self->whole.summary = NULL;
    else if (self->whole.summary)
        join_summary(work, self, &embedding, program.summary, serves);
}

sg_model sg_read_manifest(sg_work *work, sg_bytes text, const sg_read_options *options,
                          sg_program_reader *read_program, void *data) {
    joining self = {text, *options, read_program, data, .whole = sg_model_new(work, options)};
    self.options.intents = (sg_intents){0};
    self.options.knows_small_sizes = true;
    sg_in_place(work, SG_MANIFEST_MEMBER, read_declarations, &self);
    sg_contract *whole = &self.whole.contract;
    for (size_t i = 0; i < whole->variants.count; i++) {
        self.current = whole->variants.items[i];
        sg_in_place(work, sg_format(work, "program %s", self.current->name), join_program, &self);
    }
    sg_contract_require(
        work, whole,
        (sg_guard){.term = sg_term_join(work, &whole->scope->terms, SG_OR, &self.served)});
    for (size_t i = 0; self.whole.summary && i < self.outputs.count; i++)
        SG_PUSH(work, self.whole.summary->tensors, self.outputs.items[i]);
    sg_apply_intents(work, whole, &options->intents, &(sg_symbol_facts){0});
    return self.whole;
}
