/* This reads the script stack of a Python thread, by following its frames from the thread's state. */
#pragma once

#include "symbols/hosts/python_layout.h"

/* Code that a package has given to exec() is said to come from here. */
#define PYTHON_MADE_UP_CODE "exec"

struct script_reader *python_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                        struct string_pool *strings);

/* The tests give this a made-up layout. */
struct script_reader *python_stack_new(const struct python_layout *layout, struct string_pool *strings);
