/* This writes what `mextop diff` prints. */
#pragma once

#include "ui/report/report.h"

struct comparison {
    const char *paths[2];
    struct report *reports[2];
};

void comparison_write_text(const struct comparison *comparison, FILE *stream);
void comparison_write_json(const struct comparison *comparison, FILE *stream);
