/* MATLAB and Octave share the MEX API, and so these operations. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct heap_api mex_heap_api;
extern const struct agent_api mex_agent_api;

/* These start a host's struct check_words. */
/* clang-format off */
#define MEX_CHECK_WORDS \
    .outputs = "plhs", .inputs = "prhs", .output_count = "nlhs", .input_count = "nrhs", \
    .release_advice[FAMILY_HOST_MEMORY] = "Release it with mxFree, or leave it to the host.", \
    .release_advice[FAMILY_HOST_ARRAY] = "Release it with mxDestroyArray, or leave it to the host.", \
    .keeping_advice[FAMILY_HOST_MEMORY] = ("To keep it past the call, use mexMakeMemoryPersistent, " \
                                           "or for an array's data mexMakeArrayPersistent."), \
    .keeping_advice[FAMILY_HOST_ARRAY] = "To keep it past the call, use mexMakeArrayPersistent.", \
    .hand_over_advice = "The host frees an array's data with mxFree, so take it from mxMalloc or mxCalloc.", \
    .thread_advice = "Create arrays, print and raise errors before or after the threads run, " \
                     "and use malloc in them."
/* clang-format on */

/* Adds the gateway of a MEX file to the role, unless it is there already. */
void mex_find_gateway(struct image *image, const char *file_name, struct module_role *role);

/* Marks a library of `host` as part of it, and notes whether the MEX API's allocator is in there. */
void mex_mark_host_library(const struct host *host, struct image *image, struct module_role *role);

bool mex_is_file(const char *file_name);
bool mex_is_gateway(const char *function);
bool mex_is_callback(const char *function);
bool mex_is_error_raiser(const char *function);
char *mex_reload_advice(const char *module_path);
const char *mex_allocator_advice(const char *allocator);
const char *mex_leak_advice(const char *module_name, bool is_on_error);
enum caller_style mex_caller_style(enum entry_kind kind, const char *symbol);
