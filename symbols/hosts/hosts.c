#include "symbols/hosts/hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/hosts/matlab.h"
#include "symbols/hosts/octave.h"
#include "symbols/hosts/python.h"
#include "symbols/hosts/r.h"

#include <string.h>

const struct host *const hosts[] = {&matlab_host, &octave_host, &r_host, &python_host, NULL};

const struct host *host_with_id(const char *id)
{
    const struct host *const *host = hosts;
    while (*host && strcmp((*host)->id, id) != 0)
        host++;
    return *host;
}

void hosts_inspect(struct module_role *role, struct image *image, const char *path)
{
    *role = (struct module_role){0};
    for (const struct host *const *host = hosts; *host; host++)
        (*host)->inspect(image, path, role);
    role->api_of = role->host ?: role->api_of;
}

const struct host *host_preferred(const struct host *first, const struct host *second)
{
    return !first || (second && first->is_embeddable && !second->is_embeddable) ? second : first;
}

bool host_recognises(const struct host *host, enum host_name what, const char *text)
{
    return host && host->recognises[what] && host->recognises[what](text);
}

const struct host *hosts_recognise(enum host_name what, const char *text)
{
    const struct host *const *host = hosts;
    while (*host && !host_recognises(*host, what, text))
        host++;
    return *host;
}

const struct host *host_of_extension(const struct host *host_of_run, const char *file_name)
{
    if (host_recognises(host_of_run, NAME_OF_EXTENSION, file_name))
        return host_of_run;
    return hosts_recognise(NAME_OF_EXTENSION, file_name) ?: host_of_run;
}

enum caller_style host_caller_style(const struct host *host, enum entry_kind kind, const char *symbol)
{
    return host && host->caller_style ? host->caller_style(kind, symbol) : STYLE_NONE;
}

static bool is_toolchain_source(const char *name)
{
    return hosts_recognise(NAME_OF_TOOLCHAIN_SOURCE, name);
}

char *hosts_list_sources(struct image *image)
{
    return build_list_sources(image, is_toolchain_source);
}

char *host_rebuild_command(const struct host *host_of_run, const struct build *build)
{
    const struct host *host =
        host_of_run ? host_of_extension(host_of_run, text_file_name(build->module_path)) : NULL;
    char *command = host ? host->rebuild_command(build) : NULL;
    return command ?: text_format("%s added to the compiler's options", build->options);
}

const char *hosts_releaser_of(const char *allocator)
{
    const char *releaser = NULL;
    for (const struct host *const *host = hosts; *host && !releaser; host++)
        releaser = (*host)->releaser_of ? (*host)->releaser_of(allocator) : NULL;
    return releaser;
}

const char *hosts_allocator_advice(const char *allocator)
{
    const char *advice = NULL;
    for (const struct host *const *host = hosts; *host && !advice; host++)
        advice = (*host)->allocator_advice ? (*host)->allocator_advice(allocator) : NULL;
    return advice;
}

char *hosts_name_in_source(const char *symbol, const char *module_path)
{
    char *name = NULL;
    for (const struct host *const *host = hosts; *host && !name; host++)
        name = (*host)->name_in_source ? (*host)->name_in_source(symbol, module_path) : NULL;
    return name;
}

const struct host *hosts_copier(void)
{
    const struct host *const *host = hosts;
    while (host[1] && !(*host)->argument_copy_advice)
        host++;
    return *host;
}

const char *hosts_array_owner(void)
{
    const char *owner = NULL;
    for (const struct host *const *host = hosts; *host && !owner; host++)
        owner = (*host)->array_owner;
    return owner;
}

static char *list_hosts(bool by_program)
{
    char *list = text_copy("");
    for (const struct host *const *host = hosts; *host; host++) {
        AUTO_FREE char *shorter = list;
        const char *separator = host == hosts ? "" : host[1] ? ", " : " or ";
        list = text_format("%s%s%s", shorter, separator, by_program ? (*host)->program : (*host)->title);
    }
    return list;
}

char *hosts_list_titles(void)
{
    return list_hosts(false);
}

char *hosts_list_programs(void)
{
    return list_hosts(true);
}
