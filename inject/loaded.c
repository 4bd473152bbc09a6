/* Every agent has this file. The loader runs a constructor last, so it marks a copy that is ready for use. */
#include "wire/stub.h"

/* Protected visibility keeps one agent from marking another. */
__attribute__((visibility("protected"))) const void *AGENT_LOADED;

__attribute__((constructor)) static void mark_as_loaded(void)
{
    AGENT_LOADED = &AGENT_LOADED;
}
