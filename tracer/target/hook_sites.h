/* Which of a module's functions --heap hooks. */
#pragma once

#include "tracer/target/module.h"

void heap_hooks_find(struct module *module);
