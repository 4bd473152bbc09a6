/* The files that GPU tracing needs: our agent, and NVIDIA's CUPTI. */
#pragma once

#include "base/error.h"

/* A copy of the agent that this user can load, and that outlives mextop; or NULL. The caller frees it. */
char *gpu_files_find_agent(void);

/* The greeting of wire/gpu.h. `forced` may be NULL. The caller frees it. */
char *gpu_files_list_cuptis(const char *forced);

bool gpu_files_has_driver(void);
