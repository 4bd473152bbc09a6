/* This is what a key asks of the loop that drives the view. */
#pragma once

enum tui_request {
    TUI_STAY,
    TUI_QUIT,
    TUI_END_HOST, /* The view quits too. */
};
