/* This tells what an instruction did with memory. Correct code may read a little outside a block, as when
 * strlen takes a whole vector at a time, and that is no problem. */
#pragma once

#include "tracer/sample/stack.h"
#include "tracer/target/address_space.h"

/* The innermost frame has touched the bytes next to a block. Tells whether the program asked for just that.
 */
bool access_is_meant(const struct address_space *space, const struct native_stack *stack, bool is_write);

/* Tells whether the instruction at `pc` seems to write to memory. */
bool access_is_store(const struct address_space *space, remote_address pc);

/* Tells whether it returns from a function, and so takes an address from the stack. */
bool access_is_return(const struct address_space *space, remote_address pc);
