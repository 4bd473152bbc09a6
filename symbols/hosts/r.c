#include "symbols/hosts/r.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/file_symbols.h"
#include "symbols/hosts/r_objects.h"
#include "symbols/hosts/r_script.h"
#include "symbols/hosts/r_stack.h"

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
static void inspect(struct image *image, const char *path, struct module_role *role)
{
    (void)path;
    if (image_exports(image, r_host.registration_function) && image_exports(image, "Rf_eval")) {
        role->host = &r_host;
        role->calls_routines = true;
        image_find_export(image, "Rf_coerceVector", &role->coercer);
    }
}

/* Without the cleaning, the old object files would be linked again. */
#define REBUILD_FOR_LOAD_ALL "pkgbuild::clean_dll(); pkgbuild::compile_dll(debug = FALSE)"

/* load_all() builds in the package's src folder, and newer versions load a copy. */
static bool is_of_load_all(const char *path)
{
    const char *name = text_file_name(path);
    AUTO_FREE char *in_package =
        text_format("/%.*s/src/%s", (int)(strlen(name) - MIN(strlen(name), 3)), name, name);
    return text_ends_with(path, in_package) || text_matches(path, "*/Rtmp*/pkgload*/*");
}

static bool is_of_source_cpp(const char *path)
{
    return text_starts_with(text_file_name(path), "sourceCpp_");
}

static bool is_temporary_build(const char *path)
{
    return is_of_source_cpp(path) || is_of_load_all(path);
}

/* R puts its own flags after a package's, so only the user's Makevars file has the last word. */
static char *rebuild_command(const struct build *build)
{
    const char *path = build->module_path, *options = build->options;
    unsigned languages = build_languages(build);
    if (languages & LANGUAGE_CUDA)
        return NULL;
    const char *name = text_file_name(path);
    if (!is_temporary_build(path) && !strstr(path, "/libs/") && strcmp(options, "-g") == 0)
        return build_command(build, "PKG_CFLAGS=-g PKG_CXXFLAGS=-g PKG_FFLAGS=-g R CMD SHLIB --preclean",
                             "-o", name);
    AUTO_FREE char *plain = build_command(build, "R CMD SHLIB --preclean", "-o", name);
    const char *command = is_of_load_all(path)     ? REBUILD_FOR_LOAD_ALL
                          : strstr(path, "/libs/") ? "R CMD INSTALL --preclean PACKAGE"
                          : is_of_source_cpp(path) ? "sourceCpp(FILE, rebuild = TRUE)"
                                                   : plain;
    const char *variable = is_of_source_cpp(path) || languages == LANGUAGE_CXX ? "CXXFLAGS"
                           : languages == LANGUAGE_C                           ? "CFLAGS"
                                                                               : NULL;
    if (variable)
        return text_format("%s, after adding the line `%s += %s` to ~/.R/Makevars", command, variable,
                           options);
    return text_format("%s, after adding `%s` to CFLAGS, CXXFLAGS, FFLAGS and FCFLAGS in ~/.R/Makevars",
                       command, options);
}

static char *optimizing_advice(const char *module_path)
{
    if (!is_of_load_all(module_path))
        return NULL;
    return text_copy("load_all() compiles with -O0. Run " REBUILD_FOR_LOAD_ALL
                     " before it, or install the package with R CMD INSTALL --preclean.");
}

static char *reload_advice(const char *module_path)
{
    return is_of_load_all(module_path) ? text_copy("Run load_all() again")
                                       : text_format("Restart R, or dyn.unload and dyn.load %s", module_path);
}

static bool is_memory_map(const char *map)
{
    return strstr(map, "/libR.so") || strstr(map, "/bin/exec/R\n");
}

static bool is_package_library(const char *path)
{
    return strstr(path, "/libs/") && !r_is_base_library(path);
}

static bool is_installed_file(const char *path)
{
    return text_matches(path, "*/@(R/lib?(rary)|R/modules|site-library|R.INSTALL*)/*") ||
           (text_matches(path, "*/libs/*.so") && !text_starts_with(text_file_name(path), "lib"));
}

static bool is_library_header(const char *path)
{
    return text_matches(path, "*/@(Rcpp*|BH|cpp11|StanHeaders|TMB|R)/include/*");
}

static bool is_library_function(const char *name)
{
    return text_matches(name, "@(Rcpp|RcppParallel|cpp11)::*");
}

#define SUGAR "Rcpp sugar"

static bool is_vague_function(const char *name)
{
    return text_matches(name, "@(Rcpp::*::@(operator*|Vector|Matrix)|" SUGAR ")");
}

