#include "symbols/hosts/r_script.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* R's start-up script writes each space in an argument as "~+~". */
bool r_names_script(const char *argument, const char *path)
{
    const char *given =
        text_file_name(argument + (text_starts_with(argument, "--file=") ? strlen("--file=") : 0));
    const char *name = text_file_name(path);
    for (; *name && (*given == *name || (*name == ' ' && text_starts_with(given, "~+~"))); name++)
        given += *given == *name ? 1 : strlen("~+~");
    return !*name && !*given;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '.' || letter == '_' || letter & 0x80;
}

static const char *end_of_token(const char *at, const char *end)
{
    const char *next = at + 1;
    if (strchr("\"'`%#", *at)) {
        char closer = *at == '#' ? '\n' : *at;
        while (next < end && *next != closer)
            next += *next == '\\' && *at != '#' && *at != '%' ? 2 : 1;
        return MIN(next + (*at != '#'), end);
    }
    while (is_in_name(*at) && next < end && is_in_name(*next))
        next++;
    return next;
}

/* A block ends with the expression that it began in, which was inside this many brackets. */
struct open_block {
    size_t block, brackets;
};

struct parser {
    struct outline *outline;
    struct open_block *open;
    size_t open_count;
    bool *is_head; /* Each open bracket says whether it is a head, such as that of `for (i in x)`. */
    size_t brackets;
    unsigned last_line;  /* The last token ended on this line. */
    bool wants_more;     /* The expression cannot end here. */
    bool is_before_head; /* The last token was a keyword that takes a head. */
    const char *target;  /* This name was just assigned to, or it is NULL. */
    size_t target_length;
};

static void begin_block(struct parser *parser, enum block_kind kind, unsigned line)
{
    struct block block = {kind, line, line, line, 0, NULL};
    const struct block *outer =
        parser->open_count ? &parser->outline->blocks[parser->open[parser->open_count - 1].block] : NULL;
    if (kind == BLOCK_LOOP && outer && outer->kind == BLOCK_LOOP)
        block.depth = outer->depth + 1;
    if (kind == BLOCK_FUNCTION && parser->target)
        block.name = text_format("%.*s", (int)parser->target_length, parser->target);
    *APPEND(parser->open, parser->open_count) = (struct open_block){parser->outline->count, parser->brackets};
    *APPEND(parser->outline->blocks, parser->outline->count) = block;
}

static void end_blocks(struct parser *parser)
{
    while (parser->open_count && parser->open[parser->open_count - 1].brackets >= parser->brackets)
        parser->outline->blocks[parser->open[--parser->open_count].block].last_line = parser->last_line;
}

static void take_token(struct parser *parser, const char *at, size_t length, unsigned line)
{
    char word[sizeof "function"] = "";
    if (length < sizeof word)
        memcpy(word, at, length);
    bool is_function = strcmp(word, "function") == 0 || *at == '\\', is_repeat = strcmp(word, "repeat") == 0,
         is_loop = strcmp(word, "for") == 0 || strcmp(word, "while") == 0;
    if (!parser->open_count)
        begin_block(parser, BLOCK_STATEMENT, line);
    if (is_function || is_loop || is_repeat)
        begin_block(parser, is_function ? BLOCK_FUNCTION : BLOCK_LOOP, line);
    parser->wants_more = strchr("+-*/^<>=!&|~?:$@%", *at) || is_repeat || strcmp(word, "else") == 0;
    if (parser->brackets && strchr(",)]}", *at))
        end_blocks(parser);
    if (strchr("([{", *at))
        *APPEND(parser->is_head, parser->brackets) = parser->is_before_head;
    else if (parser->brackets && strchr(")]}", *at))
        parser->wants_more = parser->is_head[--parser->brackets];
    parser->is_before_head = is_function || is_loop || strcmp(word, "if") == 0;
    if (!strchr("<-=", *at)) {
        parser->target = is_in_name(*at) ? at : NULL;
        parser->target_length = length;
    }
}

void r_outline(const char *text, struct outline *outline)
{
    struct parser parser = {.outline = outline};
    unsigned line = 1;
    for (const char *at = text, *end = text + strlen(text), *next; at < end; at = next) {
        next = end_of_token(at, end);
        bool is_token = *at != '#' && *at != ';' && !isspace((unsigned char)*at);
        if (is_token) {
            take_token(&parser, at, (size_t)(next - at), line);
        } else if ((*at == '\n' || *at == ';') && !parser.wants_more) {
            end_blocks(&parser);
            parser.target = NULL;
        }
        for (; at < next; at++)
            line += *at == '\n';
        parser.last_line = is_token ? line : parser.last_line;
    }
    parser.brackets = 0;
    end_blocks(&parser);
    free(parser.open);
    free(parser.is_head);
}
