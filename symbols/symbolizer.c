#include "symbols/symbolizer.h"

#include "base/file.h"
#include "base/table.h"
#include "symbols/arch/reference.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/exports.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/hosts.h"
#include "symbols/symbol_table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct named_target {
    uint64_t address, pointer; /* These are the key. */
    const char *name;
};

struct symbolizer {
    const char *path; /* This leads to the file from our own root. */
    char *debug_folders;
    Dwfl_Callbacks callbacks;
    struct string_pool *strings;
    struct image *image; /* This is NULL if the file cannot be read. */
    bool loaded, has_symbols, starts_regions;
    const char *source_names; /* This is NULL until they have been looked for. */
    Dwfl *dwfl;
    Dwfl_Module *module;
    struct symbol_table symbols;
    struct table targets; /* Naming one may take a search of all relocations, and many calls share it. */
    struct debug_info *debug;
    Dwarf_Addr debug_bias;
};

/* libdwfl would open the path, which may hold another build by now. */
static int supply_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                       char **file_name, Elf **elf)
{
    (void)module, (void)name, (void)base;
    const struct symbolizer *symbolizer = *user_data;
    int fd = fcntl(symbolizer->image->fd, F_DUPFD_CLOEXEC, 0);
    *file_name = text_copy(symbolizer->path);
    *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    return fd;
}

/* libdwfl would wait for ever to open a pipe of the debug file's name, and where it finds no file it loads
 * debuginfod's client, which takes 10 MB. */
static bool leads_to_regular_file(const struct symbolizer *symbolizer, const char *file_name,
                                  const char *link)
{
    AUTO_FREE char *folder = text_folder(file_name), *places = text_copy(symbolizer->debug_folders);
    AUTO_FREE char *name = link ? text_copy(link) : text_format("%s.debug", text_file_name(file_name));
    bool found = false;
    char *rest = places;
    for (const char *place; (place = strsep(&rest, ":"));) {
        struct stat status;
        AUTO_FREE char *path = *name == '/'    ? text_copy(name)
                               : *place == '/' ? text_format("%s%s/%s", place, folder, name)
                                               : text_format("%s/%s/%s", folder, place, name);
        bool exists = stat(path, &status) == 0;
        if (exists && !S_ISREG(status.st_mode))
            return false;
        found |= exists;
    }
    return found;
}

/* libdwfl maps the debug file. A user's own may be rewritten in place, so libdwfl gets a copy of that. */
static int supply_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                             const char *file_name, const char *link, GElf_Word crc, char **found)
{
    bool is_named = file_name && leads_to_regular_file(*user_data, file_name, link);
    int fd = (is_named ? dwfl_standard_find_debuginfo : dwfl_build_id_find_debuginfo)(
        module, user_data, name, base, file_name, link, crc, found);
    if (fd < 0 || (*found && text_starts_with(*found, "/usr/lib/debug/")))
        return fd;
    int copy = file_snapshot(fd);
    if (copy < 0)
        return fd;
    file_close(&fd);
    return copy;
}

struct symbolizer *symbolizer_open(int fd, const char *root, const char *path, struct string_pool *strings)
{
    struct symbolizer *symbolizer = memory_zeroed(sizeof *symbolizer);
    struct error ignored;
    AUTO_FREE char *reachable = text_format("%s%s", *path == '/' ? root : "", path);
    symbolizer->path = string_pool_add(strings, reachable);
    symbolizer->debug_folders =
        text_format(":.debug:%s/usr/lib/debug%s", root, *root ? ":/usr/lib/debug" : "");
    symbolizer->callbacks = (Dwfl_Callbacks){.find_elf = supply_file,
                                             .find_debuginfo = supply_debug_file,
                                             .debuginfo_path = &symbolizer->debug_folders};
    symbolizer->strings = strings;
    symbolizer->image = fd < 0 ? NULL : image_open(fd, &ignored);
    table_init(&symbolizer->targets, offsetof(struct named_target, name), sizeof(struct named_target));
    return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    debug_info_close(symbolizer->debug);
    symbol_table_done(&symbolizer->symbols);
    table_done(&symbolizer->targets);
    dwfl_end(symbolizer->dwfl);
    image_close(symbolizer->image);
    free(symbolizer->debug_folders);
    free(symbolizer);
}

