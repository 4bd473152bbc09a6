/* These queries look up the modules, entries and threads that a profile's rows refer to. */
#pragma once

#include "profile/model/records.h"
#include "symbols/source_file.h"

struct model;

/* These return NULL if there is no such thing. */
const struct model_module *query_module(const struct model *model, uint32_t id);
const struct model_entry *query_entry(const struct model *model, uint32_t id);
const char *query_thread_name(const struct model *model, int32_t pid, int32_t tid);

/* `row` is the key of a thread_row, or the thread of a cell. */
const struct model_thread *query_thread(const struct model *model, size_t row);

/* Gives "fir.mex", or "fir.mex #2" where the module has several builds. */
const char *query_label_with_build(struct model *model, uint32_t module, const char *name);

/* Tells whether a later build of the same file has been loaded. */
bool query_has_later_build(const struct model *model, const struct model_module *module);

/* Tells whether the user builds the module, and so could change it. */
bool query_is_own(const struct model *model, const struct model_module *module);

/* Gives the command that builds the module with these options for the compiler. The caller frees it. */
char *query_rebuild_command(const struct model *model, const struct model_module *module,
                            const char *options);

/* `path` must be the model's own string, as from a line or a place. The result is valid until the next call.
 */
const struct source_file *query_source(struct model *model, uint32_t module, const char *path);

/* Returns the machine code of the function around an address, or NULL. */
const struct machine_code *query_code_at(struct model *model, uint32_t module, uint64_t address);

/* The model's strings are pooled, so they are compared by address. Text that is added here lasts as long as
 * the model, and can be compared with them. */
struct string_pool *query_strings(struct model *model);
