/* A host that reads its script as it goes shows by its place in the file which statement is running. */
#pragma once

#include "inject/callers/answer.h"

/* Puts the path of the oldest stream that the host has opened, and the place in it, as a caller_site has
 * them. Returns false, with nothing put, if there is none. The view checks that the file is the script. */
bool script_stream_put_place(const struct shared_tables *tables, struct text_buffer *text);
