/* Every agent has this file. The loader runs a constructor last, so it marks a copy that is ready for use. */
#include "inject/arch/machine.h"
#include "wire/stub.h"

#include <sys/mman.h>

/* Protected visibility keeps one agent from marking another. */
__attribute__((visibility("protected"))) const void *AGENT_LOADED;

/* The linker puts this section last. It keeps a stray write from above out of the agent's variables, as the
 * read-only segments do from below. */
static char guard[GUARD_SIZE] __attribute__((section(".lbss"), aligned(GUARD_SIZE)));

__attribute__((constructor)) static void mark_as_loaded(void)
{
    arch_system_call(__NR_mprotect, (long)guard, sizeof guard, PROT_NONE, 0);
    AGENT_LOADED = &AGENT_LOADED;
}
