#include "symbols/file_symbols.h"

#include "symbols/exports.h"

#include <gelf.h>

void file_symbols_visit(struct image *image, void (*visit)(const struct file_symbol *symbol, void *context),
                        void *context)
{
    Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
    bool has_sections = false;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        has_sections = true;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && *name && symbol.st_shndx != SHN_UNDEF)
                visit(&(struct file_symbol){name,
                                            {symbol.st_value, symbol.st_value + symbol.st_size},
                                            GELF_ST_TYPE(symbol.st_info)},
                      context);
        }
    }
    elf_end(elf);

    /* A copy made from memory has no sections. */
    struct dynamic_symbol exported;
    for (size_t i = has_sections ? 0 : image_symbol_count(image); i-- > 0;)
        if (image_symbol(image, i, &exported) && exported.is_function)
            visit(&(struct file_symbol){exported.name, exported.code, STT_FUNC}, context);
}
