/* A walk over a model's graph, whatever its file format is. Each node's rule gives the shapes of
 * its outputs and requires conditions of its inputs; those become the contract's guards.
 *
 * A condition is assumed as soon as it is required, since later nodes run only where it holds. If
 * that leaves no point, the code that follows is never reached: SG_CONTRADICTION unwinds to the
 * enclosing branch. A rule that cannot go on fails with SG_GAVE_UP, and its outputs are lost. */
#ifndef SG_WALK_H
#define SG_WALK_H

#include "guards/contract/contract.h"
#include "guards/graph/summary.h"
#include "solver/size.h"

typedef struct sg_walk sg_walk;
typedef struct sg_tensor sg_tensor;

typedef struct sg_node sg_node;

typedef struct sg_source_line {
    const char *file; /* NULL if it is not known */
    size_t line;
} sg_source_line;

typedef sg_source_line sg_locator(const sg_node *node);

/* Lives as long as the walk. */
struct sg_node {
    sg_walk *walk;
    sg_work *work;
    const char *name, *op;
    sg_locator *locate;       /* or NULL */
    const sg_tensor **inputs; /* NULL where an optional one is left out */
    sg_tensor **outputs;
    size_t input_count, output_count;
    const void *source; /* the node as its format has it */
    int variant;        /* from its row in the table of operators */
    void *frame;        /* where the format looks up its names */
};

typedef void sg_rule_body(sg_node *node);
typedef void sg_walk_body(sg_walk *walk, void *data);

/* Runs `body` once for each way in which `sg_split_on` can go, and adds guards, symbols and notes
 * to the contract. `summary` may be NULL. If `lenient`, what cannot be followed is `unchecked`
 * rather than `unread`. */
void sg_walk_graph(sg_work *work, sg_contract *contract, sg_summary *summary, bool lenient,
                   sg_walk_body *body, void *data);

sg_work *sg_walk_work(const sg_walk *walk);
sg_sizes *sg_walk_sizes(const sg_walk *walk);

/* A term of the contract's scope. */
sg_size sg_walk_import(sg_walk *walk, const sg_term *term);

static inline sg_size sg_number(const sg_node *node, int64_t value) {
    return sg_size_small(sg_walk_sizes(node->walk), value);
}

/* Runs the rule unless an input is lost. Each output that it does not give is lost. */
void sg_run_node(sg_node *node, sg_rule_body *rule);

/* The node fails unless `condition` holds. `action` says what the node does, as in "joins %T and
 * %T": %T takes a tensor, %S a size, and %s a string of ours. */
void sg_require(const sg_node *node, sg_size condition, const char *action, ...);

/* The same for a condition that is not simply the operator's definition. One of ONNX Runtime's is
 * left out of a contract for the specification alone. */
void sg_require_by(const sg_node *node, sg_source source, sg_size condition, const char *action,
                   ...);

/* Whether the contract is to hold on ONNX Runtime, whose results then go before the definition's.
 */
bool sg_follows_runtime(const sg_node *node);

/* The same for a condition that holds by accident at sizes other than those in `meant`. */
void sg_require_meant(const sg_node *node, sg_size condition, sg_size meant, const char *action,
                      ...);

/* The node fails whenever it is reached. */
_Noreturn void sg_refuse(const sg_node *node, const char *action, ...);

/* `reason` follows the node's name in a report. */
_Noreturn void sg_give_up(const sg_node *node, const char *reason);

/* Says why the node's results are lost, without unwinding. */
void sg_lose_track(const sg_node *node, const char *reason);

typedef enum sg_remark {
    SG_NOTE,
    SG_UNCHECKED, /* the data decide it */
    SG_UNFOLLOWED
} sg_remark;

/* Says the sentence once. `node` may be NULL, or else its name goes in front; after a few nodes
 * with one sentence, the rest are only counted. */
void sg_remark_on(sg_walk *walk, const sg_node *node, sg_remark kind, const char *sentence);

/* Runs `body` with `condition` assumed, and makes what it requires depend on that. Returns false
 * if the body's end is never reached. */
bool sg_under(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data);

/* Runs `body`, and requires what it does for every value of the variables that it makes. */
bool sg_for_all(sg_walk *walk, sg_walk_body *body, void *data);

/* Inside `sg_for_all`: a variable from 0 to `extent` - 1. */
sg_size sg_any_position(sg_walk *walk, sg_size extent);

/* Whether the size mentions a variable of an open `sg_for_all`. */
bool sg_varies_in_loop(sg_walk *walk, sg_size size);

/* The same, or whether it mentions a symbol that was made after there were `symbols`. */
bool sg_differs_by_round(sg_walk *walk, sg_size size, size_t symbols);
size_t sg_symbol_count(const sg_walk *walk);

/* Decides a condition that the graph's structure depends on. If it varies, the walk goes on as if
 * it held, and is later repeated as if it did not. Inside `sg_under` that gives up. */
bool sg_split_on(const sg_node *node, sg_size condition);

/* Goes on as if the condition held, and leaves the other case unchecked. Not inside `sg_under`. */
void sg_follow_only_where(const sg_node *node, sg_size condition, const char *sentence);

/* Runs `body`, and takes back all that it required and said unless `*stands` is true by then, and
 * it needed no split. Returns whether it stands. */
bool sg_tentatively(sg_walk *walk, sg_walk_body *body, void *data, const bool *stands);

/* Runs `body` with `condition` assumed, as far as it gets, and takes all of it back. */
void sg_dry_run(sg_walk *walk, sg_size condition, sg_walk_body *body, void *data);

/* What a value that is no function of the input sizes depends on. It decides what becomes of a
 * condition on the value that cannot be proved. */
typedef enum sg_freedom {
    SG_INPUT_SIZE,
    SG_FREE,     /* some data give each value within its bounds: a guard */
    SG_CALLERS,  /* the caller passes it in: a note */
    SG_COMPUTED, /* from the data, in a way that is not followed: unchecked */
    SG_VAGUE,    /* from sizes and constants, in a way that is not followed: unproved */
} sg_freedom;

/* A value from `least` to `most`; or up to `least` alone where `most` is less. `most` may be NULL.
 * While `sg_require_elements` looks at an element it is a variable, and else a new symbol. */
sg_size sg_unknown(const sg_node *node, sg_freedom freedom, sg_int least, sg_size most);

/* One bit, `1 << freedom`, for each kind of symbol that the size mentions. */
unsigned sg_freedoms_of(sg_walk *walk, sg_size size);

/* The size in the contract's symbols, for a sentence. */
const char *sg_size_text(sg_walk *walk, sg_size size);

/* Gives a tensor of the main graph its name for `shapes`. */
void sg_name_tensor(sg_walk *walk, const char *name, const sg_tensor *tensor);

/* Lists a name among the outputs for `shapes`. */
void sg_name_output(sg_walk *walk, const char *name);

/* Marks a result of the graph, which stays alive to the end. */
void sg_keep_alive(const sg_tensor *tensor);

#endif
