#include "symbols/extension.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static extension_kind *const kinds[] = {inspect_for_mex, inspect_for_oct, inspect_for_r};
static const struct host *const hosts[] = {&matlab_host, &octave_host, &r_host};

void module_role_init(struct module_role *role, struct image *image, const char *file_name)
{
    *role = (struct module_role){0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        kinds[i](image, file_name, role);
}

void entry_point_done(struct entry_point *point)
{
    free(point->name);
    free(point->symbol);
}

void module_role_done(struct module_role *role)
{
    for (size_t i = 0; i < role->entry_count; i++)
        entry_point_done(&role->entries[i]);
    free(role->entries);
    role->entries = NULL;
    role->entry_count = 0;
}

const struct host *host_with_id(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        if (strcmp(hosts[i]->id, id) == 0)
            return hosts[i];
    return NULL;
}