/* Reports the module at its own addresses, so that libdwfl adds no bias. */
static Dwfl_Module *report_module(struct symbolizer *symbolizer)
{
    const struct image *image = symbolizer->image;
    const Elf64_Phdr *first = image_segment_of_type(image, PT_LOAD);
    symbolizer->dwfl = dwfl_begin(&symbolizer->callbacks);
    if (!symbolizer->dwfl)
        return NULL;
    Dwfl_Module *module = dwfl_report_module(symbolizer->dwfl, text_file_name(symbolizer->path),
                                             first->p_vaddr & -first->p_align, image->extent.end);
    dwfl_report_end(symbolizer->dwfl, NULL, NULL);
    void **user_data;
    if (module && dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL))
        *user_data = symbolizer;
    return module;
}

static void load_debug_info(struct symbolizer *symbolizer)
{
    if (symbolizer->loaded)
        return;
    symbolizer->loaded = true;
    bool intact = symbolizer->image && image_is_unchanged(symbolizer->image);
    Dwfl_Module *module = symbolizer->module = intact ? report_module(symbolizer) : NULL;
    if (!module)
        return;
    Dwarf *dwarf = dwfl_module_getdwarf(module, &symbolizer->debug_bias);
    if (!dwarf)
        return;
    symbolizer->debug = debug_info_open(dwarf, symbolizer->image, symbolizer->strings);
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(symbolizer->image); i-- > 0;)
        symbolizer->starts_regions |= image_symbol(symbolizer->image, i, &symbol) && symbol.is_import &&
                                      text_starts_with(symbol.name, "GOMP_parallel");
}

/* Sorting the symbols takes long, and most modules of a large package never meet a sample. */
static void symbolizer_load(struct symbolizer *symbolizer)
{
    load_debug_info(symbolizer);
    if (symbolizer->module && !symbolizer->has_symbols)
        symbol_table_init(&symbolizer->symbols, symbolizer->module, symbolizer->image);
    symbolizer->has_symbols = true;
}

const char *symbolizer_unit_source(struct symbolizer *symbolizer, size_t index)
{
    load_debug_info(symbolizer);
    return symbolizer->debug ? debug_info_unit_source(symbolizer->debug, index) : NULL;
}

static char *name_of_stub(struct symbolizer *symbolizer, uint64_t address)
{
    Dwarf_Addr offset = address, bias;
    Elf_Scn *section =
        symbolizer->module ? dwfl_module_address_section(symbolizer->module, &offset, &bias) : NULL;
    Elf *elf = section ? dwfl_module_getelf(symbolizer->module, &bias) : NULL;
    GElf_Shdr header;
    size_t names;
    if (!elf || !gelf_getshdr(section, &header) || elf_getshdrstrndx(elf, &names) != 0 ||
        !text_starts_with(elf_strptr(elf, names, header.sh_name) ?: "", ".plt"))
        return NULL;
    struct dynamic_symbol import;
    uint64_t pointer = reference_of_stub(symbolizer->image, address - offset % (header.sh_entsize ?: 16));
    AUTO_FREE char *name =
        pointer && image_symbol_behind(symbolizer->image, pointer, &import) ? demangle(import.name) : NULL;
    return name ? text_format("%s@plt", name) : NULL;
}

