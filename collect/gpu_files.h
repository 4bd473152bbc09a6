/* This finds the files that GPU tracing needs: our agent, and NVIDIA's CUPTI. */
#pragma once

#include <stdbool.h>

/* Returns the path of a copy of the agent that this user can load and that outlives mextop, or NULL. The
 * caller frees it. */
char *gpu_files_find_agent(void);

/* Returns the greeting that wire/gpu.h describes. `forced` may be NULL. The caller frees it. */
char *gpu_files_list_cuptis(const char *forced);

bool gpu_files_has_driver(void);
