/* This reads the text of an .m file. */
#pragma once

#include "symbols/outline.h"

/* Finds the loops alone, since Octave knows the line of everything else. */
void octave_outline(const char *text, struct outline *outline);
