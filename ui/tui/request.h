/* This is what the view asks of the loop that drives it. */
#pragma once

enum tui_request {
    TUI_STAY,
    TUI_QUIT,
    TUI_END_HOST, /* The view quits too. */
};

struct error;
struct model;

/* Through these, the view has a rank's own recording opened, and gets the whole job back. */
struct job_hooks {
    void *context;
    struct model *(*open_task)(void *context, const char *path, struct error *error);
    struct model *(*model_of_job)(void *context);
};
