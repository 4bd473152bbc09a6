/* This source has the CUDA driver load the GPU agent, takes in its records, and says why if none come. */
#pragma once

#include "collect/source.h"

extern const struct source gpu_source;
