/* This draws the page, and around it the title, the tabs, the breadcrumb, the console and the key bar. */
#pragma once

#include "ui/tui/state.h"

void screen_draw(struct tui *tui);
