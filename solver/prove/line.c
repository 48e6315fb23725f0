#include "solver/prove/line.h"

#include <math.h>

enum {
    FARTHEST_BITS = 130,
    MOST_HALVINGS = 70,
    MOST_FACTORS = 16
};

typedef struct {
    sg_int at;
    bool good, measured;
    sg_int gap; /* the left side less the right, if `measured` */
} sample;

static bool whole_part(sg_work *work, sg_value value, sg_int *whole) {
    if (value.kind == SG_VALUE_REAL && isfinite(value.real))
        *whole = sg_int_from_double(work, value.real);
    else if (value.kind == SG_VALUE_INTEGER)
        *whole = value.integer;
    else
        return false;
    return true;
}

static sample take(const sg_line *line, sg_int at) {
    const sg_tape *tape = line->tape;
    sample s = {.at = sg_int_max(line->range->min, sg_int_min(line->range->max, at))};
    line->point[line->symbol] = s.at;
    sg_eval_steps(line->work, tape, 0, tape->count, line->point, line->values);
    const sg_step *last = &tape->steps[tape->count - 1];
    sg_value value = line->values[tape->count - 1];
    s.good = line->wanted ? sg_value_true(value) : sg_value_false(value);
    sg_int right = sg_int_of(0);
    s.measured = sg_op_compares(last->term->op)
                     ? whole_part(line->work, line->values[last->args[0]], &s.gap) &&
                           whole_part(line->work, line->values[last->args[1]], &right)
                     : whole_part(line->work, value, &s.gap);
    if (s.measured)
        s.gap = sg_int_sub(line->work, s.gap, right);
    return s;
}

static bool crosses(const sample *from, const sample *to) {
    return to->good ||
           (from->measured && to->measured && sg_int_sign(from->gap) * sg_int_sign(to->gap) < 0);
}

/* Closes in on the change. The nearest good value is the likeliest to keep other facts true. */
static bool bisect(const sg_line *line, sample near, sample far) {
    sg_work *work = line->work;
    for (int i = 0; i < MOST_HALVINGS && sg_int_bits(sg_int_sub(work, far.at, near.at)) > 1; i++) {
        sample middle =
            take(line, sg_int_floor_div(work, sg_int_add(work, near.at, far.at), sg_int_of(2)));
        if (middle.good || (!far.good && crosses(&near, &middle)))
            far = middle;
        else
            near = middle;
    }
    line->point[line->symbol] = far.at;
    return far.good;
}

/* Goes to where the gap would be 0 if it were linear, and looks on both sides of that. */
static bool follow_slope(const sg_line *line, const sample *from, const sample *to) {
    sg_work *work = line->work;
    if (!from->measured || !to->measured || sg_int_equal(from->gap, to->gap) ||
        sg_int_bits(from->gap) > 4 * (size_t)FARTHEST_BITS)
        return false;
    sg_int run = sg_int_mul(work, from->gap, sg_int_sub(work, to->at, from->at));
    sg_int root = sg_int_sub(work, from->at,
                             sg_int_floor_div(work, run, sg_int_sub(work, to->gap, from->gap)));
    return take(line, root).good || take(line, sg_int_plus(work, root, -1)).good ||
           take(line, sg_int_plus(work, root, 1)).good;
}

/* Takes ever longer steps, the first few short enough to meet small remainders. */
static bool gallop(const sg_line *line, const sample *origin, int direction) {
    sg_work *work = line->work;
    sample last = *origin;
    sg_int unit = sg_int_mul(work, line->range->modulus, sg_int_of(direction));
    for (sg_int steps = sg_int_of(1); sg_int_bits(steps) < FARTHEST_BITS;
         steps = sg_int_less(steps, sg_int_of(3)) ? sg_int_plus(work, steps, 1)
                                                  : sg_int_mul(work, steps, steps)) {
        sg_int target = sg_int_add(work, origin->at, sg_int_mul(work, steps, unit));
        if (sg_int_equal(last.at, direction > 0 ? line->range->max : line->range->min))
            return false;
        sample next = take(line, target);
        if (sg_int_is(steps, 1) && (next.good || follow_slope(line, origin, &next)))
            return true;
        if (crosses(&last, &next))
            return bisect(line, last, next);
        last = next;
    }
    return false;
}

bool sg_search_line(const sg_line *line, int direction) {
    sample origin = take(line, line->point[line->symbol]);
    if (origin.good || gallop(line, &origin, direction) || gallop(line, &origin, -direction))
        return true;
    line->point[line->symbol] = origin.at;
    return false;
}

static int sign_of(sg_value value) {
    return value.kind == SG_VALUE_INTEGER ? sg_int_sign(value.integer) : 0;
}

/* Which way a comparison's left side has to move. */
static int pull_of_comparison(const sg_step *step, const sg_value *values, bool wanted) {
    bool below = sg_op_holds(step->term->op, -1) == wanted,
         above = sg_op_holds(step->term->op, 1) == wanted;
    sg_value left = values[step->args[0]], right = values[step->args[1]];
    if (below || above || left.kind != SG_VALUE_INTEGER || right.kind != SG_VALUE_INTEGER)
        return above - below;
    return sg_int_compare(right.integer, left.integer);
}

/* The sign of the step's slope in one argument, or 0. */
static int slope(const sg_step *step, size_t arg, const sg_value *values) {
    sg_op op = step->term->op;
    int sign = op == SG_ADD || op == SG_MIN || op == SG_MAX ||
               (op == SG_MUL && step->term->count <= MOST_FACTORS);
    for (size_t i = 0; op == SG_MUL && sign && i < step->term->count; i++)
        sign *= i == arg ? 1 : sign_of(values[step->args[i]]);
    if (op == SG_FLOOR_DIV && arg == 0)
        return sign_of(values[step->args[1]]);
    return op == SG_NEG ? -1 : sign;
}

const int *sg_pulls(sg_work *work, const sg_tape *tape, const sg_value *values, size_t culprit,
                    bool wanted) {
    int *pulls = SG_NEW(work, int, culprit + 1);
    for (size_t i = 0; i <= culprit; i++)
        pulls[i] = i < culprit ? SG_NO_PULL : 0;
    for (size_t i = culprit + 1; i--;) {
        const sg_step *step = &tape->steps[i];
        bool compares = i == culprit && sg_op_compares(step->term->op);
        for (size_t k = 0; pulls[i] != SG_NO_PULL && k < step->term->count; k++) {
            int pull = compares ? pull_of_comparison(step, values, wanted) * (k ? -1 : 1)
                                : pulls[i] * slope(step, k, values);
            int *own = &pulls[step->args[k]];
            *own = *own == SG_NO_PULL || *own == pull ? pull : 0;
        }
    }
    sg_tick(work, culprit);
    return pulls;
}
