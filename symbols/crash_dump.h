/* A crash dump is the text that a host writes as it dies. Only MATLAB writes one, so hosts/matlab_dump.c
 * implements this. */
#pragma once

#include "base/text.h"
#include "symbols/arch/stopped_code.h"

#include <time.h>

struct host;

struct dump_frame {
    unsigned number;
    uint64_t address;
    const char *path;   /* This is NULL if the address was in no file. */
    uint64_t offset;    /* This counts from where the file was loaded. */
    const char *symbol; /* This is NULL unless an exported symbol covers the address. */
    uint64_t symbol_offset;
    bool is_in_host;    /* The file came with the host. */
    bool is_in_handler; /* The frame belongs to the handler that wrote the dump. */
    bool is_fault;      /* The signal came at this address. That of any other frame is a return address. */
};

/* A text that the dump does not give is NULL, and such a number is 0. */
struct dump_trace {
    const char *event; /* These are the host's own words, such as "Segmentation violation". */
    int signal;
    const char *release, *date;
    time_t time;
    struct named_registers registers;
    struct dump_frame *frames; /* There is at least one, and the innermost is first. */
    size_t frame_count;
};

struct crash_dump {
    const struct host *host;
    struct dump_trace *traces;
    size_t trace_count;
    struct string_pool strings; /* Equal texts in the traces share an address. */
};

/* Finds the dumps in `text`, among any other output. On success there is at least one trace. The error's text
 * is meant to follow the file's name. Call crash_dump_done whatever this returns. */
bool crash_dump_parse(struct crash_dump *dump, const char *text, size_t size, struct error *error);
void crash_dump_done(struct crash_dump *dump);
