/* One tree of bounding boxes for each layout. A node is split at the median of the dimension in
 * which its members overlap least, so buckets, grids and nested ranges all separate. Each node also
 * knows its first and last position, which prunes the search for the first match. */
#include "guards/reuse/index.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 64
};

typedef struct span {
    int64_t min, max;
} span;

typedef struct node {
    size_t first, last;             /* positions; equal in a leaf */
    const struct node *children[2]; /* the one with the earlier `first` comes first */
    span box[];
} node;

typedef struct tree {
    const char *layout;
    size_t dim_count;
    const node *root;
} tree;

struct sg_index {
    SG_VECTOR(tree) trees; /* sorted by layout */
};

typedef struct member {
    const sg_acceptor *acceptor;
    size_t position;
    int64_t key;
} member;

static span span_of(const member *m, size_t dim) {
    const sg_range *hull = &m->acceptor->dims[dim].hull;
    return (span){hull->min.small, hull->max.small};
}

static span span_of_both(span a, span b) {
    return (span){a.min < b.min ? a.min : b.min, a.max > b.max ? a.max : b.max};
}

static int compare_keys(const void *left, const void *right) {
    const member *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static int compare_layouts(const void *a, const void *b) {
    return strcmp(((const member *)a)->acceptor->layout, ((const member *)b)->acceptor->layout);
}

static void sort_along(member *members, size_t count, size_t dim) {
    for (size_t i = 0; i < count; i++) {
        span own = span_of(&members[i], dim);
        members[i].key = own.min + (own.max - own.min) / 2;
    }
    qsort(members, count, sizeof *members, compare_keys);
}

static bool varies(const member *members, size_t count, size_t dim) {
    span first = span_of(&members[0], dim);
    for (size_t i = 1; i < count; i++) {
        span own = span_of(&members[i], dim);
        if (own.min != first.min || own.max != first.max)
            return true;
    }
    return false;
}

/* How many members hold the centre of the median one. Members are counted, and not sizes, so that
 * one open range does not hide the others. */
static size_t overlap_along(member *members, size_t count, size_t dim) {
    if (!varies(members, count, dim))
        return SIZE_MAX;
    sort_along(members, count, dim);
    int64_t cut = members[count / 2].key;
    size_t overlap = 0;
    for (size_t i = 0; i < count; i++) {
        span own = span_of(&members[i], dim);
        overlap += own.min <= cut && cut <= own.max;
    }
    return overlap;
}

static void order_for_split(sg_work *work, member *members, size_t count, size_t dims) {
    size_t best = dims, least = SIZE_MAX;
    for (size_t dim = 0; dim < dims && least > 1; dim++) {
        sg_tick(work, count);
        size_t overlap = overlap_along(members, count, dim);
        if (overlap < least) {
            least = overlap;
            best = dim;
        }
    }
    if (best < dims) {
        sort_along(members, count, best);
        return;
    }
    for (size_t i = 0; i < count; i++)
        members[i].key = 0;
    qsort(members, count, sizeof *members, compare_keys);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the members. */
static const node *build(sg_work *work, sg_arena *arena, member *members, size_t count) {
    size_t dims = members[0].acceptor->dim_count;
    node *made = sg_alloc_in(work, arena, sizeof *made + dims * sizeof(span));
    *made = (node){members[0].position, members[0].position, {NULL, NULL}};
    if (count == 1) {
        for (size_t dim = 0; dim < dims; dim++)
            made->box[dim] = span_of(&members[0], dim);
        return made;
    }
    order_for_split(work, members, count, dims);
    const node *a = build(work, arena, members, count / 2);
    const node *b = build(work, arena, members + count / 2, count - count / 2);
    made->children[0] = a->first < b->first ? a : b;
    made->children[1] = a->first < b->first ? b : a;
    made->first = made->children[0]->first;
    made->last = a->last > b->last ? a->last : b->last;
    for (size_t dim = 0; dim < dims; dim++)
        made->box[dim] = span_of_both(a->box[dim], b->box[dim]);
    return made;
}

const sg_index *sg_index_new(sg_work *work, sg_arena *arena, const sg_variants *variants) {
    member *members = SG_NEW(work, member, variants->count);
    for (size_t i = 0; i < variants->count; i++)
        members[i] = (member){variants->items[i].acceptor, i, 0};
    qsort(members, variants->count, sizeof *members, compare_layouts);
    sg_index *index = sg_alloc_in(work, arena, sizeof *index);
    *index = (sg_index){0};
    for (size_t start = 0, end = 0; start < variants->count; start = end) {
        while (end < variants->count && compare_layouts(&members[start], &members[end]) == 0)
            end++;
        const sg_acceptor *sample = members[start].acceptor;
        const node *root = build(work, arena, members + start, end - start);
        SG_PUSH_IN(work, arena, index->trees, (tree){sample->layout, sample->dim_count, root});
    }
    return index;
}

static int compare_with_tree(const void *layout, const void *item) {
    return strcmp(layout, ((const tree *)item)->layout);
}

static bool box_holds(const span *box, const sg_int *sizes, size_t count) {
    for (size_t dim = 0; dim < count; dim++)
        if (sizes[dim].small < box[dim].min || sizes[dim].small > box[dim].max)
            return false;
    return true;
}

size_t sg_next_candidate(const sg_variants *variants, const char *layout, const sg_int *sizes,
                         size_t first) {
    const sg_index *index = variants->index;
    if (!index || !sizes || first >= variants->count)
        return first;
    const tree *found =
        bsearch(layout, index->trees.items, index->trees.count, sizeof(tree), compare_with_tree);
    size_t best = variants->count;
    if (!found)
        return best;
    const node *stack[MAX_DEPTH + 1];
    stack[0] = found->root;
    for (size_t depth = 1; depth;) {
        const node *next = stack[--depth];
        if (next->first >= best || next->last < first ||
            !box_holds(next->box, sizes, found->dim_count))
            continue;
        if (next->children[0]) {
            stack[depth++] = next->children[1];
            stack[depth++] = next->children[0];
        } else {
            best = next->first;
        }
    }
    return best;
}

sg_variants sg_variants_for(sg_work *work, const sg_variants *variants, const char *layout) {
    if (!variants->has_twins)
        return *variants;
    sg_variant *items =
        sg_copy_in(work, &work->arena, variants->items, variants->count * sizeof *items);
    for (size_t i = 0; i < variants->count; i++)
        items[i].acceptor = sg_acceptor_for(items[i].acceptor, layout);
    return (sg_variants){.items = items, .count = variants->count};
}
