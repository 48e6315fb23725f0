/* The results of `check`, for people and for CI systems. */
#ifndef SG_REPORT_H
#define SG_REPORT_H

#include "clients/cli/command.h"
#include "guards/bytes/json/json.h"

#include <stdio.h>

typedef struct sg_checked {
    const char *path;
    const cJSON *result; /* of `check`; NULL if the file could not be checked */
    const char *error;   /* then why not */
} sg_checked;

typedef SG_VECTOR(sg_checked) sg_checked_files;

sg_exit_status sg_checked_status(const sg_checked *checked);

/* Bad input goes before a violation, and that before what is unproved. */
sg_exit_status sg_overall_status(const sg_checked_files *files);

/* Prints one result, in colour if the stream is a terminal. */
void sg_report_text(sg_work *work, FILE *stream, const sg_checked *checked);

/* These have no colour and no control characters, and end with a newline. */
const char *sg_plain_report(sg_work *work, const sg_checked *checked);
const char *sg_summary_line(sg_work *work, const sg_checked_files *files);
const char *sg_json_report(sg_work *work, const sg_checked_files *files);
const char *sg_sarif_report(sg_work *work, const sg_checked_files *files);
const char *sg_junit_report(sg_work *work, const sg_checked_files *files);

/* The lines that follow a violation's message, and those that give the result's fix. */
const char *sg_violation_details(sg_work *work, const cJSON *violation, const char *indent);
const char *sg_fix_details(sg_work *work, const cJSON *result, const char *indent);

#endif
