#include "symbols/hosts/build_command.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/file_symbols.h"

#include <stdlib.h>
#include <string.h>

/* A module does not show its -I, -D or -R2018a, and one that lacks a -l links but does not load. */
#define OWN_OPTIONS " (plus any options of your own)"

enum {
    LONGEST_LIST = 100
};

/* The shell and MATLAB read these quotes alike, unless the name has one itself. */
static char *as_word(const char *name)
{
    return strpbrk(name, " \t\n\"$&()*;<>?[\\]`{|}~#!%,") ? text_format("'%s'", name) : text_copy(name);
}

struct source_list {
    char *words;
    bool (*is_hosts)(const char *name);
    bool is_unusable, is_in_runtime;
};

static void add_source(const struct file_symbol *symbol, void *context)
{
    struct source_list *list = context;
    const char *name = symbol->name;
    if (symbol->type != STT_FILE)
        return;
    /* CUDA's runtime is linked in after the user's files, and has dozens of its own. */
    list->is_in_runtime |= text_matches(name, "@(cuda_runtime_api|cudart_*).@(cpp|o)");
    if (list->is_in_runtime ||
        text_matches(name, "@(crt@(stuff|[1in]|begin*|end*|fastmath).*|offloadstuff.c|*.o|*.stub)") ||
        !strchr(name, '.') || list->is_hosts(name))
        return;
    /* nvcc compiles kernel.cu by way of tmpxft_00001539_00000000-6_kernel.cudafe1.cpp. */
    AUTO_FREE char *original = text_copy(name);
    if (text_matches(name, "tmpxft_*-+([0-9])_*.cudafe1.c*")) {
        const char *stem = strchr(strchr(name, '-'), '_') + 1,
                   *ending = strstr(stem, ".compute_") ?: strstr(stem, ".cudafe1");
        free(original);
        original = text_format("%.*s.cu", (int)(ending - stem), stem);
    }
    AUTO_FREE char *shorter = list->words, *word = as_word(original);
    list->is_unusable |= strchr(original, '\'') || strlen(shorter) + strlen(word) >= LONGEST_LIST;
    list->words =
        list->is_unusable ? text_copy("") : text_format("%s%s%s", shorter, *shorter ? " " : "", word);
}

char *build_list_sources(struct image *image, bool (*is_hosts)(const char *name))
{
    struct source_list list = {.words = text_copy(""), .is_hosts = is_hosts};
    file_symbols_visit(image, add_source, &list);
    return list.words;
}

unsigned build_languages(const struct build *build)
{
    const char *words = build->sources ?: "";
    return text_matches(words, "*.c?(')?( *)") * LANGUAGE_C |
           text_matches(words, "*.@(cpp|cc|cxx|C|c++)?(')?( *)") * LANGUAGE_CXX |
           text_matches(words, "*.cu?(')?( *)") * LANGUAGE_CUDA |
           text_matches(words, "*.[fF]?(or|[0-9][0-9])?(')?( *)") * LANGUAGE_FORTRAN;
}

char *build_command(const struct build *build, const char *command, const char *output_option,
                    const char *output)
{
    if (!build->sources)
        return text_format("%s, followed by your own options and source files", command);
    const char *name = text_file_name(build->module_path),
               *first = build->sources + (*build->sources == '\'');
    if (strncmp(first, name, strcspn(name, ".") + 1) == 0 || strchr(output, '\''))
        return text_format("%s %s" OWN_OPTIONS, command, build->sources);
    AUTO_FREE char *word = as_word(output);
    return text_format("%s %s %s %s" OWN_OPTIONS, command, output_option, word, build->sources);
}
