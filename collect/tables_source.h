/* This source maps each process's shared tables, for the heap's and the callers' sources to read. */
#pragma once

#include "collect/source.h"

extern const struct source tables_source;
