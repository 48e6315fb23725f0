#include "guards/formats/pt2/signature.h"

#include "guards/base/blame.h"
#include "guards/base/strings.h"
#include "solver/lang/scope.h"

#include <stdlib.h>
#include <string.h>

/* A node of the tree of arguments. */
struct sg_branch {
    const char *key; /* its name or index in its parent */
    SG_VECTOR(sg_branch) children;
    ptrdiff_t leaf; /* -1 for a container */
};

typedef struct tree_reader {
    const cJSON *spec_text, *argument_names, *named_tuples;
    sg_strings paths; /* of the leaves so far */
    sg_branch *root;
} tree_reader;

/* The keys or field names of a container, where PyTorch saves them, or NULL. */
static const cJSON *keys_of(sg_work *work, const tree_reader *self, const cJSON *spec) {
    const cJSON *context = sg_json_member(spec, "context");
    if (cJSON_IsString(context)) {
        const char *text = context->valuestring;
        const cJSON *tuple = sg_json_member(self->named_tuples, text);
        context = *text == '[' ? sg_json_parse(work, text, strlen(text))
                               : sg_json_member(tuple, "field_names");
    }
    if (cJSON_IsObject(context))
        context = sg_json_member(context, "dict_context");
    if (cJSON_IsArray(context) && cJSON_IsArray(context->child))
        context = context->child; /* a dataclass lists its fields, then those that are None */
    size_t count = sg_json_count(sg_json_member(spec, "children_spec"));
    return cJSON_IsArray(context) && sg_json_count(context) == count ? context : NULL;
}

static const char *extend_path(sg_work *work, const char *path, const char *key) {
    char *part = sg_duplicate(work, *key ? key : "_");
    for (char *c = part; *c; c++)
        if (!sg_is_word(*c) && (unsigned char)*c < 0x80)
            *c = '_';
    return path ? sg_format(work, "%s.%s", path, part) : part;
}

/* Adds the items of a container to `branch`. They are called as `key` and its successors say, or
 * by their index. The depth is at most that of the JSON. */
static void read_children(sg_work *work, tree_reader *self, sg_branch *branch, const cJSON *spec,
                          const cJSON *key, const char *path) {
    size_t index = 0;
    SG_EACH (item, sg_json_member(spec, "children_spec")) {
        sg_branch child = {.leaf = -1};
        child.key = key && key->valuestring ? key->valuestring : sg_format(work, "%zu", index);
        const char *child_path = extend_path(work, path, child.key);
        if (sg_json_member(item, "type")) {
            const cJSON *keys = keys_of(work, self, item);
            read_children(work, self, &child, item, keys ? keys->child : NULL, child_path);
        } else {
            child.leaf = (ptrdiff_t)self->paths.count;
            SG_PUSH(work, self->paths, child_path);
        }
        SG_PUSH(work, branch->children, child);
        key = key ? key->next : NULL;
        index++;
    }
}

/* The saved tree is [version, (positional arguments, keyword arguments)]. */
static void read_tree(sg_work *work, void *data) {
    tree_reader *self = data;
    const char *text = sg_read_string(work, self->spec_text, "`in_spec`");
    const cJSON *spec = cJSON_GetArrayItem(sg_json_parse(work, text, strlen(text)), 1);
    const cJSON *halves = sg_json_member(spec, "children_spec");
    if (sg_json_count(halves) != 2 || !cJSON_IsArray(self->argument_names))
        sg_fail(work, SG_INVALID, "the arguments are not named");
    const cJSON *keywords = keys_of(work, self, halves->child->next);
    read_children(work, self, self->root, halves->child, self->argument_names->child, NULL);
    read_children(work, self, self->root, halves->child->next, keywords ? keywords->child : NULL,
                  NULL);
}

static const char *name_in_graph(const cJSON *argument) {
    const char *name = sg_json_member_text(sg_json_member(argument, "as_tensor"), "name");
    name = name ? name : sg_json_member_text(sg_json_member(argument, "as_sym_int"), "as_name");
    return name ? name : "constant";
}

static void name_leaves(sg_work *work, sg_signature *signature, const sg_strings *paths) {
    sg_scope *taken = sg_scope_new(work, &work->arena);
    for (size_t i = 0; i < signature->leaves.count; i++) {
        sg_leaf *leaf = &signature->leaves.items[i];
        leaf->name = signature->arguments ? paths->items[i]
                                          : extend_path(work, NULL, name_in_graph(leaf->argument));
        while (sg_scope_find_input(taken, leaf->name, strlen(leaf->name)) >= 0)
            leaf->name = sg_format(work, "%s_%zu", leaf->name, i);
        sg_scope_add_input(work, taken, leaf->name, NULL, 0);
    }
}

