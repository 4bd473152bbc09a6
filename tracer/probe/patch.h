/* This changes a host's code, and changes it back. Either kind of patch runs the displaced instructions in a
 * slot, so it never has to be lifted for a thread to pass. */
#pragma once

#include "tracer/probe/remote_syscall.h"

/* `wanted` gives the kind and the descriptor, less its size and original bytes. `function` is the code
 * around the site, or empty if no jump in it matters. A refusal is recorded, so it is not tried again. */
enum outcome patch_install(struct tracees *tracees, struct thread *thread, struct patch wanted,
                           struct address_range function, struct error *error);

/* These do the same in two steps, so that many patches stop all threads only once. A commit that returns
 * false has changed nothing, and the patches can be prepared again later. A patch that could not be written
 * comes back with the kind PROBE_NONE. */
enum outcome patch_prepare(struct tracees *tracees, struct thread *thread, struct patch *patch,
                           struct address_range function, struct error *error);
bool patch_commit(struct tracees *tracees, struct address_space *space, struct patch *patches, size_t count);

#define PATCH_NOT_WRITTEN "the system did not let mextop write to its code"

void patch_record_refusal(struct address_space *space, const struct patch *wanted);

bool patch_is_in_place(const struct address_space *space, const struct patch *patch);

/* The host could not free its guarded blocks without such a patch. */
static inline bool patch_must_stay(const struct address_space *space, const struct patch *patch)
{
    return patch->descriptor.is_lasting && space->agent.guarding.is_set;
}

/* Restores the code if the patch is still there, and need not stay. For a jump, call stop_all_threads first.
 */
void patch_remove(const struct address_space *space, const struct patch *patch);
