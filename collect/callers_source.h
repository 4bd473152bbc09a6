/* This source scans each process's caller table, and holds a sample back until its script stack is known. */
#pragma once

#include "collect/source.h"

extern const struct source callers_source;
