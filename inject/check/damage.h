/* This looks for damaged canaries: when a block is freed, and when the call that made it ends. */
#pragma once

#include "inject/check/guard.h"
#include "wire/shared_tables.h"

/* Remembers a block for damage_inspect_recent. */
void damage_note_new_block(struct guarded_block *block);
void damage_inspect_recent(struct shared_tables *tables);

/* Inspects and frees a guarded block, unless it is not live. `tables` is NULL once mextop has gone. A block
 * that is freed by a stack, which is not NULL, becomes inaccessible. */
void damage_inspect_and_free(struct shared_tables *tables, struct guarded_block *block,
                             const struct short_stack *stack);
