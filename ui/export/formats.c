#include "ui/export/formats.h"

#include "base/memory.h"
#include "ui/export/export.h"

#include <string.h>

/* Messages list them in this order. */
static const struct format formats[] = {
    {"mextop", ".mextop", .write = NULL, .other_name = "recording", .remark = "a recording"},
    {"text", ".txt", .write = report_write_text, .other_name = "txt"},
    {"json", ".json", .write = report_write_json},
    {"html", ".html", .write = export_html},
    {"callgrind", ".callgrind", .write = export_callgrind, .beginning = "callgrind.out"},
    {"pprof", ".pb.gz", .write = export_pprof, .remark = "pprof"},
    {"folded", ".folded", .write = export_folded},
    {"speedscope", ".speedscope.json", .write = export_speedscope},
    {"trace", ".trace.json", .write = export_trace, .other_name = "perfetto", .remark = "Perfetto"},
};

const struct format *format_with_name(const char *name)
{
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (strcmp(format->name, name) == 0 || (format->other_name && strcmp(format->other_name, name) == 0))
            return format;
    return NULL;
}

/* The longest ending wins, so ".trace.json" is not taken for ".json". */
const struct format *format_for_path(const char *path)
{
    const struct format *by_ending = NULL, *by_beginning = NULL;
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (text_ends_with(path, format->ending) &&
            (!by_ending || strlen(format->ending) > strlen(by_ending->ending)))
            by_ending = format;
        if (format->beginning && text_starts_with(text_file_name(path), format->beginning))
            by_beginning = format;
    }
    return by_ending ?: by_beginning;
}

char *formats_list(enum format_listing listing)
{
    char *list = text_copy("");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_FREE char *shorter = list;
        const char *separator = !i ? "" : i + 1 < COUNT_OF(formats) ? ", " : " or ";
        const char *item = listing == LIST_NAMES ? formats[i].name : formats[i].ending;
        list = listing == LIST_ENDINGS_WITH_REMARKS && formats[i].remark
                   ? text_format("%s%s%s (%s)", shorter, separator, item, formats[i].remark)
                   : text_format("%s%s%s", shorter, separator, item);
    }
    return list;
}
