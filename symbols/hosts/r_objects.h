/* This reads R's vectors from outside, by the layout that they have had since R 3.5. */
#pragma once

#include "symbols/hosts/host.h"

bool r_describe_coercion(const uint64_t *words, size_t count, struct host_reader reader,
                         struct coercion *coercion);
