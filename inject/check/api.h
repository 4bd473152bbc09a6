/* This checks an extension's calls of the host's API: which thread makes them, and what they hand out. */
#pragma once

#include "inject/heap/hook.h"

/* Reports a call that a worker thread must not make. */
void api_check_thread(const struct hook *hook);

/* Notes that this thread has entered or left a critical section of OpenMP's. */
void api_note_critical(bool is_inside);

/* Carries out a call that gives a part of an array, and has that part checked. */
void api_hand_out(const struct hook *hook);

/* This lies with the host whose objects it makes. Returns whether it has carried the call out. */
bool host_allocate_vector(const struct hook *hook);
