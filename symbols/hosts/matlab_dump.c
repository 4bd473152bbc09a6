/* People paste dumps into mail, comments and logs, so a line may have any prefix, and any part may be
 * missing. The parts that matter look like this:
 *
 *            Segmentation violation detected at 2025-03-04 10:15:00 +0100
 *       MATLAB Root              : /opt/MATLAB/R2024b
 *     Abnormal termination:
 *     Segmentation violation
 *     Register State (from fault):
 *       RIP = 00007f3a5c2011a4  EFL = 0000000000010246
 *     Stack Trace (from fault):
 *     [  0] 0x00007f3a5c2011a4        /data/fir.mexa64+00004516 mexFunction+00000036
 *     [  1] 0x00007f3a6e0ee2d2   bin/glnxa64/libmex.so+00975570
 */
#include "base/memory.h"
#include "symbols/crash_dump.h"
#include "symbols/hosts/matlab.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

enum {
    LONGEST_LINE = 8192, /* A path has at most half of this, and a symbol that is cut off is only lost. */
    PADDED_DIGITS = 8,
    HIGHEST_FRAME_NUMBER = 9999
};

struct parser {
    struct crash_dump *dump;
    struct dump_trace next; /* This gathers what precedes the frames. */
    const char *root, *other_system;
    bool has_header, is_in_trace, is_in_registers;
    bool is_captured;  /* MATLAB took the next trace on purpose, and not for a signal. */
    long event_column; /* The next line names the event from this column on, unless this is negative. */
};

static const char *after(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    return found ? found + strlen(label) : NULL;
}

static const char *keep(struct parser *parser, const char *start, const char *end)
{
    AUTO_FREE char *text = text_format("%.*s", (int)(end - start), start);
    return string_pool_add(&parser->dump->strings, text);
}

/* In releases such as R2019a, the names of the day and the month are in the user's language. This knows
 * English ones, and those that start with the month's number. */
static const char *read_old_date(const char *date, struct tm *parts)
{
    static const char months[][4] = {"jan", "feb", "mar", "apr", "may", "jun",
                                     "jul", "aug", "sep", "oct", "nov", "dec"};
    const char *month = date + strcspn(date, " ");
    month += strspn(month, " ");
    size_t length = strcspn(month, " ");
    long number = strtol(month, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(months); i++)
        if (strcspn(month, " .") == 3 && strncasecmp(month, months[i], 3) == 0)
            number = (long)i + 1;
    if (number < 1 || number > 12)
        return NULL;
    parts->tm_mon = (int)number - 1;
    return strptime(month + length, " %d %T %Y", parts);
}

static time_t read_date(const char *date)
{
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(date, "%Y-%m-%d %T", &parts) ?: read_old_date(date, &parts);
    if (!rest)
        return 0;
    if (strptime(rest, " %z", &zone))
        return timegm(&parts) - zone.tm_gmtoff;
    parts.tm_isdst = -1; /* Older releases give the local time with no zone. */
    return mktime(&parts);
}

static void set_event(struct parser *parser, const char *start, const char *end)
{
    while (start < end && !isalpha((unsigned char)*start))
        start++;
    if (start == end)
        return;
    const char *event = parser->next.event = keep(parser, start, end);
    parser->next.signal = text_starts_with(event, "Segmentation violation") ? SIGSEGV
                          : text_starts_with(event, "Bus error")            ? SIGBUS
                          : text_matches(event, "Floating?point *")         ? SIGFPE
                          : text_matches(event, "[Aa]bort*")                ? SIGABRT
                                                                            : 0;
}

static bool read_header(struct parser *parser, const char *line)
{
    static const char label[] = " detected at ";
    const char *date = after(line, label);
    if (!date || !text_matches(date, "*[0-9]:[0-9][0-9]:[0-9][0-9] *"))
        return false;
    parser->next =
        (struct dump_trace){.date = keep(parser, date, strchr(date, '\0')), .time = read_date(date)};
    parser->root = NULL;
    parser->has_header = true;
    parser->is_in_trace = parser->is_in_registers = parser->is_captured = false;
    /* The header is centred, so a wide gap parts it from any prefix. */
    const char *end = date - strlen(label), *start = end;
    while (start > line && !text_starts_with(start, "  "))
        start--;
    set_event(parser, start, end);
    return true;
}