static const char *job_of(const char *name)
{
    return text_matches(name, "Rcpp::*::import_*expression") ? SUGAR : NULL;
}

static bool is_wrapper_source(const char *path)
{
    return text_matches(text_file_name(path), "@(RcppExports|cpp11).cpp");
}

/* sourceCpp appends these to a copy of the user's file. */
static bool is_wrapper(const char *name)
{
    return text_matches(name, "sourceCpp_+([0-9])_?*");
}

/* A wrapper's name ends with its function's, whose declaration follows a line that marks it. */
static unsigned line_wrapped_by(const char *wrapper, char *const *lines, size_t count)
{
    const char *name =
        *wrapper ? strchr(wrapper + (is_wrapper(wrapper) ? strlen("sourceCpp_") : 1), '_') : NULL;
    AUTO_FREE char *declaration = name ? text_format("?(*[ *&>])%s*( )[(]*", name + 1) : NULL;
    bool is_marked = false;
    for (size_t i = 0; declaration && i < count; i++) {
        if (is_marked && text_matches(lines[i], declaration))
            return (unsigned)i + 1;
        is_marked = strstr(lines[i], "[[Rcpp::export") || strstr(lines[i], "[[cpp11::register") ||
                    (is_marked && !strchr(lines[i], '('));
    }
    return 0;
}

static char *coercion_advice(const char *type)
{
    AUTO_FREE char *example = text_format("storage.mode(x) <- \"%s\"", type ?: "double");
    return text_format("Convert it once in the script, as with %s, or take it as the type it has.", example);
}

static bool is_error_raiser(const char *name)
{
    return text_matches(name,
                        "@(Rf_@(error|warning)?(call)|R_CheckUserInterrupt|?(Rcpp::)*@(exception_to|_to_r_)*|"
                        "Rcpp::@(stop|warning|exception::*|checkUserInterrupt))");
}

/* R converts a sequence such as 1:n without storing it, so the work comes when Rcpp asks for the data. */
static bool is_coercion(const char *name)
{
    return text_matches(name, "@(Rf_coerceVector|Rcpp::internal::r_vector_start)");
}

static bool is_argument_importer(const char *name)
{
    return text_matches(name, "Rcpp::@(*InputParameter*::*|?(internal::)as|traits::*Exporter*::*)");
}

static bool is_appender(const char *name)
{
    return text_matches(name, "Rcpp::Vector::@(push_back|push_front|insert|erase)*");
}

static bool is_resizer(const char *name)
{
    return text_matches(name, "@(Rf_?(x)lengthgets|S_realloc|R_chk_realloc|Rcpp::?(sugar::)@(cbind|rbind))");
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
    {"R_PreserveObject", HEAP_PRESERVE},
    {"R_ReleaseObject", HEAP_UNPRESERVE},
    {"R_@(Register?(C)Finalizer?(Ex)|MakeWeakRefC)", HEAP_ADD_FINALIZER},
    {"R_RunWeakRefFinalizer", HEAP_RUN_FINALIZER},
    {"Rf_allocVector3", HEAP_HOST_VECTOR},
    {"@(Rf_@(eval|@(error|warning)?(call))|R?(E)printf|R_CheckUserInterrupt|@(unif|norm|exp)_rand)",
     HEAP_HOST_API},
};

static bool may_be_heap_function(const char *symbol)
{
    return (text_starts_with(symbol, "R_") && strchr("cCMPR", symbol[2])) ||
           (text_starts_with(symbol, "Rf_") && strchr("aew", symbol[3])) ||
           text_ends_with(symbol, "printf") || text_ends_with(symbol, "_rand");
}

static const struct heap_api heap_api = {heap_patterns, COUNT_OF(heap_patterns), may_be_heap_function, NULL,
                                         false};

static const char *leak_advice(const char *module_name, bool is_on_error)
{
    (void)module_name;
    return is_on_error ? "Or use R_alloc, which R frees."
                       : "If a finalizer does that, end the script with rm() and gc() to show it.";
}

static const char *releaser_of(const char *allocator)
{
    return text_starts_with(allocator, "R_chk_")        ? "R_Free"
           : strcmp(allocator, "R_PreserveObject") == 0 ? "R_ReleaseObject"
                                                        : NULL;
}

