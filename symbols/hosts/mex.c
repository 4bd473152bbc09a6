/* MEX files, in MATLAB and Octave. */
#include "symbols/hosts/hosts.h"

#include "base/memory.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

const struct host matlab_host = {
    .id = "matlab",
    .title = "MATLAB",
    .extension = "MEX file",
    .how_to_load = "`which NAME` in MATLAB gives a MEX file and not an .m file",
    /* Plain `mex -g` turns optimisation off, which would change what is measured. */
    .debug_build = "mex COPTIMFLAGS='-O2 -g' LDOPTIMFLAGS='-O -g'",
};

/* In order of preference: a C++ Data API file also exports an empty mexFunction. */
static const struct {
    const char *symbol;
    unsigned stack_arguments;
} gateways[] = {{"mexFunctionAdapter", 1}, {"mexFunction", 0}, {"mexfunction_", 0}};

static char *without_extension(const char *file_name)
{
    const char *dot = strrchr(file_name, '.');
    return dot && dot != file_name ? text_format("%.*s", (int)(dot - file_name), file_name)
                                   : text_copy(file_name);
}

void inspect_for_mex(struct image *image, const char *file_name, struct module_role *role)
{
    if (text_starts_with(file_name, "liboctmex.so"))
        role->host = &octave_host;
    else if (text_starts_with(file_name, "libmex.so"))
        role->host = &matlab_host;

    if (text_starts_with(file_name, "liboct"))
        image_find_export(image, "_Z8call_mexR19octave_mex_functionRK17octave_value_listi", &role->converter);
    role->is_part_of_host |=
        fnmatch("@(libmx.so|libmw|libut.so|libMatlab|liboctave.so)*", file_name, FNM_EXTMATCH) == 0;

    struct address_range code;
    for (size_t i = 0; i < COUNT_OF(gateways); i++) {
        if (image_find_export(image, gateways[i].symbol, &code)) {
            *APPEND(role->entries, role->entry_count) =
                (struct entry_point){.name = without_extension(file_name),
                                     .symbol = text_copy(gateways[i].symbol),
                                     .code = code,
                                     .kind = ENTRY_GATEWAY,
                                     .stack_arguments = gateways[i].stack_arguments};
            return;
        }
    }
}
