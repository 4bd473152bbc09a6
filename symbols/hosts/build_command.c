#include "symbols/hosts/build_command.h"

#include "base/text.h"

#include <string.h>

char *build_command(const char *command, const char *module_path, const char *sources, const char *ending)
{
    const char *name = text_file_name(module_path);
    return sources ? text_format("%s %s", command, sources)
                   : text_format("%s %.*s.%s", command, (int)strcspn(name, "."), name, ending);
}
