#include "profile/model/ownership.h"

#include "symbols/libraries.h"

#include <fnmatch.h>
#include <string.h>

bool owner_is_installer(const char *path)
{
    return library_is_system_path(path) || hosts_recognise(NAME_OF_INSTALLED_FILE, path);
}

bool owner_pattern_matches(const struct owner_pattern *pattern, const char *path)
{
    for (const char *rest = path; rest; rest = strchr(rest, '/'), rest += rest != NULL)
        if (fnmatch(pattern->glob, rest, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* Of several patterns that match, the last one counts. */
static const struct owner_pattern *pattern_for(const struct model *model, const char *path)
{
    const struct view_settings *view = &model->settings->view;
    for (size_t i = view->owner_pattern_count; path && i-- > 0;)
        if (owner_pattern_matches(&view->owner_patterns[i], path))
            return &view->owner_patterns[i];
    return NULL;
}

enum owner owner_of_module(const struct model *model, const struct model_module *module)
{
    if (!module || module->id == SCRIPT_MODULE)
        return module ? OWNER_PACKAGE : OWNER_LIBRARY;
    const struct owner_pattern *pattern = pattern_for(model, module->path);
    if (pattern)
        return pattern->is_own ? OWNER_USER : OWNER_LIBRARY;
    if (!model_is_about_all_code(model))
        return module->is_own ? OWNER_USER : module->watched ? OWNER_PACKAGE : OWNER_LIBRARY;
    /* With no extension, the subject is the program itself. */
    if (module->is_part_of_host || *module->path != '/' || library_is_well_known(module->name))
        return OWNER_LIBRARY;
    return !owner_is_installer(module->path) ? OWNER_USER
           : strstr(module->name, ".so")     ? OWNER_LIBRARY
                                             : OWNER_PACKAGE;
}

enum owner owner_of_source(const struct model *model, const struct model_module *module, const char *path)
{
    const struct owner_pattern *pattern = pattern_for(model, path);
    if (module->id == SCRIPT_MODULE) {
        if (hosts_recognise(NAME_OF_GENERATED_SCRIPT, path))
            return OWNER_WRAPPER;
        bool is_installed = owner_is_installer(path) || text_starts_with(path, SCRIPT_PACKAGE);
        return (pattern ? pattern->is_own : !is_installed) ? OWNER_USER : OWNER_PACKAGE;
    }
    if (pattern)
        return pattern->is_own ? OWNER_USER : OWNER_LIBRARY;
    enum owner owner = owner_of_module(model, module);
    if (owner == OWNER_LIBRARY || library_has_source(path, module->path))
        return OWNER_LIBRARY;
    return hosts_recognise(NAME_OF_WRAPPER_SOURCE, path) ||
                   text_matches(text_file_name(path), "@(*_wrap.cxx|*.cudafe1.stub.c)")
               ? OWNER_WRAPPER
               : owner;
}

/* Users write functions in a library's namespace too, such as a std::hash. So a name decides only where no
 * file is known. */
enum owner owner_of_function(const struct model *model, const struct model_module *module,
                             const char *bare_name, const char *path)
{
    enum owner owner = module && path ? owner_of_source(model, module, path) : owner_of_module(model, module);
    if (module && module->id == SCRIPT_MODULE)
        return owner;
    if (owner == OWNER_LIBRARY || (!path && library_has_function(bare_name)))
        return OWNER_LIBRARY;
    return hosts_recognise(NAME_OF_WRAPPER, bare_name) ? OWNER_WRAPPER : owner;
}
