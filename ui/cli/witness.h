/* A witness is an idle process that tells which signals reach it. A signal does not say whether it was sent
 * to one process, to a group or to a whole job, so mextop has two witnesses. The outside one is its child,
 * and the inside one its grandchild, as the host is. Only a signal to the whole job reaches both. */
#pragma once

#include <sys/types.h>

/* Starts both, and returns the id that stands for them, or -1 with errno set. They write a struct sighting to
 * `pipe` for each signal. `arguments` are mextop's last ones. A plain wait does not see them. */
pid_t witnesses_start(int pipe, char *const *arguments);
void witnesses_end(pid_t witnesses);

/* Each answers after it has told of every signal that it has been sent so far. */
void witnesses_ask(pid_t witnesses);
