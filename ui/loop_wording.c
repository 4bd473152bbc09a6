#include "ui/loop_wording.h"

#include "base/memory.h"
#include "profile/query/makeup.h"
#include "profile/query/run.h"

#include <stdio.h>

static const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

static void put_arithmetic(FILE *text, const struct loop *loop, unsigned processor_bits)
{
    bool has_vectors = loop->vectors || loop->integer_vectors;
    if (has_vectors)
        fprintf(text, "%u-bit vectors%s", loop->vector_bits,
                !loop->vectors                  ? " of integers"
                : loop->scalars > loop->vectors ? " but mostly scalar arithmetic"
                                                : "");
    else
        fputs(loop->scalars ? "scalar arithmetic" : "no floating-point arithmetic", text);
    if (has_vectors && processor_bits > loop->vector_bits)
        fprintf(text, " (the processor has %u)", processor_bits);
}

static double share_of(const struct makeup *makeup, uint64_t ns)
{
    return 100 * (double)ns / (double)MAX(makeup->ns, 1);
}

static void put_parts(FILE *text, const struct makeup *makeup)
{
    const struct loop *loop = &makeup->loop;
    if (loop->divisions)
        fprintf(text, ", %u division%s (%.0f%% of its time)", loop->divisions,
                loop->divisions == 1 ? " or root" : "s or roots", share_of(makeup, makeup->division_ns));
    if (loop->calls)
        fprintf(text, ", %u call%s (%.0f%% of its time%s%s)", loop->calls, plural(loop->calls),
                share_of(makeup, makeup->call_ns), makeup->main_callee ? ", above all " : "",
                makeup->main_callee ?: "");
    if (loop->atomics)
        fprintf(text, ", %u atomic operation%s", loop->atomics, plural(loop->atomics));
    if (share_of(makeup, makeup->kernel.fault_ns) >= 1)
        fprintf(text, ", %.0f%% in page faults", share_of(makeup, makeup->kernel.fault_ns));
    if (share_of(makeup, makeup->kernel.syscall_ns) >= 1)
        fprintf(text, ", %.0f%% in system calls", share_of(makeup, makeup->kernel.syscall_ns));
}

char *word_makeup(const struct profile *profile, struct model *model, uint32_t place, uint32_t function)
{
    struct makeup makeup;
    char *words = NULL;
    size_t size;
    FILE *text =
        profile_makeup(profile, model, place, function, &makeup) ? open_memstream(&words, &size) : NULL;
    if (!text)
        return NULL;
    fprintf(text, "Loop of %u instructions%s%s: ", makeup.loop.instructions, makeup.library ? " in " : "",
            makeup.library ?: "");
    put_arithmetic(text, &makeup.loop, query_run(model).vector_bits);
    put_parts(text, &makeup);
    fputc('.', text);
    fclose(text);
    return words;
}
