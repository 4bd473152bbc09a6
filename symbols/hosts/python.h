/* This is what is known of CPython without a live process. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct host python_host;

/* Gives the name under which Python imports the file, without its packages. The caller frees it. */
char *python_module_name(const char *path);
