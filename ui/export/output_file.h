/* This replaces a file whole or not at all. It never replaces what another mextop writes during the same run,
 * as the ranks of an MPI job would: the later one takes another name. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct output_file {
    char *path;       /* Links have been followed. */
    bool is_diverted; /* The name that was asked for was taken, so `path` is another. */
    bool was_taken;   /* Another mextop had it when this one began. */
    struct stat old; /* This file had the name then, and may be replaced. Its inode is 0 if there was none. */
    int own;         /* This is what we last wrote, or -1. A lock on it tells others that it is in use. */
};

/* The draft lies beside the file, so that a rename can put it in place. */
struct draft {
    char *path;
    int fd;
};

/* All failures leave their cause in errno. Call each `done` whatever its `init` returns. */
bool output_file_init(struct output_file *file, const char *path);
void output_file_done(struct output_file *file);
bool draft_init(struct draft *draft, const struct output_file *file);
void draft_done(struct draft *draft);

bool output_file_replace(struct output_file *file, struct draft *draft);
