/* This draws what --callers knows of an entry: its slowest calls, and its time against size. */
#pragma once

#include "ui/tui/state.h"

void call_details_draw(struct tui *tui, uint32_t entry, const char *label, struct area area);