static char *name_without_symbol(struct symbolizer *symbolizer, uint64_t address)
{
    char *stub = name_of_stub(symbolizer, address);
    if (stub)
        return stub;
    const char *module = text_file_name(symbolizer->path);
    struct frame_record record;
    if (symbolizer->image && frame_table_find(symbolizer->image, address, &record))
        address = record.function.start;
    for (const struct host *const *host = hosts; symbolizer->image && *host; host++)
        if ((*host)->collector && (*host)->collector->called_by && address &&
            reference_first_private_callee(symbolizer->image, (*host)->collector->called_by) == address)
            return text_copy((*host)->collector->function);
    return text_format("%s+0x%" PRIx64, module, address);
}

static const char *name_at(struct symbolizer *symbolizer, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(&symbolizer->symbols, address);
    AUTO_FREE char *name = symbol ? demangle(symbol->name) : name_without_symbol(symbolizer, address);
    return string_pool_add(symbolizer->strings, name);
}

static const char *find_name_of_target(struct symbolizer *symbolizer, const struct instruction *instruction)
{
    uint64_t pointer = instruction->target_pointer;
    if (instruction->target && !symbol_table_find(&symbolizer->symbols, instruction->target))
        pointer = reference_of_stub(symbolizer->image, instruction->target);
    struct dynamic_symbol import;
    if (pointer && image_symbol_behind(symbolizer->image, pointer, &import)) {
        AUTO_FREE char *name = demangle(import.name);
        return string_pool_add(symbolizer->strings, name);
    }
    return instruction->target ? name_at(symbolizer, instruction->target) : NULL;
}

static const char *name_of_target(struct symbolizer *symbolizer, const struct instruction *instruction)
{
    size_t known = symbolizer->targets.count;
    struct named_target *target = table_intern_row(
        &symbolizer->targets, (uint64_t[]){instruction->target, instruction->target_pointer});
    if (symbolizer->targets.count > known)
        target->name = find_name_of_target(symbolizer, instruction);
    return target->name;
}

static struct address_range extent_around(struct symbolizer *symbolizer, uint64_t address)
{
    enum {
        LARGEST_FUNCTION = 1 << 20,
        STRETCH = 256
    };
    const struct symbol *symbol = symbol_table_find(&symbolizer->symbols, address);
    struct frame_record record;
    struct address_range range = symbol ? symbol->code
                                 : frame_table_find(symbolizer->image, address, &record)
                                     ? record.function
                                     : (struct address_range){0};
    bool usable = range_holds(range, address) && range.end - range.start <= LARGEST_FUNCTION;
    return usable ? range : (struct address_range){address, address + STRETCH};
}

/* GCC gives the call that starts a parallel region no line, so it inherits that of the statement before.
 * The region's body, which the call passes on, begins at the pragma. */
static void correct_line_of_region(struct symbolizer *symbolizer, uint64_t address,
                                   struct source_frame *frame)
{
    struct call_reference call = reference_of_call(symbolizer->image, address + 1);
    const char *called = name_of_target(
        symbolizer, &(struct instruction){.target = call.target, .target_pointer = call.pointer});
    if (!called || !text_starts_with(called, "GOMP_parallel"))
        return;
    uint64_t body = reference_in_first_argument(
        symbolizer->image, (struct address_range){extent_around(symbolizer, address).start, address + 1});
    if (body)
        debug_info_find_first_line(symbolizer->debug, body - symbolizer->debug_bias, frame);
}

size_t symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address, struct source_frame *frames)
{
    symbolizer_load(symbolizer);
    size_t count = 0;
    if (symbolizer->debug)
        count = debug_info_resolve(symbolizer->debug, address - symbolizer->debug_bias, frames);
    if (count && symbolizer->starts_regions)
        correct_line_of_region(symbolizer, address, frames);
    if (!count)
        frames[count++] = (struct source_frame){0};

    /* The symbol is preferred, since DWARF has no qualified name for a static C++ function. */
    struct source_frame *outer = &frames[count - 1];
    const struct symbol *symbol = symbol_table_find(&symbolizer->symbols, address);
    if (!outer->function || (symbol && !outer->named_by_source)) {
        AUTO_FREE char *name = symbol ? demangle(symbol->name) : name_without_symbol(symbolizer, address);
        outer->function = string_pool_add(symbolizer->strings, name);
    }
    return count;
}

