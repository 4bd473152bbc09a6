/* This tells whose code is whose, from the evidence and from --own and --library. */
#pragma once

#include "profile/model/model.h"

/* `module` may be NULL. */
enum owner owner_of_module(const struct model *model, const struct model_module *module);
enum owner owner_of_source(const struct model *model, const struct model_module *module, const char *path);

/* `path` is the file that defines the function, or NULL. */
enum owner owner_of_function(const struct model *model, const struct model_module *module,
                             const char *bare_name, const char *path);

/* Tells whether the path is where a package manager, or a host's, would put a file. */
bool owner_is_installer(const char *path);

/* A pattern may match the whole path, or any of its ends, or a folder on the way. */
bool owner_pattern_matches(const struct owner_pattern *pattern, const char *path);
