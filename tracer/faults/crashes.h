/* This reports crashes, whether or not the host catches them.
 *
 * Some programs fault on purpose, as a JVM does, and their handlers put things right. So a fault that is
 * caught is held back until what follows shows it to be a crash: the process ends, or the handler ends the
 * call with an error, or the thread stays in the handler. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

bool crashes_may_be_one(const struct tracees *tracees, const struct thread *thread, int signal);

/* The thread is about to receive a signal that may be a crash. */
void crashes_see_signal(struct tracees *tracees, struct thread *thread, const registers *values);

/* `call` is the event of a call that has ended. */
void crashes_see_call(struct tracees *tracees, struct process *process, const struct event *call);
void crashes_see_end(struct tracees *tracees, const struct thread *thread, const struct stop *stop);

/* Call this now and then. It sees whether the thread of a held fault is still in its handler. */
void crashes_look_again(struct tracees *tracees, struct process *process);
