#include "symbols/hosts/octave_script.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NO_LOOP SIZE_MAX

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool is_alone_on_line(const char *text, const char *at, char bracket)
{
    const char *start = at;
    while (start > text && start[-1] == ' ')
        start--;
    return (start == text || start[-1] == '\n') && *at && strchr("%#", *at) && at[1] == bracket &&
           (at[2] == '\n' || !at[2]);
}

static const char *end_of_block_comment(const char *text, const char *at)
{
    for (unsigned depth = 0; *at; at++) {
        depth += is_alone_on_line(text, at, '{');
        if (is_alone_on_line(text, at, '}') && !--depth)
            return at + 2;
    }
    return at;
}

static const char *end_of_token(const char *text, const char *at)
{
    if (is_alone_on_line(text, at, '{'))
        return end_of_block_comment(text, at);
    if (*at == '%' || *at == '#' || text_starts_with(at, "..."))
        return strchrnul(at, '\n');
    const char *next = at + 1;
    bool transposes = *at == '\'' && at > text && (is_in_name(at[-1]) || strchr(")]}.'\"", at[-1]));
    if (*at == '"' || (*at == '\'' && !transposes)) {
        /* Two quotes in a row stand for one. */
        while (*next && *next != '\n' && (*next != *at || next[1] == *at))
            next += next[1] && (*next == *at || (*next == '\\' && *at == '"')) ? 2 : 1;
        return next + (*next == *at);
    }
    /* The name of a field may be a keyword. */
    while ((is_in_name(*at) || *at == '.') && is_in_name(*next))
        next++;
    return next;
}

static bool is_among(const char *words, const char *word, size_t length)
{
    AUTO_FREE char *spaced = text_format(" %.*s ", (int)length, word);
    return strstr(words, spaced);
}

void octave_outline(const char *text, struct outline *outline)
{
    AUTO_FREE size_t *open = NULL; /* Each open block has its loop here, or NO_LOOP. */
    size_t open_count = 0;
    unsigned line = 1, brackets = 0, loops = 0;
    for (const char *at = text, *next; *at; at = next) {
        next = end_of_token(text, at);
        size_t length = (size_t)(next - at);
        brackets += !!strchr("([{", *at);
        brackets -= brackets && strchr(")]}", *at);
        bool is_word = !brackets && islower((unsigned char)*at);
        if (is_word && is_among(" for parfor while do ", at, length)) {
            *APPEND(open, open_count) = outline->count;
            *APPEND(outline->blocks, outline->count) =
                (struct block){BLOCK_LOOP, line, line, line, loops++, NULL};
        } else if (is_word && is_among(" if switch try unwind_protect spmd ", at, length)) {
            *APPEND(open, open_count) = NO_LOOP;
        } else if (is_word && open_count &&
                   is_among(" end endfor endparfor endwhile until endif endswitch end_try_catch "
                            "end_unwind_protect endspmd ",
                            at, length) &&
                   open[--open_count] != NO_LOOP) {
            struct block *loop = &outline->blocks[open[open_count]];
            loop->last_line = line;
            loop->test_line = *at == 'u' ? line : loop->first_line;
            loops--;
        }
        for (; at < next; at++)
            line += *at == '\n';
    }
}
