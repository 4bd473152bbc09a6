/* An earlier mextop may have left arenas in a host, and patches too if it was killed. */
#pragma once

#include "tracer/target/tracees.h"

/* Takes over those arenas, and records those patches as left over. It does so once for each address space. */
void leftovers_adopt(struct address_space *space, const struct maps *maps);

/* Removes the patches. Returns false if some have to wait. */
bool leftovers_remove(struct tracees *tracees, struct address_space *space);
