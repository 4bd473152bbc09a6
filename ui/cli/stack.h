/* mextop needs the usual 8 MB of stack. It cannot raise `ulimit -s` for that: the hard limit may be low too,
 * and a launched host must inherit the user's. */
#pragma once

/* Calls `body` as main was called, on a stack with room. Threads that it starts get such stacks too. */
int stack_run_with_room(int (*body)(int count, char **arguments), int count, char **arguments);
