/* What the tracer tells the model: the only thing that the two share. An event is a fixed head and a tail
 * whose content depends on its type. A module or entry is announced before anything refers to it.
 * Ids count from 1; 0 means none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_type {
    EVENT_STARTED,  /* profiling began; pid is the launched or attached process */
    EVENT_ATTACHED, /* the probes are in place, or will be as soon as the host moves */
    EVENT_PROCESS,  /* new, or changed. Tail: its host's id, then its arguments */
    EVENT_THREAD,   /* tail: its name */
    EVENT_ROOT,     /* the root folder of a container, or with no id what keeps it mounted; like a module */
    EVENT_MODULE,   /* tail: path, build-id. Its open file travels beside the event */
    EVENT_TABLES,   /* a file that holds a struct annex; like a module */
    EVENT_TABLES_DONE, /* nothing more is written to it */
    EVENT_ENTRY,       /* new, or no longer counted. Tail: name, symbol, why it is not counted */
    EVENT_TOTALS,      /* exact. Tail: struct event_bucket[] */
    EVENT_CALL,        /* one call, which began at `time`; small ones are left out */
    EVENT_OPEN_CALL,   /* like EVENT_CALL, for one under way in a process with the GPU agent */
    EVENT_CALLS_KNOWN, /* of that process, each call that began before `time` is among those two kinds */
    EVENT_SAMPLE,      /* tail: struct event_frame[], innermost first */
    EVENT_CRASH,       /* the stack of the thread that took a fatal signal; tail as for a sample */
    EVENT_LOST,        /* samples dropped because a queue was full */
    EVENT_WARNING,     /* tail: the text */
    EVENT_FAILURE,     /* profiling could not start. Tail: the text */
    EVENT_HOST_EXIT,
    EVENT_ENDED, /* profiling is over, and the totals are final */
};

enum probe_kind {
    PROBE_NONE,
    PROBE_TRAP,
    PROBE_JUMP
};

/* Recordings hold these numbers. */
enum entry_kind {
    ENTRY_GATEWAY,     /* It is its file's only entry, and every call from outside the file counts. */
    ENTRY_NAMED,       /* The user named it with --entry, and every call counts. */
    ENTRY_ROUTINE,     /* It is one of many in its file, and only the interpreter's calls count. */
    ENTRY_UNCONFIRMED, /* It is a routine if the interpreter turns out to call it. */
};

enum sample_flag {
    SAMPLE_WAITING = 1,    /* blocked; otherwise on a CPU */
    SAMPLE_WORKER = 2,     /* the call is another thread's */
    SAMPLE_TRUNCATED = 4,  /* outer frames are missing */
    SAMPLE_REPAIRED = 8,   /* crossed code with no usable unwind table by searching the stack */
    SAMPLE_UNSEEN = 16,    /* no sample: CPU time that the kernel reports for a thread we took for idle */
    SAMPLE_FROM_HOST = 32, /* the process has mapped an interpreter or a watched module */
};

enum frame_kind {
    FRAME_NATIVE,
    FRAME_SCRIPT
};

struct event_frame {
    uint64_t address; /* in the module's own addresses; inside the call instruction for a caller */
    uint32_t module;
    uint32_t kind;
};

struct event_bucket {
    uint64_t bucket, count;
};

/* Changes since the last such event, to be added up; min_ns and max_ns are as they stand. The times
 * include calls that are still open. */
struct event_totals {
    uint32_t entry;
    int64_t calls, errors, open, joined, total_ns, self_ns;
    uint64_t min_ns, max_ns;
};

struct event {
    uint32_t type;
    uint32_t tail_size;
    uint64_t time;
    int32_t pid, tid;
    union {
        struct {
            bool of_interest; /* it has mapped an interpreter, a watched module or an entry */
            bool is_copy;     /* it has forked and not run a program of its own */
            bool has_cuda_driver, has_gpu_agent;
        } process;
        struct {
            uint64_t cpu_ns; /* since the last such event */
        } thread;
        struct {
            uint32_t id;
            bool watched;
            uint64_t device, inode; /* of the file that travels with it */
            int64_t built;          /* modification time in seconds, or 0 */
            bool is_part_of_host;
            uint32_t root;   /* of the container that its path is in, or 0 */
            uint64_t offset; /* of an annex */
        } module;
        struct {
            uint32_t id, module, probe;
            uint32_t kind; /* an enum entry_kind */
            uint64_t address;
        } entry;
        struct event_totals totals;
        struct {
            uint32_t entry;
            bool failed;
            bool is_open; /* its thread or the profiling ended first */
            uint64_t id, duration_ns;
        } call;
        struct {
            uint32_t entry, flags;
            uint64_t call_id, weight_ns;
            uint32_t
                converted_for; /* with no call: the entry whose arguments or results the host is converting */
            uint32_t script_stack;       /* + 1; the model's own, once it is known */
            uint32_t outer_script_stack; /* likewise, of the outermost call if this one is in its callback */
        } sample;
        struct {
            bool but_for_some;
        } calls_known;
        struct {
            int signal;
        } crash;
        struct {
            uint64_t samples;
        } lost;
        struct {
            int exit_status; /* for mextop */
        } failure;
        struct {
            int code, signal; /* one of them */
        } host_exit;
    };
};

static inline const void *event_tail(const struct event *event)
{
    return event + 1;
}

/* Events lie end to end in a stream, each aligned. */
static inline size_t event_size(const struct event *event)
{
    return sizeof *event + (((size_t)event->tail_size + 7) & ~(size_t)7);
}
