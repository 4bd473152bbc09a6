/* Every agent has this file. The loader runs a constructor last, so it marks a copy that is ready for use. */
#include "wire/stub.h"

/* Protected visibility keeps one agent from marking another. */
__attribute__((visibility("protected"))) const void *AGENT_LOADED;

/* The linker makes this section a read-only segment above the agent's variables, which keeps a stray write
 * out of them. It cannot be a protected page among them, since garbage collectors read all of a library's
 * data. */
static const char guard __attribute__((section(".lrodata"), used));

__attribute__((constructor)) static void mark_as_loaded(void)
{
    AGENT_LOADED = &AGENT_LOADED;
}
