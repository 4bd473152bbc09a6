/* These queries give script lines, the arguments of slow calls, and time against size. They always cover the
 * time since the start or the reset. */
#pragma once

#include "profile/model/callers.h"

struct model;

struct caller_row {
    uint64_t key;
    uint64_t ns;
    uint32_t entry, function;
    const char *entry_label, *function_name;
    const char *file; /* It is NULL if that is not known. */
    unsigned line;
    const char *place, *text;
};

/* Lists the lines that call one entry, or with 0 any entry. The most expensive comes first. Where --callers
 * has not timed an entry, the samples stand in. The caller frees them. */
struct caller_row *callers_list(struct model *model, uint32_t entry, size_t *count);

/* Returns NULL if the host was not asked about that call. */
const struct described_call *callers_find_call(const struct model *model, uint32_t entry, uint64_t start);

/* Gives text such as "from run.m:8 with double 4000x60, char 1x3". The caller frees it. */
char *callers_describe_call(struct model *model, const struct described_call *call);

struct scaling {
    struct sized_call *points; /* The smallest comes first. */
    size_t count;
    bool has_exponent;
    double exponent; /* Time goes as the number of elements to this power. */
};

void scaling_init(struct scaling *scaling, const struct model *model, uint32_t entry);
void scaling_done(struct scaling *scaling);
