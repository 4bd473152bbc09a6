/* This gives the model its script frames, whether the tracer or the agent found them. */
#pragma once

#include "profile/model/model.h"

/* `frame` has pooled strings. */
struct event_frame script_frames_intern(struct model *model, struct source_frame frame, enum frame_kind kind);

/* Returns a frame that stands for a job of the host's, such as collecting garbage. */
struct event_frame script_frames_for_job(struct model *model, const char *job);

/* Returns the line of the statement that the host runs when it has read this much of the file, or 0. */
unsigned script_frames_line_of_statement(struct model *model, const char *path, size_t bytes_read);

/* The strings are pooled, and the last two may be empty. The second function keeps the frame under its id. */
struct event_frame script_frames_make(struct model *model, struct event_script_frame facts,
                                      const char *function, const char *file, const char *package);
void script_frames_announce(struct model *model, struct event_script_frame facts, const char *function,
                            const char *file, const char *package);

/* Tells whether a script has been written since the first time that this was asked of it. */
bool script_frames_file_was_edited(struct model *model, const char *file);
