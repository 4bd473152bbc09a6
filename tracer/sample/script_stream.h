/* This finds how far a host has read its script, which places the top-level statement that it is running. */
#pragma once

#include "tracer/target/tracees.h"

/* Gives the frame a file and a place in it, if the host reads a script in that way. */
void script_stream_locate(const struct thread *thread, struct host_reader memory, struct script_frame *frame);
