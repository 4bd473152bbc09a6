#include "symbols/hosts/octave.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/arch/reference.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/mex.h"
#include "symbols/hosts/octave_script.h"
#include "symbols/hosts/octave_stack.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum {
    LONGEST_INSTALLER = 4096
};

static bool starts_function(struct image *image, uint64_t address, struct address_range *function)
{
    struct frame_record record;
    if (!frame_table_find(image, address, &record) || record.function.start != address)
        return false;
    *function = record.function;
    return true;
}

/* For each function NAME, an .oct file exports an installer GNAME, which hands Octave the function's address.
 * The function itself is often hidden, so the installer's code is the way to it. */
static bool find_installed(struct image *image, struct address_range installer,
                           struct address_range *function)
{
    uint8_t code[LONGEST_INSTALLER];
    size_t size = MIN(installer.end - installer.start, sizeof code);
    if (!image_read(image, installer.start, code, size))
        return false;
    for (size_t at = 0; at + REFERENCE_SIZE <= size; at++) {
        uint64_t taken = reference_target(image, code + at, installer.start + at);
        if (taken && starts_function(image, taken, function))
            return true;
    }
    return false;
}

/* An exported function is known for certain by its name, in either of its two forms. */
static char *find_exported(struct image *image, const char *name, struct address_range *function)
{
    static const char *const parameters[] = {"RK17octave_value_listi",
                                             "RN6octave11interpreterERK17octave_value_listi"};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        AUTO_FREE char *symbol = text_format("_Z%zuF%s%s", strlen(name) + 1, name, parameters[i]);
        if (image_find_export(image, symbol, function))
            return text_copy(symbol);
    }
    return NULL;
}

static void find_oct_functions(struct image *image, struct module_role *role)
{
    struct dynamic_symbol installer;
    for (size_t i = image_symbol_count(image); i-- > 0;) {
        if (!image_symbol(image, i, &installer) || !installer.is_function || installer.name[0] != 'G')
            continue;
        const char *name = installer.name + 1;
        struct address_range code;
        char *symbol = find_exported(image, name, &code);
        if (symbol || find_installed(image, installer.code, &code))
            *APPEND(role->entries, role->entry_count) =
                (struct entry_point){.name = text_copy(name),
                                     .symbol = symbol ?: text_format("F%s", name),
                                     .code = code,
                                     .kind = ENTRY_ROUTINE,
                                     .callers = CALLERS_IN_INTERPRETER,
                                     .caller = &octave_host};
    }
}

static bool is_oct_file(const char *file_name)
{
    return text_ends_with(file_name, ".oct");
}

static void inspect(struct image *image, const char *path, struct module_role *role)
{
    const char *file_name = text_file_name(path);
    bool is_interpreter = text_starts_with(file_name, "liboctinterp.so");
    if (is_interpreter || text_starts_with(file_name, "liboctmex.so"))
        role->host = &octave_host;
    role->calls_routines |= is_interpreter;
    if (text_starts_with(file_name, "liboct"))
        image_find_export(image, "_Z8call_mexR19octave_mex_functionRK17octave_value_listi", &role->converter);

    /* Octave asks its graphics toolkits a question at every start, so they count as part of it. */
    if (text_starts_with(file_name, "liboctave.so") || text_starts_with(file_name, "liboctgui.so") ||
        (text_starts_with(file_name, "__init_") && text_ends_with(file_name, "__.oct")))
        mex_mark_host_library(&octave_host, image, role);

    mex_find_gateway(image, file_name, role);
    if (is_oct_file(file_name))
        find_oct_functions(image, role);
}

/* mkoctfile cannot compile CUDA. */
static char *rebuild_command(const struct build *build)
{
    const char *name = text_file_name(build->module_path);
    if (build_languages(build) & LANGUAGE_CUDA || !(is_oct_file(name) || mex_is_file(name)))
        return NULL;
    AUTO_FREE char *command = text_format("mkoctfile%s %s%s", is_oct_file(name) ? "" : " --mex",
                                          build->options, strstr(build->options, "-O") ? "" : " -O2");
    return build_command(build, command, "-o", name);
}

static bool is_memory_map(const char *map)
{
    return strstr(map, "/liboctinterp.so");
}

static bool is_extension(const char *file_name)
{
    return text_ends_with(file_name, ".mex") || text_ends_with(file_name, ".mexa64") ||
           is_oct_file(file_name);
}

static bool is_toolchain_source(const char *file_name)
{
    return fnmatch("oct-??????.c", file_name, 0) == 0;
}

static bool is_callback(const char *function)
{
    return mex_is_callback(function) || text_starts_with(function, "octave::feval") ||
           text_starts_with(function, "octave::interpreter::feval");
}

