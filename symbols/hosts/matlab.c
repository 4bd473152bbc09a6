#include "symbols/hosts/matlab.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/hosts/mex.h"

#include <fnmatch.h>
#include <string.h>

static void inspect(struct image *image, const char *path, struct module_role *role)
{
    const char *file_name = text_file_name(path);
    if (text_starts_with(file_name, "libmex.so"))
        role->host = &matlab_host;
    if (text_starts_with(file_name, "libmx.so"))
        role->api_of = &matlab_host;
    if (fnmatch("@(libmx.so|libmw|libut.so|libMatlab)*", file_name, FNM_EXTMATCH) == 0)
        mex_mark_host_library(&matlab_host, image, role);
    mex_find_gateway(image, file_name, role);
}

static bool is_data_api_gateway(const char *symbol)
{
    return strcmp(symbol, "mexFunctionAdapter") == 0;
}

static unsigned languages_of_gateway(const char *symbol)
{
    return symbol && is_data_api_gateway(symbol)           ? LANGUAGE_CXX
           : symbol && strcmp(symbol, "mexfunction_") == 0 ? LANGUAGE_FORTRAN
                                                           : LANGUAGE_C | LANGUAGE_CXX;
}

/* Plain `mex -g` turns optimisation off, and to replace the flags would lose -DNDEBUG. */
static char *rebuild_command(const struct build *build)
{
    const char *name = text_file_name(build->module_path);
    if (!mex_is_file(name))
        return NULL;
    unsigned languages = build_languages(build) ?: languages_of_gateway(build->gateway);
    static const struct {
        unsigned languages;
        const char *prefix;
    } variables[] = {{LANGUAGE_C, "C"}, {LANGUAGE_CXX | LANGUAGE_CUDA, "CXX"}, {LANGUAGE_FORTRAN, "F"}};
    AUTO_FREE char *command = text_copy(languages & LANGUAGE_CUDA ? "mexcuda" : "mex");
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (!(languages & variables[i].languages))
            continue;
        AUTO_FREE char *shorter = command;
        command = text_format("%s %sOPTIMFLAGS='$%sOPTIMFLAGS %s'", shorter, variables[i].prefix,
                              variables[i].prefix, build->options);
    }
    AUTO_FREE char *output = text_format("%.*s", (int)strcspn(name, "."), name);
    return build_command(build, command, "-output", output);
}

/* The C++ Data API calls the first two, and Fortran has its own names. */
static bool is_callback(const char *function)
{
    return mex_is_callback(function) ||
           fnmatch("@(mexApiFeval|mexApiEval|mexcallmatlab|mexevalstring)*", function, FNM_EXTMATCH) == 0;
}

/* MATLAB's libraries are stripped, and an API function's body often has no name that would show a callback.
 */
static bool is_interpreter_library(const char *file_name)
{
    return fnmatch("libmwm_@(lxe|dispatcher|interpreter).so*", file_name, FNM_EXTMATCH) == 0;
}

static bool is_memory_map(const char *map)
{
    return strstr(map, "/libmex.so") || strstr(map, ".mexa64");
}

static bool is_extension(const char *file_name)
{
    return text_ends_with(file_name, ".mexa64");
}

static bool is_toolchain_source(const char *file_name)
{
    return strstr(file_name, "_mexapi_version");
}

static bool is_worker_argument(const char *argument)
{
    return text_starts_with(argument, "-mpasessionid") || strcmp(argument, "-dmlworker") == 0;
}

static bool is_installed_file(const char *path)
{
    return text_matches(path,
                        "*/@(R20[0-9][0-9][ab]/@(toolbox|bin|sys|extern)|MATLAB Add-Ons|SupportPackages)/*");
}

static bool is_library_header(const char *path)
{
    return text_matches(path, "*/@(extern|simulink)/include/*");
}

static bool is_library_function(const char *name)
{
    return text_starts_with(name, "matlab::");
}

static bool is_wrapper_source(const char *path)
{
    return text_matches(text_file_name(path), "_coder_*_@(api|mex).c?(pp)");
}

static const struct check_words check_words = {
    MEX_CHECK_WORDS,
    .input_advice = "Work on a copy from mxDuplicateArray.",
    .unchecked = "the contents of cell and struct arguments, and arguments of the C++ Data API",
};

const struct host matlab_host = {
    .id = "matlab",
    .title = "MATLAB",
    .program = "matlab",
    .extension = "MEX file",
    .how_to_load = "`which NAME` in MATLAB gives a MEX file and not an .m file",
    .inspect = inspect,
    .rebuild_command = rebuild_command,
    .reload_advice = mex_reload_advice,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_WORKER_ARGUMENT] = is_worker_argument,
            [NAME_OF_EXTENSION] = is_extension,
            [NAME_OF_TOOLCHAIN_SOURCE] = is_toolchain_source,
            [NAME_OF_INSTALLED_FILE] = is_installed_file,
            [NAME_OF_LIBRARY_HEADER] = is_library_header,
            [NAME_OF_LIBRARY_FUNCTION] = is_library_function,
            [NAME_OF_WRAPPER_SOURCE] = is_wrapper_source,
            [NAME_OF_ERROR_RAISER] = mex_is_error_raiser,
            [NAME_OF_GATEWAY] = mex_is_gateway,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_INTERPRETER_LIBRARY] = is_interpreter_library,
            [NAME_OF_UNSEEN_ARRAY_USER] = is_data_api_gateway,
        },
    .heap_api = &mex_heap_api,
    .allocator_advice = mex_allocator_advice,
    .leak_advice = mex_leak_advice,
    .check_words = &check_words,
    .agent_api = &mex_agent_api,
    .caller_style = mex_caller_style,
};
