/* What heap_handler.S needs to let the host's own allocations and frees pass in a dozen instructions. */
#pragma once

/* A shortcut is a return address, below the size of its frame in a library, or 0 if it is the host's. */
#define SHORTCUTS 4096

#define CHAIN_MASK 0xfffff
#define CHAIN_MIXER 0x61c88647
#define FUNCTION_FREE 0
#define FUNCTION_CALLOC 2 /* and malloc before it */
#define SLOT_FUNCTION 0x10
#define CONTROL_TABLES 0x28
#define TABLES_LOADER 0 /* its start and size */
#define TABLES_CHAINS 0x40
