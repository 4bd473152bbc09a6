/* A thread stands at the start of a provisional entry. These read the objects that it was passed. */
#pragma once

#include "symbols/hosts/python_layout.h"
#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

enum {
    WORD = sizeof(remote_address),
    LONGEST_NAME = 256
};

struct python_call {
    struct tracees *tracees;
    const struct layout *modules;
    const struct entry *entry;
    remote_address function, self, second;
    struct host_reader memory;
    struct python_layout layout;
    remote_address type; /* This is the type of `self`, or 0 if that is no object. */
    char type_name[LONGEST_NAME];
};

/* Returns false if the process has no Python whose objects can be read. */
bool python_call_init(struct python_call *call, struct tracees *tracees, const struct thread *thread,
                      const struct entry *entry, const registers *values);

static inline uint64_t python_call_word(const struct python_call *call, remote_address address)
{
    return host_read_word(call->memory, address);
}

/* Returns 0 if no object lies at the address. */
remote_address python_call_type_of(const struct python_call *call, remote_address object);

/* `offset` is one of those in python_entries.h, or 0 for the name. */
uint64_t python_call_type_field(const struct python_call *call, remote_address type, size_t offset);

/* Reads a C string, and returns whether there is one that is not empty. */
bool python_call_string(const struct python_call *call, remote_address address, char text[LONGEST_NAME]);

/* Returns the first of the type and its bases that passes the test, or 0. */
remote_address python_call_find_base(const struct python_call *call, remote_address type,
                                     bool (*test)(const struct python_call *call, remote_address base));
