/* A thread that is stopped in our code has no unwind tables. These make its registers look as they would in
 * the host's own code. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/address_space.h"

/* Puts a thread that is finishing a transfer in stub_finish back into its own system call. */
void host_registers_undo_detour(const struct address_space *space, registers *values);

/* Puts a thread that is among a patch's displaced instructions back at the originals. Returns false if it is
 * in other code of ours. */
bool host_registers_undo_displacement(const struct address_space *space, registers *values);
