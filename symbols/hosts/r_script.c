#include "symbols/hosts/r_script.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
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

unsigned r_line_of_last_statement(const char *text, size_t size)
{
    unsigned line = 1, first_line = 0, depth = 0;
    /* A statement goes on after an operator, and after a head such as `for (i in x)`. */
    bool is_open = false, wants_more = false, is_in_head = false;
    for (const char *at = text, *end = text + size, *next; at < end; at = next) {
        next = *at ? end_of_token(at, end) : at + 1;
        if (*at == '\n' || *at == ';') {
            is_open &= depth || wants_more;
        } else if (*at && *at != '#' && !isspace((unsigned char)*at)) {
            first_line = is_open ? first_line : line;
            is_open = true;
            depth += !!strchr("([{", *at);
            depth -= depth && strchr(")]}", *at);
            AUTO_FREE char *token = text_format("%.*s", depth ? 0 : (int)(next - at), at);
            wants_more = strchr("+-*/^<>=!&|~?:$@%", *at) || text_matches(token, "@(else|repeat)") ||
                         (is_in_head && !depth);
            is_in_head = depth ? is_in_head : text_matches(token, "@(if|for|while|function|\\\\)");
        }
        for (; at < next; at++)
            line += *at == '\n';
    }
    return first_line;
}
