/* This source starts the tracer, and delivers its events. The run lasts as long as they do. */
#pragma once

#include "collect/source.h"

extern const struct source tracer_source;
