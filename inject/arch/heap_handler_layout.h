/* With these constants, heap_handler.S lets the host's own allocations and frees pass in a dozen
 * instructions. */
#pragma once

/* A shortcut is a return address. Its top bits hold the size of a library's frame, or 0 for the host's
 * code. */
#define SHORTCUTS 4096

#define CHAIN_MASK 0xfffff
#define CHAIN_MIXER 0x61c88647
#define FUNCTION_FREE 0
#define FUNCTION_CALLOC 2 /* The number for malloc comes just before this one. */
#define SLOT_FUNCTION 0x10
#define CONTROL_HEAP 0x30
#define HEAP_LOADER_AT 0 /* The loader's start and size lie here. */
#define HEAP_CHAINS_AT 0x40
