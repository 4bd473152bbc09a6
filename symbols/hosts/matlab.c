#include "symbols/hosts/matlab.h"

#include "base/text.h"
#include "symbols/hosts/build_command.h"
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

/* Plain `mex -g` turns optimisation off, which would change what is measured. */
static char *rebuild_command(const char *module_path, const char *sources)
{
    if (!mex_is_file(text_file_name(module_path)))
        return NULL;
    return build_command("mex COPTIMFLAGS='-O2 -g' LDOPTIMFLAGS='-O -g'", module_path, sources, "c");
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
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_WORKER_ARGUMENT] = is_worker_argument,
            [NAME_OF_EXTENSION] = is_extension,
            [NAME_OF_TOOLCHAIN_SOURCE] = is_toolchain_source,
            [NAME_OF_GATEWAY] = mex_is_gateway,
            [NAME_OF_CALLBACK] = mex_is_callback,
        },
    .heap_api = &mex_heap_api,
    .allocator_advice = mex_allocator_advice,
    .leak_advice = mex_leak_advice,
    .agent_api = &mex_agent_api,
    .caller_style = mex_caller_style,
};
