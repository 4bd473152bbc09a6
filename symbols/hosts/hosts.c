#include "symbols/hosts/hosts.h"

#include "base/memory.h"
#include "base/text.h"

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

char *host_rebuild_command(const struct host *host, const char *module_path, const char *sources)
{
    const char *name = text_file_name(module_path);
    int stem = (int)strcspn(name, ".");
    bool is_oct = text_ends_with(name, ".oct");
    if (!host || (host != &r_host && !is_oct && !strstr(name, ".mex")))
        return text_copy("-g added to the compiler's options");
    if (host == &r_host && strstr(module_path, "/libs/"))
        return text_copy(
            "R CMD INSTALL --preclean PACKAGE, after adding CFLAGS+=-g and CXXFLAGS+=-g to ~/.R/Makevars");
    AUTO_FREE char *guess = text_format("%.*s.%s", stem, name, is_oct ? "cc" : "c");
    return text_format("%s %s", is_oct ? "mkoctfile -g -O2" : host->debug_build, sources ?: guess);
}
