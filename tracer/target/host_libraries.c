#include "tracer/target/host_libraries.h"

#include "base/text.h"

#include <string.h>

enum {
    LONGEST_NAME = 256
};

struct library {
    uint64_t name_hash;
    struct module *module; /* It is NULL until a file of this name has been seen. */
    bool is_needed;
};

void host_libraries_init(struct host_libraries *libraries)
{
    table_init(&libraries->by_name, sizeof(uint64_t), sizeof(struct library));
}

void host_libraries_done(struct host_libraries *libraries)
{
    table_done(&libraries->by_name);
}

static struct library *library_named(struct host_libraries *libraries, const char *path)
{
    const char *name = text_file_name(path);
    return table_intern_row(&libraries->by_name, &(uint64_t){table_hash(name, strlen(name), 0)});
}

static void mark(struct host_libraries *libraries, struct module *module)
{
    if (!module || module->is_used_by_host)
        return;
    module->is_used_by_host = true;
    char name[LONGEST_NAME];
    for (size_t i = 0; image_needed_library(module->image, i, name, sizeof name); i++) {
        struct library *library = library_named(libraries, name);
        library->is_needed = true;
        mark(libraries, library->module);
    }
}

void host_libraries_add(struct host_libraries *libraries, struct module *module)
{
    struct image *image = module->image;
    char soname[LONGEST_NAME];
    bool has_soname = image->soname && image_read_name(image, image->soname, soname, sizeof soname);
    struct library *library = library_named(libraries, has_soname ? soname : module->path);
    library->module = module;
    bool is_program = image_segment_of_type(image, PT_INTERP);
    if (!module->watched && (library->is_needed || is_program || module->traits.is_part_of_host))
        mark(libraries, module);
}
