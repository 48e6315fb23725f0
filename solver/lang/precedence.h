/* How tightly Python's operators bind, loosest first. */
#ifndef SG_PRECEDENCE_H
#define SG_PRECEDENCE_H

typedef enum sg_precedence {
    SG_P_CONDITIONAL,
    SG_P_OR,
    SG_P_AND,
    SG_P_NOT,
    SG_P_COMPARISON,
    SG_P_BIT_OR,
    SG_P_BIT_XOR,
    SG_P_BIT_AND,
    SG_P_SHIFT,
    SG_P_SUM,
    SG_P_PRODUCT,
    SG_P_SIGN,
    SG_P_POWER,
    SG_P_ATOM,
} sg_precedence;

#endif