/* An input that is taken for something else would drop out of the contract. */
static void check_argument(sg_work *work, const cJSON *argument) {
    const cJSON *kind = sg_read_object(work, argument, "an input's `arg`")->child;
    if (kind && !sg_after(kind->string, "as_"))
        sg_fail(work, SG_INVALID, "an input is of the unknown kind `%s`", kind->string);
    if (kind && strcmp(kind->string, "as_tensor") == 0)
        sg_read_string(work, sg_json_member(kind, "name"), "an input's `name`");
    if (kind && strcmp(kind->string, "as_sym_int") == 0 && !sg_json_member(kind, "as_int"))
        sg_read_string(work, sg_json_member(kind, "as_name"), "an input's `as_name`");
}

sg_signature sg_read_signature(sg_work *work, const cJSON *graph_module) {
    static const char *const kinds[] = {"user_input",      "parameter",  "buffer",
                                        "tensor_constant", "custom_obj", "token",
                                        "constant_input",  NULL};
    sg_signature signature = {0};
    const cJSON *specs = sg_json_member(sg_json_member(graph_module, "signature"), "input_specs");
    if (!cJSON_IsArray(specs))
        sg_fail(work, SG_INVALID, "the program has no `signature.input_specs`");
    SG_EACH (spec, specs) {
        const cJSON *user = sg_json_member(spec, "user_input");
        sg_check_members(work, spec, "an item of `input_specs`", kinds);
        if (sg_json_count(spec) != 1 || !cJSON_IsObject(spec->child))
            sg_fail(work, SG_INVALID, "an item of `input_specs` does not say what the input is");
        if (user)
            check_argument(work, sg_json_member(user, "arg"));
        if (user || sg_json_member(spec, "constant_input"))
            SG_PUSH(work, signature.leaves, (sg_leaf){.argument = sg_json_member(user, "arg")});
    }
    const cJSON *top = cJSON_GetArrayItem(sg_json_member(graph_module, "module_call_graph"), 0);
    const cJSON *call = sg_json_member(top, "signature");
    tree_reader reader = {
        .spec_text = sg_json_member(call, "in_spec"),
        .argument_names = sg_json_member(call, "forward_arg_names"),
        .named_tuples = sg_json_member(graph_module, "treespec_namedtuple_fields"),
        .root = SG_NEW_ZEROED(work, sg_branch, 1),
    };
    reader.root->leaf = -1;
    if (sg_attempt(work, read_tree, &reader) && reader.paths.count == signature.leaves.count)
        signature.arguments = reader.root;
    name_leaves(work, &signature, &reader.paths);
    return signature;
}

/* Reads `['key']`, `[3]` or `.field` and moves past it, or returns NULL. */
static const char *read_step(sg_work *work, const char **text) {
    const char *start = *text;
    if (*start != '.' && *start != '[')
        return NULL;
    bool indexed = *start++ == '[';
    bool quoted = indexed && (*start == '\'' || *start == '"');
    const char *end = quoted ? strchr(start + 1, *start) : start + sg_word_length(start);
    if (!end || end == start || (indexed && end[quoted] != ']'))
        return NULL;
    *text = end + quoted + indexed;
    return sg_copy_string(work, &work->arena, start + quoted, (size_t)(end - start) - quoted);
}

static const sg_branch *child_named(sg_work *work, const sg_branch *branch, const char *key) {
    sg_tick(work, branch->children.count);
    for (size_t i = 0; key && i < branch->children.count; i++)
        if (strcmp(branch->children.items[i].key, key) == 0)
            return &branch->children.items[i];
    return NULL;
}

static size_t index_of(const char *key) {
    bool is_index = key && *key && !key[strspn(key, "0123456789")];
    return is_index ? strtoul(key, NULL, 10) : SIZE_MAX;
}

/* The argument that the first steps of a source name. */
static const sg_branch *find_argument(sg_work *work, const sg_branch *arguments, const char *name,
                                      const char **text) {
    const sg_branch *argument = child_named(work, arguments, name);
    const char *key = argument ? NULL : read_step(work, text);
    if (!key)
        return argument;
    /* `*rest` is saved as rest_0, rest_1 and so on, and `**options` as the keywords themselves. */
    return child_named(work, arguments,
                       index_of(key) == SIZE_MAX ? key : sg_format(work, "%s_%s", name, key));
}

const sg_leaf *sg_resolve_source(sg_work *work, const sg_signature *signature, const char **text) {
    const char *at = *text + 1;
    const char *name = read_step(work, &at);
    if (!name)
        return NULL;
    size_t leaf = SIZE_MAX;
    if (strcmp(name, "flat_args") == 0) { /* how strict export counts the leaves */
        leaf = index_of(read_step(work, &at));
    } else if (signature->arguments) {
        const sg_branch *branch = find_argument(work, signature->arguments, name, &at);
        while (branch && branch->leaf < 0) {
            const char *key = read_step(work, &at);
            const sg_branch *child = child_named(work, branch, key);
            bool by_place = !child && index_of(key) < branch->children.count; /* a named tuple */
            branch = by_place ? &branch->children.items[index_of(key)] : child;
        }
        leaf = branch ? (size_t)branch->leaf : SIZE_MAX;
    }
    if (leaf >= signature->leaves.count)
        return NULL;
    *text = at;
    return &signature->leaves.items[leaf];
}
