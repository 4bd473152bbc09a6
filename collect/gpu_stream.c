#include "collect/gpu_stream.h"

#include "base/memory.h"
#include "collect/gpu_dump.h"
#include "profile/update/update.h"
#include "symbols/demangle.h"

#include <string.h>

enum {
    LONGEST_TEXT = 4096
};

static void take_text(struct gpu_stream *stream, const struct gpu_message *message, const char *text)
{
    struct model *model = stream->model;
    if (message->kind == GPU_NAME) {
        AUTO_FREE char *name = text_starts_with(text, "_Z") ? demangle(text) : text_copy(text);
        *APPEND(stream->names, stream->name_count) = string_pool_add(&model->strings, name);
    } else if (message->kind == GPU_TRACING) {
        AUTO_FREE char *reason = text_format("through %s, version %d", text, message->result);
        model_set_gpu_state(model, GPU_STATE_TRACING, reason);
        stream->is_tracing = true;
        gpu_join_add_record(
            stream->join,
            &(struct gpu_message){.kind = GPU_OVERHEAD, .start = message->start, .end = message->end},
            string_pool_add(&model->strings, "starting the tracing"));
    } else if (message->kind == GPU_FAILED && model->gpu.state != GPU_STATE_TRACING) {
        model_set_gpu_state(model, GPU_STATE_FAILED, text);
        model->gpu.is_expected = true;
    } else {
        AUTO_FREE char *warning = message->kind == GPU_FAILED
                                      ? text_format("Process %d has no GPU data: %s.", stream->pid, text)
                                      : text_copy(text);
        model_add_warning(model, warning);
    }
}

size_t gpu_stream_take_message(struct gpu_stream *stream, const char *bytes, size_t size)
{
    struct gpu_message message;
    if (size < sizeof message)
        return 0;
    memcpy(&message, bytes, sizeof message);
    size_t length = message.kind <= GPU_WARNING ? MIN(message.bytes, LONGEST_TEXT) : 0,
           whole = sizeof message + roundup(length, 8);
    if (size < whole)
        return 0;
    if (message.kind <= GPU_WARNING) {
        AUTO_FREE char *text = text_format("%.*s", (int)length, bytes + sizeof message);
        take_text(stream, &message, text);
    } else if (message.kind == GPU_DROPPED) {
        stream->model->gpu.dropped += message.bytes;
    } else if (message.kind == GPU_FINISHED) {
        stream->is_tracing = false;
    } else if (message.kind <= GPU_DEVICE && message.end >= message.start &&
               message.memory <= GPU_MEMORY_PINNED) {
        bool is_named = message.name && message.name <= stream->name_count;
        const char *name = is_named ? stream->names[message.name - 1]
                                    : string_pool_add(&stream->model->strings, "(unnamed)");
        if (stream->dump)
            gpu_dump_record(stream->dump, stream->pid, &message, name);
        gpu_join_add_record(stream->join, &message, name);
    }
    return whole;
}
