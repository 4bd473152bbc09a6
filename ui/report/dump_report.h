/* This writes what `mextop explain` says of a crash dump. */
#pragma once

#include "symbols/crash_dump.h"

#include <stdio.h>

/* Sources and modules are also looked for in `folders`. */
void dump_report_write(struct crash_dump *dump, char *const *folders, size_t folder_count, FILE *stream);
