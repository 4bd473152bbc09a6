/* This finds the entries of a Python extension by the shape of its tables, which stripping leaves in place.
 * They are provisional: tracer/hosts/python.c looks at the first call of each. */
#pragma once

#include "symbols/image.h"
#include "symbols/module_role.h"

/* An entry's `form` is one of these. */
enum python_form {
    PYTHON_METHOD,
    /* Cython compiles a fused function once for each type, and adds a function of the plain name that only
     * chooses among them. */
    PYTHON_FUSED,
    PYTHON_MAY_CHOOSE,
    PYTHON_INIT,
    PYTHON_CONSTRUCT, /* It makes an object and runs its __init__, without going through that slot. */
    PYTHON_CALL,
    PYTHON_FORTRAN,
    PYTHON_MAY_DISPATCH,
    PYTHON_SAMPLED,
};

/* These are offsets in a type, from its name on. So they hold whatever size an object's head has. */
enum {
    TYPE_VECTORCALL_OFFSET = 32,
    TYPE_CALL = 104,
    TYPE_METHODS = 208,
    TYPE_PROPERTIES = 224,
    TYPE_DICTIONARY = 240,
    TYPE_INIT = 272,
    TYPE_BASES_IN_ORDER = 320,
};

/* This mirrors PyMethodDef. */
struct python_method {
    uint64_t name, function, flags, doc;
};

/* A module that is not watched may still be the way to the functions of one that is, as ctypes is. */
void python_entries_find(struct image *image, const char *path, bool is_watched, struct module_role *role);

/* Returns the part of a dotted name that follows its last dot. */
const char *python_last_name(const char *name);
