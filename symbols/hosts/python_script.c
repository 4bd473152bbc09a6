#include "symbols/hosts/python_script.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

static const char *end_of_string(const char *at)
{
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *next = at + quotes;
    while (*next && strncmp(next, at, quotes) != 0 && (quotes > 1 || *next != '\n'))
        next += *next == '\\' && next[1] ? 2 : 1;
    return *next == *at ? next + quotes : next;
}

/* A statement goes on past the end of a line inside brackets and strings, and after a backslash. */
static const char *end_of_statement(const char *at)
{
    for (unsigned brackets = 0; *at && (brackets || *at != '\n');) {
        brackets += !!strchr("([{", *at);
        brackets -= brackets && strchr(")]}", *at);
        at = *at == '#'                  ? strchrnul(at, '\n')
             : *at == '"' || *at == '\'' ? end_of_string(at)
                                         : at + 1 + (*at == '\\' && at[1]);
    }
    return at;
}

static bool starts_with_word(const char *at, const char *word)
{
    const char *after = at + strlen(word);
    return text_starts_with(at, word) && !isalnum((unsigned char)*after) && *after != '_' && !(*after & 0x80);
}

struct open_block {
    size_t block, indentation;
};

void python_outline(const char *text, struct outline *outline)
{
    AUTO_FREE struct open_block *open = NULL;
    size_t open_count = 0;
    unsigned line = 1;
    for (const char *at = text; *at; at += *at != '\0', line++) {
        size_t indentation = strspn(at, " \t");
        const char *start = at + indentation;
        bool is_blank = strchr("#\n", *start);
        while (!is_blank && open_count && open[open_count - 1].indentation >= indentation)
            open_count--;
        start +=
            starts_with_word(start, "async") ? strlen("async") + strspn(start + strlen("async"), " ") : 0;
        bool is_loop = starts_with_word(start, "for") || starts_with_word(start, "while");
        if (is_loop || starts_with_word(start, "def")) {
            const struct block *outer = open_count ? &outline->blocks[open[open_count - 1].block] : NULL;
            unsigned depth = is_loop && outer && outer->kind == BLOCK_LOOP ? outer->depth + 1 : 0;
            *APPEND(open, open_count) = (struct open_block){outline->count, indentation};
            *APPEND(outline->blocks, outline->count) =
                (struct block){is_loop ? BLOCK_LOOP : BLOCK_FUNCTION, line, line, line, depth, NULL};
        }
        for (const char *end = end_of_statement(start); at < end; at++)
            line += *at == '\n';
        for (size_t i = 0; !is_blank && i < open_count; i++)
            outline->blocks[open[i].block].last_line = line;
    }
}
