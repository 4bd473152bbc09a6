/* With MEXTOP_GPU_DUMP=FILE, the raw GPU records and calls are written there, one to a line. */
#pragma once

#include "wire/event.h"
#include "wire/gpu.h"

#include <stdio.h>

/* Returns NULL unless a dump is wanted and can be written. */
FILE *gpu_dump_open(void);

void gpu_dump_call(FILE *dump, const struct event *event);
void gpu_dump_record(FILE *dump, int pid, const struct gpu_message *record, const char *name);
