/* This finds the functions of a module that the tracer may hook: the loader's, libc's, a host's, and those
 * that allocate. */
#pragma once

#include "tracer/options.h"
#include "tracer/target/module.h"

/* Fills in the hooks of a module that has yet to be registered. */
void hook_sites_find(struct module *module, const struct tracer_options *options);
