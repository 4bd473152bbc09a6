/* This source scans each process's heap table now and then, and once more when that is closed. */
#pragma once

#include "collect/source.h"

extern const struct source heap_source;
