/* The result of `sizes` as a picture. */
#ifndef SG_CLI_CHART_H
#define SG_CLI_CHART_H

#include "guards/bytes/json/json.h"

#include <stdio.h>

/* Its `chart`, for a terminal; in colour if the stream is one and is not NULL. */
const char *sg_chart_text(sg_work *work, FILE *stream, const cJSON *chart);

/* A whole SVG file: lines of printable text, of which the first is the title, over the chart. That
 * may be NULL. */
const char *sg_chart_svg(sg_work *work, const sg_strings *lines, const cJSON *chart);

#endif
