#include "symbols/extension.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

static const struct extension_kind *const kinds[] = {&mex_extensions};

void module_role_init(struct module_role *role, struct image *image, const char *file_name)
{
    *role = (struct module_role){0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        kinds[i]->inspect(image, file_name, role);
}

void module_role_done(struct module_role *role)
{
    for (size_t i = 0; i < role->entry_count; i++)
        free(role->entries[i].name);
    free(role->entries);
    role->entries = NULL;
    role->entry_count = 0;
}

const struct host *host_with_id(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t j = 0; j < kinds[i]->host_count; j++)
            if (strcmp(kinds[i]->hosts[j].id, id) == 0)
                return &kinds[i]->hosts[j];
    return NULL;
}
