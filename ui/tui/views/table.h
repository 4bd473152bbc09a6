/* This lists the views. They open each other by id, so none of them depends on another. */
#pragma once

#include "ui/tui/state.h"

/* The list ends with NULL. */
extern const struct view *const view_table[];
