#include "guards/formats/trace.h"

#include <stdlib.h>
#include <string.h>

sg_source_line sg_line_in_trace(sg_work *work, const char *trace) {
    static const char opening[] = "File \"", closing[] = "\", line ";
    sg_source_line own = {0}, any = {0};
    for (const char *end; trace && (trace = strstr(trace, opening)); trace = end) {
        trace += strlen(opening);
        end = strstr(trace, closing);
        long line = end ? strtol(end + strlen(closing), NULL, 10) : 0;
        if (line <= 0 || line > INT32_MAX)
            continue;
        any = (sg_source_line){sg_copy_string(work, &work->arena, trace, (size_t)(end - trace)),
                               (size_t)line};
        if (!strstr(any.file, "-packages/torch/") && !sg_after(any.file, "<eval_with_key"))
            own = any;
    }
    return own.file ? own : any;
}
