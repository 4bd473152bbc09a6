#include "symbols/hosts/r.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/file_symbols.h"

#include <fnmatch.h>
#include <string.h>

const struct host r_host = {
    .id = "r",
    .title = "R",
    .extension = "compiled package or library",
    .how_to_load = "it is not in one of R's base packages, which count as R itself",
    .debug_build = "PKG_CFLAGS=-g PKG_CXXFLAGS=-g PKG_FFLAGS=-g R CMD SHLIB --preclean",
};

/* R may be libR.so or part of any program. */
void inspect_for_r(struct image *image, const char *file_name, struct module_role *role)
{
    (void)file_name;
    if (image_exports(image, "R_registerRoutines") && image_exports(image, "Rf_eval")) {
        role->host = &r_host;
        role->calls_routines = true;
    }
}

bool r_is_base_library(const char *path)
{
    const char *name = text_file_name(path);
    AUTO_FREE char *in_own_package = text_format("/%.*s/libs/", (int)strcspn(name, "."), name);
    return fnmatch("*/modules/?(*/)@(lapack|internet|R_X11|R_de).so", path, FNM_EXTMATCH) == 0 ||
           fnmatch("*/grDevices/libs/*", path, 0) == 0 ||
           (fnmatch("@(stats|utils|methods|graphics|tools|parallel|splines|grid|tcltk).so", name,
                    FNM_EXTMATCH) == 0 &&
            strstr(path, in_own_package));
}

bool r_may_call(const char *symbol)
{
    static const char *const others[] = {"_Z", "__", "R_init_", "R_unload_"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (text_starts_with(symbol, others[i]) && !strstr(symbol, "_MOD_"))
            return false;
    return strcmp(symbol, "_init") != 0 && strcmp(symbol, "_fini") != 0;
}

bool r_dispatches_from(const char *exported_function)
{
    return strcmp(exported_function, "Rf_eval") == 0 || strcmp(exported_function, "R_forceAndCall") == 0 ||
           strcmp(exported_function, "R_doDotCall") == 0;
}

struct source_kinds {
    bool any, fortran;
};

static void note_source(const struct file_symbol *symbol, void *context)
{
    struct source_kinds *kinds = context;
    if (symbol->type == STT_FILE) {
        kinds->any = true;
        kinds->fortran |= fnmatch("*.f?([0-9][0-9]|or)", symbol->name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    }
}

bool r_has_fortran(struct image *image)
{
    struct source_kinds kinds = {0};
    file_symbols_visit(image, note_source, &kinds);
    if (kinds.any)
        return kinds.fortran;
    /* Stripped. Plain Fortran may import nothing, while code for .Call always uses R's API. */
    bool uses_r = false, uses_fortran = false;
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(image); i-- > 0;) {
        if (image_symbol(image, i, &symbol) && symbol.is_import) {
            uses_r |= text_starts_with(symbol.name, "Rf_");
            uses_fortran |= text_starts_with(symbol.name, "_gfortran_");
        }
    }
    return uses_fortran || !uses_r;
}

char *r_routine_name(const char *symbol, bool has_fortran)
{
    if (fnmatch("sourceCpp_+([0-9])_?*", symbol, FNM_EXTMATCH) == 0)
        return text_copy(strchr(symbol + strlen("sourceCpp_"), '_') + 1);
    size_t length = strlen(symbol);
    bool is_fortran = has_fortran && length > 1 && symbol[length - 1] == '_' &&
                      strspn(symbol, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
    return text_format("%.*s", (int)(length - is_fortran), symbol);
}
