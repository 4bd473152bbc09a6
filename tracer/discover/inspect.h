/* This finds out for `mextop doctor` whether attaching would work, without stopping anything of the
 * user's. */
#pragma once

#include "base/error.h"
#include "symbols/hosts/host.h"

#include <sys/types.h>

/* Has one child of ours try to attach to another. */
bool inspect_can_attach(struct error *error);

bool inspect_can_attach_to(pid_t pid, struct error *error);

/* This is called for each ELF file that the process has mapped. */
typedef void inspect_visitor(const char *path, struct image *image, const struct module_role *role,
                             void *context);
void inspect_visit_modules(pid_t pid, inspect_visitor *visit, void *context);
