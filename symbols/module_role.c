#include "symbols/module_role.h"

#include <stdlib.h>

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
