/* What the source and the assembly views share. */
#pragma once

#include "ui/tui/state.h"

enum role listing_heat(uint64_t ns, uint64_t whole);

/* What to do about a function with no line information; to be freed. */
char *listing_advice(const struct tui *tui, uint32_t function);

/* Switches between the two, or opens the selected function's assembly. */
void listing_toggle(struct tui *tui);

/* Opens the function's own source if there is any, and never its caller's. */
void listing_open_callee(struct tui *tui, uint32_t function);
