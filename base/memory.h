/* This provides allocation, growable arrays and the cleanup idiom. Running out of memory counts as a crash of
 * mextop, which a host survives like any other, so no caller checks for it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(memory_free_variable)

/* Adds a zeroed item to `items` and gives its address. The capacity follows from `count`, a size_t. */
#define APPEND(items, count) \
    ((__typeof__(items))memory_append(&(items), &(count), sizeof(__typeof__(*(items)))))

void *memory_zeroed(size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t size) __attribute__((returns_nonnull));
void *memory_append(void *items_variable, size_t *count, size_t item_size) __attribute__((returns_nonnull));
void memory_free_variable(void *pointer_variable);

/* Sorts like qsort, but accepts an empty array with no storage. */
void memory_sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));
void memory_sort_numbers(uint64_t *numbers, size_t count);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
