#include "symbols/hosts/matlab.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/hosts/mex.h"

#include <fnmatch.h>
#include <string.h>

static void inspect(struct image *image, const char *file_name, struct module_role *role)
{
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
    AUTO_FREE char *command =
        text_format("%s%s%s%s", languages & LANGUAGE_CUDA ? "mexcuda" : "mex",
                    languages & LANGUAGE_C ? " COPTIMFLAGS='$COPTIMFLAGS -g'" : "",
                    languages & (LANGUAGE_CXX | LANGUAGE_CUDA) ? " CXXOPTIMFLAGS='$CXXOPTIMFLAGS -g'" : "",
                    languages & LANGUAGE_FORTRAN ? " FOPTIMFLAGS='$FOPTIMFLAGS -g'" : "");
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

const struct host matlab_host = {
    .id = "matlab",
    .title = "MATLAB",
    .program = "matlab",
    .extension = "MEX file",
    .how_to_load = "`which NAME` in MATLAB gives a MEX file and not an .m file",
    .inspect = inspect,
    .rebuild_command = rebuild_command,
    .reload_advice = mex_reload_advice,
    .rebuild_optimizes = true,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_WORKER_ARGUMENT] = is_worker_argument,
            [NAME_OF_EXTENSION] = is_extension,
            [NAME_OF_TOOLCHAIN_SOURCE] = is_toolchain_source,
            [NAME_OF_GATEWAY] = mex_is_gateway,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_INTERPRETER_LIBRARY] = is_interpreter_library,
            [NAME_OF_UNSEEN_ARRAY_USER] = is_data_api_gateway,
        },
    .heap_api = &mex_heap_api,
    .allocator_advice = mex_allocator_advice,
    .leak_advice = mex_leak_advice,
    .agent_api = &mex_agent_api,
    .caller_style = mex_caller_style,
};
