#include "symbols/frame_table.h"
#include "symbols/hosts/hosts.h"
#include "symbols/hosts/r.h"
#include "symbols/named_entries.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = file_create_in_memory("module");
    file_write(fd, data, size);
    struct image *image = image_open(fd, &(struct error){0});
    if (!image)
        return 0;
    CLEANUP(module_role_done) struct module_role role;
    hosts_inspect(&role, image, "module.oct");
    if (role.library_of)
        role.library_of->find_entries(image, "module.so", true, &role);
    named_entries_find(image, (char *[]){"work", "Fpair"}, 2, 64, &role);
    r_has_fortran(image);
    image_content_hash(image);
    for (size_t i = 0; i < role.entry_count; i++) {
        frame_table_find(image, role.entries[i].code.start, &(struct frame_record){0});
        image_export_at(image, role.entries[i].code.start, &(struct dynamic_symbol){0});
    }
    image_symbol_behind(image, 0x4000, &(struct dynamic_symbol){0});
    image_close(image);
    return 0;
}
