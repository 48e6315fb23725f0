#include "solver/lang/operators.h"

#include <assert.h>

#define ROW(op, name, spelling, precedence, result, traits)                                        \
    [op] = {name, spelling, SG_P_##precedence, SG_GIVES_##result, traits},

const sg_operator sg_operators[] = {SG_OPS(ROW)};

static const struct {
    bool less, equal, greater;
    sg_op opposite, mirrored;
} comparisons[] = {
    [SG_EQ] = {false, true, false, SG_NE, SG_EQ}, [SG_NE] = {true, false, true, SG_EQ, SG_NE},
    [SG_LT] = {true, false, false, SG_GE, SG_GT}, [SG_LE] = {true, true, false, SG_GT, SG_GE},
    [SG_GT] = {false, false, true, SG_LE, SG_LT}, [SG_GE] = {false, true, true, SG_LT, SG_LE},
};

bool sg_op_holds(sg_op comparison, int order) {
    assert(sg_op_compares(comparison));
    return order < 0   ? comparisons[comparison].less
           : order > 0 ? comparisons[comparison].greater
                       : comparisons[comparison].equal;
}

sg_op sg_op_opposite(sg_op comparison) {
    assert(sg_op_compares(comparison));
    return comparisons[comparison].opposite;
}

sg_op sg_op_mirrored(sg_op comparison) {
    assert(sg_op_compares(comparison));
    return comparisons[comparison].mirrored;
}