static void notice_other_system(struct parser *parser, const char *text)
{
    if (text_matches(text, "@(win@(32|64)|[A-Za-z]:\\\\*|*.@(dll|DLL|exe|mexw32|mexw64))"))
        parser->other_system = "Windows";
    else if (text_matches(text, "@(mac[ia]?(64)|*.@(dylib|mexmac[ia]?(64)))"))
        parser->other_system = "macOS";
    else if (text_matches(text, "@(glnx86|*/glnx86/libm*|*.mexglx)"))
        parser->other_system = "32-bit Linux";
}

static const char *value_of(const char *line, const char *label)
{
    const char *rest = after(line, label);
    rest = rest ? rest + strspn(rest, BLANKS) : "";
    return *rest == ':' ? rest + 1 + strspn(rest + 1, BLANKS) : NULL;
}

static void read_setting(struct parser *parser, const char *line)
{
    const char *value;
    if ((value = value_of(line, "MATLAB Architecture"))) {
        notice_other_system(parser, value);
    } else if ((value = value_of(line, "MATLAB Root"))) {
        notice_other_system(parser, value);
        parser->root = keep(parser, value, strchr(value, '\0'));
    } else if ((value = value_of(line, "MATLAB Version")) && (value = after(value, "("))) {
        parser->next.release = keep(parser, value, strchrnul(value, ')'));
    }
}

static void read_registers(struct named_registers *registers, const char *line)
{
    for (const char *sign = line; (sign = strstr(sign, " = ")); sign++) {
        const char *name = sign;
        while (name > line && isalnum((unsigned char)name[-1]))
            name--;
        char *end;
        struct named_register item = {.value = strtoull(sign + 3, &end, 16)};
        /* A value that was cut short would pass for a null pointer. */
        if (end - (sign + 3) == 2 * sizeof item.value && (size_t)(sign - name) < sizeof item.name &&
            registers->count < COUNT_OF(registers->items)) {
            memcpy(item.name, name, (size_t)(sign - name));
            registers->items[registers->count++] = item;
        }
    }
}

/* Finds the "+NUMBER" that ends a path or a symbol. Either may hold blanks and plus signs itself. */
static const char *find_offset(const char *text, size_t fewest_digits)
{
    for (const char *sign = text; (sign = strchr(sign, '+')); sign++) {
        size_t digits = strspn(sign + 1, DIGITS);
        if (sign > text && digits >= fewest_digits && strchr(BLANKS, sign[1 + digits]))
            return sign;
    }
    return NULL;
}

/* Reads "[ N] 0xADDRESS " and returns what follows, or NULL. */
static const char *read_frame_start(const char *line, struct dump_frame *frame)
{
    for (const char *open = line; (open = strchr(open, '[')); open++) {
        char *end;
        unsigned long number = strtoul(open + 1, &end, 10);
        if (end == open + 1 || number > HIGHEST_FRAME_NUMBER || !text_starts_with(end, "] 0x"))
            continue;
        frame->number = (unsigned)number;
        frame->address = strtoull(end + 1, &end, 16);
        return end + strspn(end, BLANKS);
    }
    return NULL;
}

static void set_path(struct parser *parser, struct dump_frame *frame, const char *path)
{
    if (strcmp(path, "<unknown-module>") == 0)
        return;
    notice_other_system(parser, path);
    /* Some releases leave the root out of the paths below it. */
    const char *root = parser->root ?: "", *below = path;
    if (*root && text_starts_with(path, root) && path[strlen(root)] == '/')
        below = path + strlen(root) + 1;
    bool is_below_root = text_matches(below, "@(bin|sys|toolbox|extern|runtime|cefclient|interprocess)/*");
    AUTO_FREE char *whole = is_below_root && *root ? text_format("%s/%s", root, below) : text_copy(path);
    frame->path = string_pool_add(&parser->dump->strings, whole);
    frame->is_in_host = is_below_root || text_matches(path, "*/glnxa64/@(lib@(mw*|mex|mx|ut).so*|MATLAB)");
}

static void add_frame(struct parser *parser, struct dump_frame frame)
{
    struct crash_dump *dump = parser->dump;
    struct dump_trace *trace = parser->is_in_trace ? &dump->traces[dump->trace_count - 1] : NULL;
    if (!trace || frame.number <= trace->frames[trace->frame_count - 1].number) {
        trace = APPEND(dump->traces, dump->trace_count);
        *trace = parser->next;
        frame.is_fault = frame.number == 0 && !parser->is_captured;
        parser->next.registers.count = 0;
        parser->is_in_registers = parser->is_captured = false;
        parser->is_in_trace = true;
    }
    *APPEND(trace->frames, trace->frame_count) = frame;
}