bool symbolizer_read_code(struct symbolizer *symbolizer, uint64_t address, struct machine_code *code)
{
    symbolizer_load(symbolizer);
    if (!symbolizer->image)
        return false;
    struct address_range range = extent_around(symbolizer, address);
    *code = (struct machine_code){.range = range,
                                  .name = name_at(symbolizer, address),
                                  .bytes = memory_zeroed(range.end - range.start)};
    if (!image_read(symbolizer->image, range.start, code->bytes, range.end - range.start)) {
        machine_code_done(code);
        return false;
    }
    struct disassembler *disassembler = disassembler_new(code->bytes, range);
    struct code_mark last = {0};
    for (struct instruction instruction; disassembler_next(disassembler, &instruction);) {
        struct source_frame place = {0};
        if (symbolizer->debug)
            debug_info_find_line(symbolizer->debug, instruction.range.start - symbolizer->debug_bias, &place);
        struct code_mark mark = {
            instruction.range.start, place.file, place.line,
            range_holds(range, instruction.target) ? NULL : name_of_target(symbolizer, &instruction)};
        if (mark.target || mark.file != last.file || mark.line != last.line)
            last = *APPEND(code->marks, code->mark_count) = mark;
    }
    disassembler_free(disassembler);
    return true;
}

const char *symbolizer_source_names(struct symbolizer *symbolizer)
{
    if (!symbolizer->source_names && symbolizer->image) {
        AUTO_FREE char *names = hosts_list_sources(symbolizer->image);
        symbolizer->source_names = string_pool_add(symbolizer->strings, names);
    }
    return symbolizer->source_names && *symbolizer->source_names ? symbolizer->source_names : NULL;
}

struct image *symbolizer_image(const struct symbolizer *symbolizer)
{
    return symbolizer->image;
}

const char *symbolizer_name_called(struct symbolizer *caller, uint64_t return_address,
                                   struct symbolizer *callee)
{
    if (!caller->image || !callee->image)
        return NULL;
    struct call_reference call = reference_of_call(caller->image, return_address);
    uint64_t pointer = call.target ? reference_of_stub(caller->image, call.target) : call.pointer;
    struct dynamic_symbol import;
    if (!pointer || !image_symbol_behind(caller->image, pointer, &import) ||
        !image_defines(callee->image, import.name))
        return NULL;
    AUTO_FREE char *name = demangle(import.name);
    return string_pool_add(caller->strings, name);
}

const char *symbolizer_unique_symbol(struct symbolizer *symbolizer)
{
    struct dynamic_symbol symbol;
    for (size_t i = symbolizer->image ? image_symbol_count(symbolizer->image) : 0; i-- > 0;) {
        if (image_symbol(symbolizer->image, i, &symbol) && symbol.is_unique) {
            AUTO_FREE char *name = demangle(symbol.name);
            return string_pool_add(symbolizer->strings, name);
        }
    }
    return NULL;
}

bool symbolizer_uses_cuda(struct symbolizer *symbolizer)
{
    symbolizer_load(symbolizer);
    Dwarf_Addr bias;
    Elf *elf = symbolizer->module ? dwfl_module_getelf(symbolizer->module, &bias) : NULL;
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         elf && elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".nv_fatbin") == 0)
            return true;
    struct dynamic_symbol symbol;
    for (size_t i = elf ? image_symbol_count(symbolizer->image) : 0; i-- > 0;)
        if (image_symbol(symbolizer->image, i, &symbol) && symbol.is_import &&
            (text_starts_with(symbol.name, "cuda") || strcmp(symbol.name, "cuInit") == 0))
            return true;
    return false;
}
