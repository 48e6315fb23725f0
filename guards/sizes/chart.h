/* A strip or a grid of sizes, with what becomes of each. */
#ifndef SG_CHART_H
#define SG_CHART_H

#include "guards/sizes/summary.h"

/* As the protocol spells them. */
typedef enum sg_cell {
    SG_WORKS = '#',
    SG_BY_ACCIDENT = '~', /* it is accepted, but is not what the code was written for */
    SG_REFUSED = '.',
    SG_NOT_SETTLED = '?'
} sg_cell;

typedef struct sg_axis {
    const sg_free_size *size;
    int64_t first, step;
    size_t count;
} sg_axis;

typedef struct sg_chart {
    sg_axis axes[2]; /* across, and then down */
    size_t axis_count;
    sg_strings rows;
} sg_chart;

/* Of the one or two sizes that the guards limit. A cell works if it does with some values of the
 * others. `meant` accepts part of what `exact` does, and the summary is of it. */
sg_chart sg_draw_chart(sg_work *work, const sg_acceptor *exact, const sg_acceptor *meant,
                       const sg_summary *summary);

#endif
