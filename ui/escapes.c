#include "ui/escapes.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>

enum {
    ESCAPE = 0x1b,
    CANCEL = 0x18,
    SUBSTITUTE = 0x1a,
    MOST_ARGUMENTS = 16, /* With more, libvterm writes past its array. */
};

struct output_bytes {
    char *bytes;
    size_t size;
};

static void emit(struct output_bytes *output, const char *text)
{
    while (*text)
        *APPEND(output->bytes, output->size) = *text++;
}

static void continue_sequence(struct escapes *state, escape_rule *rule, char byte,
                              struct output_bytes *output)
{
    bool is_second = state->held_size == 1;
    state->is_in_string = is_second && strchr("]P^_X", byte);
    state->is_too_long |= state->held_size == LONGEST_ESCAPE;
    if (!state->is_too_long)
        state->held[state->held_size++] = byte;
    state->held[state->held_size] = '\0';
    if (state->held[1] == '[' ? is_second || (unsigned char)byte < '@' : (unsigned char)byte < '0')
        return;
    if (!state->is_in_string && !state->is_too_long && strcmp(state->held + 1, "\\") != 0)
        emit(output, (unsigned char)byte > '~' ? "" : rule(state->held + 1, state) ?: state->held);
    if (strncmp(state->held + 1, "[?1049", strlen("[?1049")) == 0)
        state->is_alternate = byte == 'h';
    state->held_size = 0;
    state->last_text = '\0';
}

char *escapes_filter(struct escapes *state, escape_rule *rule, const char *bytes, size_t size,
                     size_t *new_size)
{
    struct output_bytes output = {0};
    for (const char *at = bytes; at < bytes + size; at++) {
        bool is_control = (unsigned char)*at < ' ' || *at == 0x7f;
        if (*at == ESCAPE || *at == CANCEL || *at == SUBSTITUTE) {
            *state = (struct escapes){.held = {ESCAPE},
                                      .held_size = *at == ESCAPE,
                                      .last_text = state->last_text,
                                      .is_alternate = state->is_alternate};
        } else if (state->is_in_string) {
            /* A stray control string must not swallow all the rest. */
            state->is_in_string = *at != '\a' && *at != '\n';
        } else if (state->held_size && !is_control) {
            continue_sequence(state, rule, *at, &output);
        } else {
            *APPEND(output.bytes, output.size) = state->last_text = *at;
        }
    }
    *new_size = output.size;
    return output.bytes;
}

const char *escapes_for_pane(const char *sequence, const struct escapes *state)
{
    size_t arguments = 1;
    for (const char *at = sequence; *at; at++)
        arguments += *at == ';' || *at == ':';
    bool repeats_no_width =
        fnmatch("[[]*b", sequence, 0) == 0 && (state->last_text < ' ' || state->last_text > '~');
    bool is_huge = fnmatch("*[0-9][0-9][0-9][0-9][0-9]*", sequence, 0) == 0;
    /* Pagers, editors and line editors use these. */
    static const char usual[] = "@([78=>DEMc]|[()][0AB]|[[]*([0-9;:])[@ABCDGHJKLMPSTXZbcdfmnr]|[[]>c|[[]4[hl]"
                                "|[[]\\?+(@(1|7|25|47|104[789]|100[0236])?(;))[hl])";
    return arguments > MOST_ARGUMENTS || repeats_no_width || is_huge ||
                   fnmatch(usual, sequence, FNM_EXTMATCH) != 0
               ? ""
               : NULL;
}

const char *escapes_for_replay(const char *sequence, const struct escapes *state)
{
    if (fnmatch("@(Z|[[]*[cntx]|[[]*$p|[[]>*q|[[]\\?u)", sequence, FNM_EXTMATCH) == 0)
        return "";
    if (state->is_alternate)
        return NULL;
    if (strcmp(sequence, "[H") == 0)
        return "\r\n"; /* This is the start of a `clear`. */
    return fnmatch("@(c|[[][123]J)", sequence, FNM_EXTMATCH) == 0 ? "" : NULL;
}
