#include "collect/gpu_dump.h"

#include <inttypes.h>
#include <stdlib.h>

FILE *gpu_dump_open(void)
{
    const char *path = getenv("MEXTOP_GPU_DUMP");
    return path ? fopen(path, "we") : NULL;
}

void gpu_dump_call(FILE *dump, const struct event *event)
{
    fprintf(dump, "%s %d %" PRIu64 " %" PRIu64 " %u %" PRIu64 "\n",
            event->type == EVENT_CALL        ? "call"
            : event->type == EVENT_OPEN_CALL ? "open"
                                             : "known",
            event->pid, event->time, event->call.id, event->call.entry, event->call.duration_ns);
}

void gpu_dump_record(FILE *dump, int pid, const struct gpu_message *record, const char *name)
{
    static const char *const kinds[] = {"api",     "kernel",  "copy",         "memset",   "allocation",
                                        "release", "context", "context-gone", "overhead", "device"};
    fprintf(dump, "%s %d %u %u %u %u %u %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n",
            kinds[record->kind - GPU_API], pid, record->correlation, record->other_correlation, record->tid,
            record->stream, record->context, record->result, record->start, record->end, record->bytes,
            record->address, name);
}
