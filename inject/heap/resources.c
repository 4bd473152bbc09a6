#include "inject/heap/resources.h"

#include "inject/calls/readable.h"
#include "inject/heap/arrays.h"
#include "inject/heap/blocks.h"

#include <stdio.h>

static uint64_t address_of(enum heap_resource resource, uint64_t object)
{
    return (uint64_t)resource << HEAP_RESOURCE_SHIFT | object;
}

/* Streams and folders are known by their descriptors, since code may close one by the other. */
static uint64_t address_of_descriptor(int number)
{
    return number < 0 ? 0 : address_of(RESOURCE_DESCRIPTOR, (uint64_t)number << 4);
}

static uint64_t descriptor_at(uint64_t object, size_t offset)
{
    return object && readable_word(object + offset) ? address_of_descriptor(*(const int *)(object + offset))
                                                    : 0;
}

/* A DIR starts with its descriptor. */
static uint64_t address_of_subject(enum heap_function function, uint64_t word)
{
    switch (function) {
    case HEAP_OPEN:
    case HEAP_CLOSE:
        return address_of_descriptor((int)word);
    case HEAP_OPEN_STREAM:
    case HEAP_CLOSE_STREAM:
        return descriptor_at(word, offsetof(FILE, _fileno));
    case HEAP_OPEN_FOLDER:
    case HEAP_CLOSE_FOLDER:
        return descriptor_at(word, 0);
    case HEAP_PRESERVE:
    case HEAP_UNPRESERVE:
        return address_of(RESOURCE_PRESERVED, word);
    default:
        return address_of(RESOURCE_FINALIZER,
                          function == HEAP_RUN_FINALIZER ? host_object_to_finalize(word) : word);
    }
}

bool heap_track_resource(const struct hook *hook)
{
    enum heap_function function = hook->function;
    struct hooked_call *call = hook->call;
    struct heap_block block = {.call = hook_call_key(hook)};
    if (HEAP_IS_BETWEEN(function, HEAP_CLOSE, HEAP_CLOSE_FOLDER) || function == HEAP_UNPRESERVE ||
        function == HEAP_RUN_FINALIZER) {
        heap_release_block(hook->tables, address_of_subject(function, hook->arguments[0]), block.call,
                           &block);
        return false;
    }
    struct walked_stack stack;
    if (!hook_walk(hook, &stack))
        return false;
    call->result = HEAP_FORWARDER(call, false);
    for (int end = 0; function == HEAP_OPEN_PAIR && !(int)call->result && end < 2; end++) {
        block.address = address_of_descriptor(((const int *)hook->arguments[0])[end]);
        heap_add_allocation(hook->tables, &stack, block);
    }
    if (function != HEAP_OPEN_PAIR && function != HEAP_SERVE_STREAM) {
        block.address =
            address_of_subject(function, function < HEAP_PRESERVE ? call->result : hook->arguments[0]);
        heap_add_allocation(hook->tables, &stack, block);
    }
    return true;
}
