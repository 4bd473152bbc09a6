/* This finds the libraries that a host uses itself. Those are not the user's, wherever they were built. */
#pragma once

#include "base/table.h"
#include "tracer/target/module.h"

struct host_libraries {
    struct table by_name;
};

void host_libraries_init(struct host_libraries *libraries);
void host_libraries_done(struct host_libraries *libraries);

/* Sets is_used_by_host, in this module and in earlier ones. Modules may come in any order. */
void host_libraries_add(struct host_libraries *libraries, struct module *module);
