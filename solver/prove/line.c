#include "solver/prove/line.h"

#include <math.h>

enum {
    FARTHEST_BITS = 130,
    MOST_HALVINGS = 70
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
