/* This is the live view. It draws and reads keys when it is told to, and the caller owns the loop. */
#pragma once

#include "base/error.h"
#include "ui/tui/request.h"

struct model;

bool tui_is_possible(struct error *error);

/* Returns what undoes the view's changes to the terminal, for when it cannot do that itself. The caller frees
 * it. */
char *tui_rescue_sequence(bool has_whole_screen);

struct tui *tui_new(struct model *model);

/* The view cannot change the model, so it calls this function when the user resets the counts. */
void tui_allow_reset(struct tui *tui, void (*reset_counts)(void *context), void *context);

void tui_allow_opening_tasks(struct tui *tui, struct job_hooks hooks);

/* Starts over on another model. The old one is needed until this returns. */
void tui_show_model(struct tui *tui, struct model *model);

/* Tells whether tui_update would keep the rows that are shown. The model must then keep its threads and
 * processes. */
bool tui_holds_still(const struct tui *tui);

/* The arguments are as for console_pane_new. */
void tui_add_console(struct tui *tui, int master, int spool);

/* These tell what the host's output so far does to a terminal. */
bool tui_host_has_whole_screen(const struct tui *tui);
bool tui_host_has_odd_modes(const struct tui *tui);

/* Restores the terminal. */
void tui_free(struct tui *tui);

/* Reads the model again and draws. `host_runs` is about a host with a console here. */
void tui_update(struct tui *tui, bool host_runs);

void tui_show_new_output(struct tui *tui);
enum tui_request tui_read_keys(struct tui *tui);

/* Obeys a SIGTSTP that was blocked, and returns when the job is continued. */
void tui_suspend(struct tui *tui);
void tui_resize(struct tui *tui);
