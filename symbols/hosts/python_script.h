/* This outlines the text of a Python script. */
#pragma once

#include "symbols/outline.h"

void python_outline(const char *text, struct outline *outline);