static bool is_argument_copier(const char *function)
{
    return strstr(function, "as_mxArray");
}

/* Octave's C++ arrays count their references, so one that an .oct function made may live on in a variable. */
static bool is_array_header(const char *path)
{
    return strstr(path, "/include/octave-");
}

/* `pkg install` names a folder after the version of the API. */
static bool is_installed_file(const char *path)
{
    return text_matches(path, "*@(-api-v+([0-9])?(+)|/@(lib*|share)/octave/*)/*");
}

static bool is_library_function(const char *name)
{
    return text_matches(name, "@(octave|octave_value*|Array|MArray|dim_vector)::*");
}

static bool is_error_raiser(const char *name)
{
    return mex_is_error_raiser(name) || text_matches(name, "?(v)@(error|warning)?(_with_id)");
}

/* An array of doubles is shared, so only the other types appear here. */
static bool is_coercion(const char *name)
{
    return text_matches(
               name, "@(octave_@(?(u)int+([0-9])|bool|char|float)_matrix|ov_range)::@(array|matrix)_value") ||
           text_matches(name, "octave_matrix::@(float|complex|?(u)int+([0-9]))_@(array|matrix)_value");
}

static char *coercion_advice(const char *type)
{
    (void)type;
    return text_copy("Convert it once in the script, as with x = double(x), or read it as the type it has.");
}

static bool is_resizer(const char *name)
{
    return text_matches(
        name, "@(mxRealloc|Array::resize?([12])|@(Matrix|RowVector|ColumnVector)::@(append|stack))");
}

/* These are error, warning and feval, as an .oct file calls them. */
static const struct heap_pattern heap_patterns[] = {
    {"_Z@(5error|7warning|13error_with_id|15warning_with_id)PKc*", HEAP_HOST_API},
    {"_ZN6octave?(11interpreter)5fevalE*", HEAP_HOST_API},
};

static bool may_be_heap_function(const char *symbol)
{
    return strstr(symbol, "5feval") || (text_starts_with(symbol, "_Z") && isdigit((unsigned char)symbol[2]));
}

static const struct heap_api heap_api = {heap_patterns, COUNT_OF(heap_patterns), may_be_heap_function,
                                         &mex_heap_api, false};

static const struct script_support scripts = {
    .evaluator = "_ZN6octave14tree_evaluator15visit_statementERNS_14tree_statementE",
    .open = octave_stack_open,
    .landmark_of = octave_landmark_of,
    .proven_versions = "7 to 10",
    .loop_advice = "Work on whole arrays at once, or move the loop to an .oct or MEX file."};

static const struct check_words check_words = {
    MEX_CHECK_WORDS,
    .input_advice = "Work on a copy from mxDuplicateArray, or in an .oct file from fortran_vec().",
    .unchecked = "the contents of cell and struct arguments, and arguments of an .oct function that are not "
                 "real matrices",
};

const struct host octave_host = {
    .id = "octave",
    .title = "Octave",
    .program = "octave",
    .extension = "MEX or .oct file",
    .how_to_load = "`which NAME` in Octave gives such a file and not an .m file",
    .inspect = inspect,
    .rebuild_command = rebuild_command,
    .reload_advice = mex_reload_advice,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_EXTENSION] = is_extension,
            [NAME_OF_TOOLCHAIN_SOURCE] = is_toolchain_source,
            [NAME_OF_INSTALLED_FILE] = is_installed_file,
            [NAME_OF_LIBRARY_HEADER] = is_array_header,
            [NAME_OF_LIBRARY_FUNCTION] = is_library_function,
            [NAME_OF_ERROR_RAISER] = is_error_raiser,
            [NAME_OF_COERCION] = is_coercion,
            [NAME_OF_RESIZER] = is_resizer,
            [NAME_OF_GATEWAY] = mex_is_gateway,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_ARGUMENT_COPIER] = is_argument_copier,
            [NAME_OF_ARRAY_HEADER] = is_array_header,
            [NAME_OF_ARRAY_USER] = is_oct_file,
        },
    .heap_api = &heap_api,
    .array_owner = "Octave's",
    .allocator_advice = mex_allocator_advice,
    .leak_advice = mex_leak_advice,
    .routine_check_style = STYLE_OCT,
    .check_words = &check_words,
    .agent_api = &mex_agent_api,
    .caller_style = mex_caller_style,
    .argument_copy_advice = "Pass plain real arrays, or for complex ones build with mkoctfile --mex -R2018a.",
    .result_copy_advice = "Return less, or write it as an .oct file, which shares its arrays.",
    .coercion_advice = coercion_advice,
    .scripts = &scripts,
    .outline = octave_outline,
};
