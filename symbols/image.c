#include "symbols/image.h"

#include "base/file.h"
#include "base/table.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A damaged table may loop or run on; no real one comes near these. */
enum {
    MOST_SEGMENTS = 1024,
    MOST_DYNAMIC_TAGS = 4096
};

/* These are DT_RELRSZ and DT_RELR, which older headers lack. */
enum {
    PACKED_RELOCATIONS_SIZE = 35,
    PACKED_RELOCATIONS = 36
};

static bool read_headers(struct image *image, Elf *elf, struct error *error)
{
    GElf_Ehdr header;
    size_t count;
    if (!elf || !gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0 || count > MOST_SEGMENTS)
        return fail(error, "it is no ELF file, or a damaged one");
    if (gelf_getclass(elf) != ELFCLASS64 || header.e_machine != EM_X86_64)
        return fail(error, "it is not x86-64 code");

    image->extent.start = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr *segment = APPEND(image->segments, image->segment_count);
        if (!gelf_getphdr(elf, (int)i, segment))
            return fail(error, "its program headers are damaged");
        if (segment->p_type == PT_LOAD) {
            image->extent.start = MIN(image->extent.start, segment->p_vaddr & -(uint64_t)IMAGE_PAGE);
            image->extent.end = MAX(image->extent.end, segment->p_vaddr + segment->p_memsz);
        }
    }
    if (image->extent.start >= image->extent.end)
        return fail(error, "it has nothing to load");

    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < MIN(id_size, (ssize_t)sizeof image->build_id / 2); i++)
        snprintf(image->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    return true;
}

static void read_dynamic_section(struct image *image)
{
    const Elf64_Phdr *dynamic = image_segment_of_type(image, PT_DYNAMIC);
    Elf64_Dyn tag;
    for (size_t i = 0; dynamic && i < MOST_DYNAMIC_TAGS; i++) {
        if (!image_read(image, dynamic->p_vaddr + i * sizeof tag, &tag, sizeof tag) || tag.d_tag == DT_NULL)
            break;
        if (tag.d_tag == DT_SYMTAB)
            image->dynamic_symbols = tag.d_un.d_ptr;
        else if (tag.d_tag == DT_STRTAB)
            image->dynamic_strings = tag.d_un.d_ptr;
        else if (tag.d_tag == DT_GNU_HASH)
            image->gnu_hash = tag.d_un.d_ptr;
        else if (tag.d_tag == DT_SONAME)
            image->soname = tag.d_un.d_val;
        else if (tag.d_tag == DT_HASH)
            image->sysv_hash = tag.d_un.d_ptr;
        else if (tag.d_tag == DT_RELA || tag.d_tag == DT_JMPREL)
            image->relocations[tag.d_tag == DT_JMPREL].address = tag.d_un.d_ptr;
        else if (tag.d_tag == DT_RELASZ || tag.d_tag == DT_PLTRELSZ)
            image->relocations[tag.d_tag == DT_PLTRELSZ].size = tag.d_un.d_val;
        else if (tag.d_tag == PACKED_RELOCATIONS)
            image->packed_relocations.address = tag.d_un.d_ptr;
        else if (tag.d_tag == PACKED_RELOCATIONS_SIZE)
            image->packed_relocations.size = tag.d_un.d_val;
    }
}

struct image *image_open(int fd, struct error *error)
{
    struct image *image = memory_zeroed(sizeof *image);
    image->fd = fd;
    elf_version(EV_CURRENT);
    Elf *elf = fstat(fd, &image->when_opened) == 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    bool readable = read_headers(image, elf, error);
    elf_end(elf);
    if (!readable) {
        image_close(image);
        return NULL;
    }
    image->page_count = howmany((size_t)image->when_opened.st_size, IMAGE_PAGE);
    image->pages = memory_zeroed(image->page_count * sizeof *image->pages);
    read_dynamic_section(image);
    return image;
}

void image_forget_pages(struct image *image)
{
    for (size_t i = 0; i < image->page_count; i++) {
        if (atomic_load_explicit(&image->pages[i], memory_order_relaxed))
            free(atomic_exchange(&image->pages[i], NULL));
    }
}

