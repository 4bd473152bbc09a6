/* R has no dispatcher to probe, and its libraries have no mark. R shows what they are as it loads them: it
 * looks up R_init_NAME in each, which may register routines, and it looks the others up by name. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is at the start of dlsym or R_registerRoutines. These return whether entries may be new. */
bool r_routines_on_lookup(struct tracees *tracees, const struct thread *thread, const registers *values);
bool r_routines_on_register(struct tracees *tracees, const struct thread *thread, const registers *values);

/* R has four interfaces, and its own arguments and fields come in this order. */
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

/* Reads a table of routines up to its empty row, but no more than `most` rows. */
void r_routines_add_table(struct tracees *tracees, const struct address_space *space,
                          enum r_interface interface, remote_address table, size_t most);

/* Adds as an unconfirmed entry every exported function that R might already know by name. */
void r_routines_add_unconfirmed(struct tracees *tracees, const struct module *module);
