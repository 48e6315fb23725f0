#include "tests/unit/solver/generate.h"

#include <string.h>

#define ONE_OF(g, choices) ((choices)[sg_random_below(&(g)->random, SG_COUNT_OF(choices))])

static const char *const leaves[] = {"a", "b", "c", "a", "b", "c", "a", "b", "J", "S"};
static const char *const integers[] = {
    "A + B",     "A - B",  "A*B",           "A*J",       "A + J",  "-A",      "A//B", "A % B",
    "A//J",      "A % J",  "min(A, B)",     "max(A, B)", "A + B",  "A*J + B", "A//J", "A % J",
    "max(A, J)", "abs(A)", "A if P else B", "A >> S",    "A << S", "A & M",   "A**2"};
static const char *const constants[] = {"-8", "-3", "-2", "-1", "1", "2",  "2",  "3",
                                        "4",  "4",  "6",  "7",  "8", "16", "100"};
static const char *const masks[] = {"1",  "3",  "7", "255", "12",         "10",
                                    "-8", "-1", "0", "-6",  "4294967295", "6148914691236517205"};
static const char *const naturals[] = {"0", "1", "2", "3", "5"};
static const char *const comparisons[] = {"<", "<=", "==", "!=", ">", ">="};
static const char *const truths[] = {"A R B",     "A R B",   "A R J",  "A R J", "A R 0",
                                     "A % J R S", "P and Q", "P or Q", "not P"};
static const char *const floats[] = {
    "A/B",      "A/J",          "A*0.5",       "A*0.7",     "float(A)",      "A + 0.25", "A/2.5",
    "1.5*A",    "A*1e300",      "F*0.125",     "F/J",       "F + B",         "-F",       "abs(F)",
    "F*B",      "math.sqrt(A)", "max(F, B)",   "min(B, F)", "F if P else B", "F//2",     "F % 0.75",
    "A*1e-320", "A**0.5",       "math.log2(F)"};

static const char *fill_to_depth(generator *g, const char *pattern, unsigned depth);

static const char *part_for(generator *g, char letter, unsigned depth) {
    unsigned deeper = depth ? (unsigned)sg_random_below(&g->random, depth) : 0;
    switch (letter) {
    case 'J':
    case 'K':
        return ONE_OF(g, constants);
    case 'M':
        return ONE_OF(g, masks);
    case 'S':
        return ONE_OF(g, naturals);
    case 'R':
        return ONE_OF(g, comparisons);
    case 'F':
        return fill_to_depth(g, depth ? ONE_OF(g, floats) : "A/J", deeper);
    case 'P':
    case 'Q':
        return fill_to_depth(g, depth ? ONE_OF(g, truths) : "A R B", deeper);
    default:
        return fill_to_depth(g, deeper ? ONE_OF(g, integers) : ONE_OF(g, leaves), deeper);
    }
}

static const char *fill_to_depth(generator *g, const char *pattern, unsigned depth) {
    const char *parts[26] = {0};
    sg_text text = {0};
    for (const char *c = pattern; *c; c++) {
        if (!strchr("ABCDFJKMPQRS", *c)) {
            sg_text_add_bytes(g->work, &text, c, 1);
            continue;
        }
        const char **part = &parts[*c - 'A'];
        *part = *part ? *part : part_for(g, *c, depth);
        sg_text_printf(g->work, &text, *c == 'R' || !(*part)[1] ? "%s" : "(%s)", *part);
    }
    return text.data;
}

const char *fill(generator *g, const char *pattern) {
    return fill_to_depth(g, pattern, 3);
}

const char *random_scope(generator *g, unsigned most_facts) {
    static const char *const ranges[] = {"..",
                                         "0..",
                                         "1..",
                                         "2..",
                                         "..-1",
                                         "..0",
                                         "-7..7",
                                         "0..9",
                                         "1..12",
                                         "-20..-2",
                                         "3..4",
                                         "-3..5000",
                                         "1..100000",
                                         "0..9223372036854775807",
                                         "4503599627370000..9007199254741999"};
    static const char *const facts[] = {"P",          "P",          "a R b",        "a % J == S",
                                        "a % b == 0", "a + b == c", "a == J*b + K", "a*b R c",
                                        "A != J",     "A == B"};
    sg_text text = {0};
    for (const char *name = "abc"; *name; name++)
        sg_text_printf(g->work, &text, "%s%c=%s", text.length ? " " : "", *name, ONE_OF(g, ranges));
    for (uint64_t left = sg_random_below(&g->random, most_facts + 1); left; left--)
        sg_text_printf(g->work, &text, "; %s", fill_to_depth(g, ONE_OF(g, facts), 2));
    return text.data;
}

void random_values(generator *g, const sg_scope *scope, sg_int *point) {
    static const int64_t spreads[] = {1, 2, 3, 6, 6, 20, 20, 300, 1000000, (int64_t)1 << 61};
    int64_t spread = ONE_OF(g, spreads);
    for (size_t i = 0; i < scope->symbols.count; i++) {
        const sg_symbol *symbol = &scope->symbols.items[i];
        const sg_int centres[] = {sg_int_of(0), sg_int_of(0), sg_int_of(0), symbol->min,
                                  symbol->max};
        sg_int centre = ONE_OF(g, centres);
        centre = sg_int_max(symbol->min,
                            sg_int_min(symbol->max, sg_int_finite(centre) ? centre : sg_int_of(0)));
        spread = sg_random_below(&g->random, 3) ? spread : ONE_OF(g, spreads);
        int64_t offset = (int64_t)sg_random_below(&g->random, 2 * (uint64_t)spread + 1) - spread;
        sg_int value = sg_int_plus(g->work, centre, offset);
        value = sg_symbol_allows(symbol, value) ? value : sg_int_plus(g->work, centre, -offset);
        point[i] = sg_int_max(symbol->min, sg_int_min(symbol->max, value));
    }
}

const char *point_text(sg_work *work, const sg_int *point) {
    return sg_format(work, "a=%s b=%s c=%s", sg_int_string(work, point[0]),
                     sg_int_string(work, point[1]), sg_int_string(work, point[2]));
}