void image_close(struct image *image)
{
    if (!image)
        return;
    image_forget_pages(image);
    free(image->frames);
    file_close(&image->fd);
    free((void *)image->pages);
    free(image->segments);
    free(image);
}

bool image_is_unchanged(const struct image *image)
{
    struct stat now;
    return fstat(image->fd, &now) == 0 && now.st_size == image->when_opened.st_size &&
           memcmp(&now.st_mtim, &image->when_opened.st_mtim, sizeof now.st_mtim) == 0;
}

static const uint8_t *page_at(struct image *image, size_t number)
{
    if (number >= image->page_count)
        return NULL;
    uint8_t *page = atomic_load(&image->pages[number]);
    if (page)
        return page;
    uint8_t *fresh = memory_zeroed(IMAGE_PAGE);
    if (pread(image->fd, fresh, IMAGE_PAGE, (off_t)(number * IMAGE_PAGE)) > 0 && image_is_unchanged(image) &&
        atomic_compare_exchange_strong(&image->pages[number], &page, fresh))
        return fresh;
    free(fresh);
    return page;
}

bool image_read(struct image *image, uint64_t address, void *bytes, size_t size)
{
    const Elf64_Phdr *segment = image_segment_at(image, address);
    if (!segment)
        return false;
    uint64_t offset = address - segment->p_vaddr + segment->p_offset;
    for (size_t done = 0; done < size;) {
        const uint8_t *page = page_at(image, (offset + done) / IMAGE_PAGE);
        if (!page)
            return false;
        size_t within = (offset + done) % IMAGE_PAGE, taken = MIN(size - done, IMAGE_PAGE - within);
        memcpy((char *)bytes + done, page + within, taken);
        done += taken;
    }
    return true;
}

bool image_peek(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    const Elf64_Phdr *segment = image_segment_at(image, address);
    return segment && file_read_at(image->fd, bytes, size, address - segment->p_vaddr + segment->p_offset);
}

bool image_next_piece(const struct image *image, const Elf64_Phdr *segment, struct image_piece *piece)
{
    if (piece->size && piece->size < sizeof piece->bytes)
        return false;
    piece->address = piece->size ? piece->address + piece->size - IMAGE_OVERLAP : segment->p_vaddr;
    piece->size = MIN(sizeof piece->bytes, segment->p_vaddr + segment->p_filesz - piece->address);
    return piece->size && image_peek(image, piece->address, piece->bytes, piece->size);
}

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].p_type == type)
            return &image->segments[i];
    return NULL;
}

const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

bool image_is_code(const struct image *image, uint64_t address)
{
    const Elf64_Phdr *segment = image_segment_at(image, address);
    return segment && segment->p_flags & PF_X;
}

uint64_t image_content_hash(const struct image *image)
{
    uint64_t hash = 0;
    char block[16 * IMAGE_PAGE];
    ssize_t got;
    for (off_t offset = 0; (got = pread(image->fd, block, sizeof block, offset)) > 0; offset += got)
        hash = table_hash(block, (size_t)got, hash);
    return hash;
}

bool image_read_name(struct image *image, uint64_t offset, char *name, size_t size)
{
    uint64_t start = image->dynamic_strings + offset;
    const Elf64_Phdr *segment = image_segment_at(image, start);
    size = segment ? MIN(size - 1, segment->p_vaddr + segment->p_filesz - start) : 0;
    name[size] = '\0';
    return image_read(image, start, name, size);
}

bool image_needed_library(struct image *image, size_t index, char *name, size_t size)
{
    const Elf64_Phdr *dynamic = image_segment_of_type(image, PT_DYNAMIC);
    Elf64_Dyn tag;
    for (size_t i = 0; dynamic && i < MOST_DYNAMIC_TAGS; i++) {
        if (!image_read(image, dynamic->p_vaddr + i * sizeof tag, &tag, sizeof tag) || tag.d_tag == DT_NULL)
            break;
        if (tag.d_tag == DT_NEEDED && !index--)
            return image_read_name(image, tag.d_un.d_val, name, size);
    }
    return false;
}