static const struct check_words check_words = {
    .release_advice = {[FAMILY_HOST_VECTOR] = "R frees its own vectors, and what comes from R_alloc."},
    .keeping_advice = {[FAMILY_HOST_VECTOR] =
                           ("PROTECT a vector while you use it, and keep one past the call with "
                            "R_PreserveObject. Memory from R_alloc lasts only for its call.")},
    .input_advice = "Work on a copy from duplicate(), or in Rcpp from clone().",
    .thread_advice = "Allocate R's objects, print and raise errors before or after the threads run.",
    .unchecked = "new vectors of one number, arguments that are lists or strings, and those of a routine "
                 "that has neither debug information nor a registered number of them",
};

static const struct agent_function agent_functions[] = {R_FUNCTIONS(AGENT_FUNCTION)};
static const struct agent_api agent_api = {agent_functions, COUNT_OF(agent_functions), NULL};

static enum caller_style caller_style(enum entry_kind kind, const char *symbol)
{
    (void)symbol;
    return kind == ENTRY_ROUTINE || kind == ENTRY_UNCONFIRMED ? STYLE_R : STYLE_NONE;
}

static bool allocates_for_caller(const char *package, const char *function)
{
    return text_matches(package, "@(base|stats)") &&
           !text_matches(function, "@(gc|library|require|*Namespace|readRDS|load)");
}

static const struct collector_facts collector = {
    "R_gc_internal",
    "R_gc",
    "R's garbage collector",
    "Make fewer R objects, as by keeping temporary data in C memory, or by returning a vector of numbers in "
    "place of many lists or strings. A collection also takes longer the more objects the session holds, so "
    "rm() those that you no longer need.",
    "Make fewer and smaller temporary objects: give a result its full size at once instead of growing it "
    "with c() or rbind(), and keep numbers in vectors instead of many small lists. A collection also takes "
    "longer the more objects the session holds, so rm() those that you no longer need.",
    allocates_for_caller};

static char *how_to_get_lines(const char *script)
{
    bool is_plain = script && !strpbrk(script, "'\"\\");
    return text_format("R has kept no line numbers inside functions and loops. To get them, run "
                       "Rscript -e 'source(\"%s\", keep.source = TRUE)'.",
                       is_plain ? script : "FILE");
}

static const struct script_support scripts = {
    .evaluator = "Rf_eval",
    .open = r_stack_open,
    .landmark_of = r_landmark_of,
    .proven_versions = "3.6 to 4.6",
    .how_to_get_lines = how_to_get_lines,
    .loop_advice = "Work on whole vectors at once, or move the loop to C++ with Rcpp."};

const struct host r_host = {
    .id = "r",
    .title = "R",
    .program = "R",
    .extension = "compiled package or library",
    .how_to_load = "it is not in one of R's base packages, which count as R itself",
    .inspect = inspect,
    .rebuild_command = rebuild_command,
    .reload_advice = reload_advice,
    .optimizing_advice = optimizing_advice,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_PACKAGE_LIBRARY] = is_package_library,
            [NAME_OF_INSTALLED_FILE] = is_installed_file,
            [NAME_OF_TEMPORARY_BUILD] = is_temporary_build,
            [NAME_OF_LIBRARY_FUNCTION] = is_library_function,
            [NAME_OF_WRAPPER_SOURCE] = is_wrapper_source,
            [NAME_OF_WRAPPER] = is_wrapper,
            [NAME_OF_VAGUE_FUNCTION] = is_vague_function,
            [NAME_OF_ERROR_RAISER] = is_error_raiser,
            [NAME_OF_COERCION] = is_coercion,
            [NAME_OF_ARGUMENT_IMPORTER] = is_argument_importer,
            [NAME_OF_APPENDER] = is_appender,
            [NAME_OF_RESIZER] = is_resizer,
            [NAME_OF_LIBRARY_HEADER] = is_library_header,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_GENERATED_SCRIPT] = is_generated_script,
            [NAME_OF_EVALUATOR] = is_evaluator,
        },
    .registration_function = "R_registerRoutines",
    .heap_api = &heap_api,
    .array_owner = "R's",
    .releaser_of = releaser_of,
    .leak_advice = leak_advice,
    .check_words = &check_words,
    .agent_api = &agent_api,
    .caller_style = caller_style,
    .needs_argument_count = true,
    .line_wrapped_by = line_wrapped_by,
    .coercion_advice = coercion_advice,
    .import_advice = "Take it as a type that shares R's memory, such as NumericVector, CharacterVector, "
                     "const arma::mat & or Eigen::Map.",
    .job_of = job_of,
    .describe_coercion = r_describe_coercion,
    .collector = &collector,
    .wraps_entries = true,
    .names_script = r_names_script,
    .scripts = &scripts,
    .outline = r_outline,
};