static bool read_frame(struct parser *parser, const char *line)
{
    struct dump_frame frame = {0};
    const char *path = read_frame_start(line, &frame);
    const char *sign = path ? find_offset(path, PADDED_DIGITS) ?: find_offset(path, 1) : NULL;
    if (!sign)
        return false;
    set_path(parser, &frame, keep(parser, path, sign));
    char *symbol;
    frame.offset = strtoull(sign + 1, &symbol, 10);
    symbol += strspn(symbol, BLANKS);
    if ((sign = find_offset(symbol, 1))) {
        frame.symbol = keep(parser, symbol, sign);
        frame.symbol_offset = strtoull(sign + 1, NULL, 10);
    }
    add_frame(parser, frame);
    return true;
}

static void read_line(struct parser *parser, const char *line)
{
    long event_column = parser->event_column;
    parser->event_column = -1;
    if (read_frame(parser, line) || read_header(parser, line))
        return;
    const char *found;
    if ((found = strstr(line, "Abnormal termination:"))) {
        parser->event_column = found - line;
    } else if ((found = after(line, "Register State ("))) {
        parser->is_in_registers = text_starts_with(found, "from fault");
        parser->next.registers.count = 0;
    } else if ((found = after(line, "Stack Trace ("))) {
        parser->is_captured = !text_starts_with(found, "from fault");
        parser->is_in_trace = false;
    } else if (event_column >= 0 && (size_t)event_column < strlen(line)) {
        set_event(parser, line + event_column, strchr(line, '\0'));
    } else if (parser->is_in_registers) {
        read_registers(&parser->next.registers, line);
    } else {
        read_setting(parser, line);
    }
}

/* A trace may start inside the signal handler. The registers show where the signal came. Without them, that
 * is the frame after the C library's, to which a handler returns. */
static size_t count_handler_frames(const struct dump_trace *trace)
{
    uint64_t pc;
    bool has_pc = stopped_code_pc(&trace->registers, &pc), has_passed_handler = false;
    for (size_t i = 0; has_pc && i < trace->frame_count; i++)
        if (trace->frames[i].address == pc)
            return i;
    for (size_t i = 0; i + 1 < trace->frame_count; i++) {
        const struct dump_frame *frame = &trace->frames[i];
        if (has_passed_handler && text_matches(frame->path ?: "", "*/lib@(c|pthread)[.-]*"))
            return i + 1;
        has_passed_handler |= strstr(frame->symbol ?: "", "mnFatalSignalHandler") != NULL;
    }
    return 0;
}

static void mark_handler_frames(struct dump_trace *trace)
{
    size_t count = count_handler_frames(trace);
    for (size_t i = 0; count && i <= count; i++) {
        trace->frames[i].is_in_handler = i < count;
        trace->frames[i].is_fault = i == count;
    }
}

bool crash_dump_parse(struct crash_dump *dump, const char *text, size_t size, struct error *error)
{
    *dump = (struct crash_dump){.host = &matlab_host};
    string_pool_init(&dump->strings);
    struct parser parser = {.dump = dump, .event_column = -1};
    char line[LONGEST_LINE] = "";
    for (size_t at = 0, length = 0; at <= size; at++) {
        if (at < size && text[at] != '\n' && text[at] != '\r') {
            if (text[at] && length < sizeof line - 1) /* Without its zeros, UTF-16 can be read too. */
                line[length++] = text[at];
            continue;
        }
        while (length && strchr(BLANKS, line[length - 1]))
            length--;
        line[length] = '\0';
        if (length)
            read_line(&parser, line);
        length = 0;
    }
    for (size_t i = 0; i < dump->trace_count; i++)
        mark_handler_frames(&dump->traces[i]);

    if (parser.other_system)
        return fail(error, "is from MATLAB on %s. mextop can read only the files of 64-bit Linux",
                    parser.other_system);
    if (!dump->trace_count && parser.has_header)
        return fail(error,
                    "has no stack trace. MATLAB may have died before it wrote one, or the text is cut");
    return dump->trace_count ||
           fail(error, "is not a MATLAB crash dump: it has no stack trace. MATLAB writes its dumps to your "
                       "home folder, as matlab_crash_dump.PID-1");
}

void crash_dump_done(struct crash_dump *dump)
{
    for (size_t i = 0; i < dump->trace_count; i++)
        free(dump->traces[i].frames);
    free(dump->traces);
    string_pool_done(&dump->strings);
}
