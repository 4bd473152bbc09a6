/* R has no dispatcher to probe, and its libraries have no mark. R shows what they are as it loads them: it
 * looks up R_init_NAME in each, which may register routines, and it looks the others up by name. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is at the start of dlsym or R_registerRoutines. These return whether there may be new entries.
 */
bool r_routines_on_lookup(struct tracees *tracees, const struct thread *thread, const registers *values);
bool r_routines_on_register(struct tracees *tracees, const struct thread *thread, const registers *values);

/* R's four interfaces, in the order of its own arguments and fields. */
enum r_interface {
    R_DOT_C,
    R_DOT_CALL,
    R_DOT_FORTRAN,
    R_DOT_EXTERNAL,
    R_INTERFACES
};

/* Marks the library that dlopen gave this handle for as one of R's. Returns it if it is watched. */
const struct module *r_routines_add_library(struct tracees *tracees, const struct address_space *space,
                                            remote_address handle);

/* Reads a table up to its empty row, or its `most` rows. */
void r_routines_add_table(struct tracees *tracees, const struct address_space *space,
                          enum r_interface interface, remote_address table, size_t most);

/* Takes every exported function that R might know by name already for a suspect. */
void r_routines_add_unconfirmed(struct tracees *tracees, const struct module *module);
