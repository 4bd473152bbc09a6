/* With these constants, heap_handler.S lets the host's own allocations and frees pass in a dozen
 * instructions. */
#pragma once

/* A shortcut is a return address. Its top bits hold the size of a library's frame, or 0 for the host's
 * code. */
#define SHORTCUTS 4096

#define CHAIN_MASK 0xfffff
#define CHAIN_MIXER 0x61c88647
#define LAST_THAT_FREES 3 /* These two are numbers of enum heap_function. */
#define LAST_WITH_SHORTCUT 8
#define GUARDED_BITS 42
#define SLOT_FUNCTION 0x10
#define CONTROL_HEAP 0x30
#define HEAP_LOADER_AT 0 /* The loader's start and size lie here. */
#define HEAP_CHAINS_AT 0x40
