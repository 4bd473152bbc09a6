/* MEX files, in MATLAB and Octave. */
#include "symbols/extension.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

enum {
    OCTAVE,
    MATLAB
};

static const struct host hosts[] = {
    [OCTAVE] = {"octave", "Octave", "mkoctfile --mex -g -O2 FILE.c"},
    /* Plain `mex -g` turns optimisation off, which would change what is measured. */
    [MATLAB] = {"matlab", "MATLAB", "mex COPTIMFLAGS='-O2 -g' LDOPTIMFLAGS='-O -g' FILE.c"},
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

static void inspect(struct image *image, const char *file_name, struct module_role *role)
{
    if (text_starts_with(file_name, "liboctinterp.so") || text_starts_with(file_name, "liboctmex.so"))
        role->host = &hosts[OCTAVE];
    else if (text_starts_with(file_name, "libmex.so"))
        role->host = &hosts[MATLAB];

    struct address_range code;
    for (size_t i = 0; i < COUNT_OF(gateways); i++) {
        if (image_find_export(image, gateways[i].symbol, &code)) {
            *APPEND(role->entries, role->entry_count) = (struct entry_point){
                without_extension(file_name), gateways[i].symbol, code, gateways[i].stack_arguments};
            return;
        }
    }
}

const struct extension_kind mex_extensions = {hosts, COUNT_OF(hosts), inspect};
