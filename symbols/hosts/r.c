#include "symbols/hosts/r.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/file_symbols.h"

#include <fnmatch.h>
#include <string.h>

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
    /* The file is stripped. Plain Fortran may import nothing, while code for .Call always uses R's API. */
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

/* R may be libR.so or part of any program. */
static void inspect(struct image *image, const char *file_name, struct module_role *role)
{
    (void)file_name;
    if (image_exports(image, r_host.registration_function) && image_exports(image, "Rf_eval")) {
        role->host = &r_host;
        role->calls_routines = true;
    }
}

static char *rebuild_command(const struct build *build)
{
    if (strstr(build->module_path, "/libs/"))
        return text_copy(
            "R CMD INSTALL --preclean PACKAGE, after adding CFLAGS+=-g and CXXFLAGS+=-g to ~/.R/Makevars");
    if (text_starts_with(text_file_name(build->module_path), "sourceCpp_"))
        return text_copy("sourceCpp(FILE, rebuild = TRUE), after adding PKG_CXXFLAGS+=-g to ~/.R/Makevars");
    if (build_languages(build) & LANGUAGE_CUDA)
        return NULL;
    return build_command(build, "PKG_CFLAGS=-g PKG_CXXFLAGS=-g PKG_FFLAGS=-g R CMD SHLIB --preclean", "-o",
                         text_file_name(build->module_path));
}

static char *reload_advice(const char *module_path)
{
    return text_format("Restart R, or dyn.unload and dyn.load %s", module_path);
}

static bool is_memory_map(const char *map)
{
    return strstr(map, "/libR.so") || strstr(map, "/bin/exec/R\n");
}

static bool is_package_library(const char *path)
{
    return strstr(path, "/libs/") && !r_is_base_library(path);
}

static bool is_support_library(const char *file_name)
{
    return strcmp(file_name, "Rcpp.so") == 0;
}

static bool is_library_header(const char *path)
{
    return fnmatch("*/@(Rcpp*|BH|cpp11)/include/*", path, FNM_EXTMATCH) == 0;
}

static bool is_callback(const char *function)
{
    return fnmatch("@(Rf_eval|R_tryEval|R_forceAndCall)*", function, FNM_EXTMATCH) == 0;
}

/* Rcpp writes an R function for each routine. */
static bool is_generated_script(const char *path)
{
    return text_ends_with(path, ".cpp.R") || text_ends_with(path, "/RcppExports.R");
}

static bool is_evaluator(const char *function)
{
    return fnmatch("@(eval|evalq|eval.parent|withVisible|try|tryCatch|tryCatchList|tryCatchOne|doTryCatch|"
                   "withCallingHandlers|suppress*|system.time|local|force|print|cat|stopifnot)",
                   function, FNM_EXTMATCH) == 0;
}

static const struct heap_pattern heap_patterns[] = {
    {"R_chk_realloc", HEAP_REALLOC},
    {"R_chk_calloc", HEAP_CALLOC},
};

static bool may_be_heap_function(const char *symbol)
{
    return text_starts_with(symbol, "R_chk_");
}

static const struct heap_api heap_api = {heap_patterns, COUNT_OF(heap_patterns), may_be_heap_function};

static const char *leak_advice(const char *module_name, bool is_on_error)
{
    (void)module_name;
    return is_on_error ? "Free it before the error is raised, or use R_alloc, which R frees."
                       : "Free it before the call returns. If a finalizer does, end the script with rm() and "
                         "gc() to show that.";
}

static const struct agent_function agent_functions[] = {R_FUNCTIONS(AGENT_FUNCTION)};
static const struct agent_api agent_api = {agent_functions, COUNT_OF(agent_functions), NULL};

static enum caller_style caller_style(enum entry_kind kind, const char *symbol)
{
    (void)symbol;
    return kind == ENTRY_ROUTINE || kind == ENTRY_UNCONFIRMED ? STYLE_R : STYLE_NONE;
}

const struct host r_host = {
    .id = "r",
    .title = "R",
    .program = "R",
    .extension = "compiled package or library",
    .how_to_load = "it is not in one of R's base packages, which count as R itself",
    .inspect = inspect,
    .rebuild_command = rebuild_command,
    .reload_advice = reload_advice,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_PACKAGE_LIBRARY] = is_package_library,
            [NAME_OF_SUPPORT_LIBRARY] = is_support_library,
            [NAME_OF_LIBRARY_HEADER] = is_library_header,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_GENERATED_SCRIPT] = is_generated_script,
            [NAME_OF_EVALUATOR] = is_evaluator,
        },
    .registration_function = "R_registerRoutines",
    .heap_api = &heap_api,
    .leak_advice = leak_advice,
    .agent_api = &agent_api,
    .caller_style = caller_style,
    .needs_argument_count = true,
};
