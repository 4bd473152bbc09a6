/* These keep the tables of allocation sites and of live blocks. They give up, and count a lost event, rather
 * than wait long for a lock. */
#pragma once

#include "inject/heap/stack_walk.h"

void heap_add_block(struct heap_table *heap, struct heap_block block);
void heap_add_allocation(struct shared_tables *tables, struct walked_stack *stack, struct heap_block block);
bool heap_find_block(struct heap_table *heap, uint64_t address, struct heap_block *block);
bool heap_take_block(struct heap_table *heap, uint64_t address, struct heap_block *block);

/* Removes a block that is being freed in the call `key`, and notes how long it lived. */
bool heap_release_block(struct shared_tables *tables, uint64_t address, uint64_t key,
                        struct heap_block *block);
void heap_note_failure(struct heap_table *heap, uint64_t call);

/* Corrects the bytes that the block's site has allocated. */
void heap_note_resizing(struct heap_table *heap, const struct heap_block *block, uint64_t old_size);

void heap_stack_of_block(struct heap_table *heap, const struct heap_block *block, struct short_stack *stack);
