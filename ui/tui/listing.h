/* The source and the assembly views share these. */
#pragma once

#include "ui/tui/state.h"

enum role listing_heat(uint64_t ns, uint64_t whole);

/* Says what to do about a function with no line information. The caller frees it. */
char *listing_advice(const struct tui *tui, uint32_t function);

/* Switches between source and assembly, or opens the selected function's assembly. */
void listing_toggle(struct tui *tui);

/* Opens the function's own source if there is any, and never its caller's. */
void listing_open_callee(struct tui *tui, uint32_t function);
