#include "tracer/os/mapped_file.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/image.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SEGMENTS = 64,
    LARGEST_FILE = 1 << 30
};

/* Returns the mapping that holds the ELF header. With lld several start at offset 0, and the first is the
 * one. */
static const struct map_line *header_line(const struct maps *maps, const struct map_line *code)
{
    const struct map_line *found = NULL;
    for (size_t i = (size_t)(code - maps->lines) + 1; i-- > 0;) {
        const struct map_line *line = &maps->lines[i];
        bool same_file = line->inode == code->inode && strcmp(line->path, code->path) == 0;
        if (same_file && line->offset == 0)
            found = line;
        else if (found || (!same_file && *line->path))
            break;
    }
    return found;
}

bool mapped_file_is(int fd, int memory, const struct maps *maps, const struct map_line *code)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_ino == code->inode)
        return true;
    /* Layered file systems show another inode in the map. The headers and build-id tell builds apart. */
    const struct map_line *header = header_line(maps, code);
    char on_disk[1024], in_memory[sizeof on_disk];
    return header && file_read_at(fd, on_disk, sizeof on_disk, 0) &&
           remote_read(memory, header->start, in_memory, sizeof in_memory) &&
           memcmp(on_disk, in_memory, sizeof on_disk) == 0;
}

int mapped_file_open(pid_t tid, int memory, const struct maps *maps, const struct map_line *code)
{
    if (!code->inode)
        return -1;
    AUTO_FREE char *in_its_root = text_format("/proc/%d/root%s", tid, code->path);
    AUTO_FREE char *privileged =
        text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, code->start, code->end);
    const char *paths[] = {in_its_root, code->path, privileged};
    for (size_t i = code->deleted ? 2 : 0; i < COUNT_OF(paths); i++) {
        int fd = file_open_regular(paths[i]);
        if (fd >= 0 && mapped_file_is(fd, memory, maps, code))
            return fd;
        file_close(&fd);
    }
    return -1;
}

/* The loader first maps the file across the module's whole span, and then moves each segment into place. */
static bool is_still_to_be_placed(const struct maps *maps, const struct map_line *header, remote_address bias,
                                  const Elf64_Phdr *segment)
{
    remote_address start = bias + segment->p_vaddr;
    for (const struct map_line *line = header; line < maps->lines + maps->count; line++)
        if (line->start <= start && start < line->end && line->inode == header->inode)
            return segment->p_filesz && line->offset + (start - line->start) != segment->p_offset;
    return false;
}

static bool copy_segment(int memory, remote_address bias, const Elf64_Phdr *segment, int fd)
{
    char block[16 * IMAGE_PAGE];
    if (segment->p_offset > LARGEST_FILE || segment->p_filesz > LARGEST_FILE)
        return false;
    for (uint64_t done = 0; done < segment->p_filesz; done += sizeof block) {
        size_t size = MIN(sizeof block, segment->p_filesz - done);
        if (!remote_read(memory, bias + segment->p_vaddr + done, block, size) ||
            !file_write_at(fd, block, size, segment->p_offset + done))
            return false;
    }
    return true;
}

/* glibc's loader has turned these tags into run-time addresses, so this turns them back. */
static bool undo_relocation(int fd, remote_address bias, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn tag;
    for (uint64_t at = dynamic->p_offset; file_read_at(fd, &tag, sizeof tag, at) && tag.d_tag != DT_NULL;
         at += sizeof tag) {
        bool is_address = tag.d_tag == DT_SYMTAB || tag.d_tag == DT_STRTAB || tag.d_tag == DT_HASH ||
                          tag.d_tag == DT_GNU_HASH || tag.d_tag == DT_RELA || tag.d_tag == DT_JMPREL;
        if (is_address && tag.d_un.d_ptr >= bias) {
            tag.d_un.d_ptr -= bias;
            if (!file_write_at(fd, &tag, sizeof tag, at))
                return false;
        }
    }
    return true;
}

static bool copy_module(int memory, const struct maps *maps, const struct map_line *first, int fd)
{
    remote_address start = first->start;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    if (!remote_read(memory, start, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phnum > MOST_SEGMENTS ||
        !remote_read(memory, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;

    remote_address bias = start;
    for (size_t i = header.e_phnum; i-- > 0;)
        if (segments[i].p_type == PT_LOAD)
            bias = start - (segments[i].p_vaddr - segments[i].p_offset);
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && (is_still_to_be_placed(maps, first, bias, &segments[i]) ||
                                              !copy_segment(memory, bias, &segments[i], fd)))
            return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC && !undo_relocation(fd, bias, &segments[i]))
            return false;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return file_write_at(fd, &header, sizeof header, 0);
}

int mapped_file_from_memory(int memory, const struct maps *maps, const struct map_line *code,
                            struct error *error)
{
    const struct map_line *header = header_line(maps, code);
    int fd = header ? file_create_in_memory("mextop-module") : -1;
    if (fd < 0 || !copy_module(memory, maps, header, fd)) {
        fail(error, "its file is gone and its memory holds no whole ELF image");
        file_close(&fd);
    }
    return fd;
}
