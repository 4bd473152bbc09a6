/* This keeps setuid programs such as sudo and nvidia-modprobe working. The kernel denies a traced process
 * their privileges, and has done so by the time it reports the exec, so we detach just before. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is at the start of execve. Sets thread->leaving if it must be detached. */
void privilege_before_exec(struct tracees *tracees, struct thread *thread, remote_address path);

/* A program that was started by a raw system call, as from Go, gets past that and loses its privileges. This
 * has it start again once it is detached, and then returns true. */
bool privilege_after_exec(struct tracees *tracees, struct thread *thread, const registers *values);

/* Tells whether the command to launch must run untraced, and warns if so. */
bool privilege_leave_command_alone(struct tracees *tracees, const char *command);
