/* An image is an ELF file as the loader sees it: a set of segments that are read by virtual address. It is
 * read with pread and never mapped, so a file that shrinks makes reads fail instead of raising SIGBUS. Once
 * it is open, several threads may read it. */
#pragma once

#include "base/error.h"
#include "base/range.h"

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define IMAGE_PAGE 4096

struct image {
    int fd;
    struct stat when_opened;
    Elf64_Phdr *segments;
    size_t segment_count;
    struct address_range extent;
    char build_id[129]; /* This is in hexadecimal, or empty if the file has none. */
    uint64_t soname;    /* This is an offset in the dynamic strings, or 0. */
    uint64_t dynamic_symbols, dynamic_strings, gnu_hash, sysv_hash;
    struct relocation_table {
        uint64_t address, size;
    } relocations[2]; /* The first table is for data, and the second for calls. */
    struct relocation_table packed_relocations;
    _Atomic(uint8_t *) *pages; /* These cache what has been read, by file offset. */
    size_t page_count;
    _Atomic(struct frame_table *) frames;
};

/* Takes over `fd`, also on failure. Accepts only x86-64 files. */
struct image *image_open(int fd, struct error *error);
void image_close(struct image *image);

bool image_read(struct image *image, uint64_t address, void *bytes, size_t size);

/* Reads a few bytes past the cache, which is quicker where their page is not needed again. */
bool image_peek(const struct image *image, uint64_t address, void *bytes, size_t size);

/* This is a piece of a segment. The next one repeats its last IMAGE_OVERLAP bytes. */
struct image_piece {
    uint64_t address;
    size_t size;
    uint8_t bytes[64 << 10];
};

enum {
    IMAGE_OVERLAP = 32
};

/* Reads a segment piece by piece, past the cache. The piece's size must be 0 at first. */
bool image_next_piece(const struct image *image, const Elf64_Phdr *segment, struct image_piece *piece);

/* Frees the cache of what was read. No other thread may be using the image. */
void image_forget_pages(struct image *image);

/* Returns false once the file has been written in place, since it then no longer holds what ran. */
bool image_is_unchanged(const struct image *image);

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type);
const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address);
bool image_is_code(const struct image *image, uint64_t address);

/* Gives the name of each library that the image is linked to in turn, and then false. */
bool image_needed_library(struct image *image, size_t index, char *name, size_t size);

/* Reads a name from the dynamic strings, and cuts one that does not fit. */
bool image_read_name(struct image *image, uint64_t offset, char *name, size_t size);

uint64_t image_content_hash(const struct image *image);
