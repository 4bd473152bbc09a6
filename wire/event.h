/* The tracer tells the model everything through these events.
 *
 * An event has a fixed head, and a tail whose content depends on its type. A module or entry is announced
 * before anything refers to it. Ids count from 1, and 0 means none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_type {
    EVENT_STARTED,  /* Profiling has begun. `pid` is the launched or attached process. */
    EVENT_ATTACHED, /* The probes are in place, or will be as soon as the host moves. */
    EVENT_PROCESS,  /* A process is new or has changed. The tail has its host's id, then its arguments. */
    EVENT_THREAD,   /* A thread is new or has used CPU time. The tail has its name. */
    /* This sends a container's root folder or, with no id, the namespace that keeps it mounted. It uses
     * `module`, and an open file travels beside it. */
    EVENT_ROOT,
    EVENT_MODULE,      /* The tail has the path and the build-id. The open file travels beside the event. */
    EVENT_TABLES,      /* A file that holds a struct shared_tables travels beside this. It uses `module`. */
    EVENT_TABLES_DONE, /* Nothing more is written to those tables. */
    /* An entry is new or no longer counted. The tail has its name, its symbol, and why it is not counted. */
    EVENT_ENTRY,
    EVENT_TOTALS,    /* An entry's totals have changed. The tail is an array of struct event_bucket. */
    EVENT_CALL,      /* One call began at `time`. Most short calls get no such event. */
    EVENT_OPEN_CALL, /* This is like EVENT_CALL, for a call under way in a process that has the GPU agent. */
    EVENT_CALLS_KNOWN, /* Each call of that process that began before `time` has come as one of those two. */
    /* A script frame is new. The tail has its function, its file, its package, and the text of a file that is
     * on no disk. The last three may be empty. */
    EVENT_SCRIPT_FRAME,
    EVENT_SAMPLE,   /* The tail is an array of struct event_frame, the innermost first. */
    EVENT_COERCION, /* The host was converting an array in a call. The tail has the old and the new type. */
    /* A thread has crashed. The tail has its stack, as for a sample, and then the script's frames as
     * struct event_script_frame, the outermost first. Then come strings: what libc said as it aborted, and
     * three for each script frame, as for EVENT_SCRIPT_FRAME. */
    EVENT_CRASH,
    EVENT_PROBLEM, /* --check has caught a thread in the act. The tail has a struct problem, then the stack.
                    */
    EVENT_LOST,    /* Samples were dropped because a queue was full. */
    EVENT_WARNING, /* The tail has the warning's text. */
    EVENT_FAILURE, /* Profiling could not start. The tail says why. */
    EVENT_HOST_EXIT,
    EVENT_ENDED, /* Profiling is over, and the totals are final. */
};

/* The view sends this byte the other way when it has reset its counts. It ends profiling by closing its half
 * of the socket. */
#define VIEW_HAS_RESET 'r'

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
    SAMPLE_WAITING = 1,   /* The thread was blocked. A worker is sampled then only if it waits for a lock. */
    SAMPLE_WORKER = 2,    /* The thread worked for another thread's call. */
    SAMPLE_TRUNCATED = 4, /* The outer frames are missing. */
    SAMPLE_REPAIRED = 8,  /* Some code had no usable unwind table, so the stack was searched. */
    /* No stack was taken. The kernel reported this CPU time, and the samples missed it. */
    SAMPLE_UNSEEN = 16,
    SAMPLE_FROM_HOST = 32,   /* The process has mapped an interpreter or a watched module. */
    SAMPLE_SYSTEM_CALL = 64, /* The kernel was running a system call for the innermost frame. */
    SAMPLE_PAGE_FAULT = 128, /* The kernel was handling a page fault of the innermost frame. */
    /* The system call was in its last instructions, which the kernel's own accounting counts as user time. */
    SAMPLE_RETURNING = 256,
    SAMPLE_OVERHEAD = 512,     /* The thread was running mextop's code. There is no stack. */
    SAMPLE_AT_LOW_RATE = 1024, /* The rate had been lowered, since the entries had samples enough. */
    SAMPLE_LATE = 2048, /* The sampler was late just after it had stopped the thread for another reason. */
    SAMPLE_HAS_SCRIPT = 1 << 12,    /* The thread is the interpreter's, and its script stack was read. */
    SAMPLE_BESIDE_SCRIPT = 1 << 13, /* It is another thread, and the interpreter's was running a script. */
    SAMPLE_COLLECTING = 1 << 14,    /* The interpreter was collecting garbage. */
    SAMPLE_EVALUATING = 1 << 15,    /* It was stepping through the script, and not working on an array. */
    SAMPLE_LOCKED_OUT = 1 << 22,    /* It waited for its host's global lock. Cells use the bits in between. */
};

enum {
    SAMPLE_IN_KERNEL = SAMPLE_SYSTEM_CALL | SAMPLE_PAGE_FAULT
};

/* Recordings hold the first three numbers. */
enum frame_kind {
    FRAME_NATIVE,
    FRAME_SCRIPT,
    FRAME_SCRIPT_CALLED_BY_USER, /* The user wrote the call, although a package's frame may have run it. */
    FRAME_OF_INTERPRETER,        /* It is native, and in the interpreter or in a runtime such as libc. */
};

/* Recordings hold these numbers. */
enum crash_cause {
    CAUSE_UNKNOWN,
    CAUSE_NULL_POINTER,
    CAUSE_BAD_ADDRESS,  /* Nothing that can be read or run lies at the address. */
    CAUSE_WILD_POINTER, /* The processor refused the address, and did not say what it was. */
    CAUSE_STACK_OVERFLOW,
    CAUSE_UNLOADED_MODULE,
    CAUSE_CORRUPT_HEAP,
    CAUSE_SMASHED_STACK,
    CAUSE_PAST_GUARD, /* The code ran further out of a guarded block than --check could let it. */
    CAUSE_UNCAUGHT_EXCEPTION,
    CAUSE_ABORT,
    CAUSE_DIVISION,
    CAUSE_ILLEGAL_INSTRUCTION,
    CAUSE_MISSING_PAGE, /* A mapped file has become shorter, or its disk has failed. */
    CAUSE_READ_ONLY,
    CAUSE_DESTROYED_OBJECT, /* A pure virtual function was called. */
    CRASH_CAUSES
};

struct crash_facts {
    int signal; /* It is 0 if there was no crash. */
    uint32_t cause;
    uint64_t address;
    uint32_t entry;    /* This was being called, or else was called last, or it is 0. */
    uint32_t module;   /* This is the one that had been unloaded. */
    bool is_in_call;   /* The entry's call was open. */
    bool is_on_worker; /* It was open on another thread. */
    bool has_survived; /* The host caught the signal, ended the call, and went on. */
    bool is_endless;   /* Its handler keeps returning to the instruction that faults. */
};

struct event_frame {
    /* This is an address in the module's file. For a caller it lies inside the call instruction. In a
     * sample, a script frame has its id here. */
    uint64_t address;
    uint32_t module;
    uint32_t kind;
};

struct event_script_frame {
    uint32_t id, line;
    uint32_t bytes_read; /* In place of a line, the host has read this much of the file. */
    /* Unless this is 0, the frame is at the test of a loop around the line, and in this many loops. */
    uint16_t loop_depth;
    uint16_t is_called_by_user;
};

struct event_bucket {
    uint64_t bucket, count;
};

/* These are the changes since the last such event, and are to be added up. Only min_ns and max_ns are
 * absolute values. The times include calls that are still open. */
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
            bool of_interest; /* It has mapped an interpreter, a watched module or an entry. */
            bool is_copy;     /* It was forked, and has not run a program of its own. */
            bool has_cuda_driver, has_gpu_agent;
            bool has_rank;
            int32_t rank;
        } process;
        struct {
            /* These have grown by this much since the last such event. System time is a part of CPU time. A
             * thread is queued while no CPU is free for it, and paused while the tracer deals with it. */
            uint64_t cpu_ns, system_ns, queued_ns, paused_ns;
            /* These are as they stand. The memory is its process's, and the CPUs are the whole job's. */
            uint64_t faults, resident_bytes;
            uint32_t allowed_cpus;
        } thread;
        struct {
            uint32_t id;
            bool watched;
            uint64_t device, inode; /* These identify the file that travels beside the event. */
            int64_t built;          /* This is the file's modification time in seconds, or 0. */
            bool is_part_of_host;
            bool is_used_by_host; /* The host or its program is linked to it. */
            uint32_t root;        /* Its path is in the container with this id, or in none if 0. */
            uint64_t offset;      /* The shared tables start here in their file. */
        } module;
        struct {
            uint32_t id, module, probe;
            uint32_t kind; /* This holds an enum entry_kind. */
            uint64_t address;
            bool has_no_code; /* A dispatcher serves it, and a made-up frame at the address stands for it. */
            bool is_reminder; /* It changes nothing in an entry that is known already. */
        } entry;
        struct event_totals totals;
        struct event_script_frame script_frame;
        struct {
            uint32_t entry;
            bool failed;
            bool is_open; /* Its thread or the profiling ended before the call did. */
            uint64_t id, duration_ns;
        } call;
        struct {
            uint32_t entry, flags;
            uint64_t call_id, weight_ns;
            uint64_t delay_ns; /* Beside its weight, the thread was queued or paused for this long. */
            /* Outside a call, the host may be converting the arguments or results of this entry. */
            uint32_t converted_for;
            /* The view fills this in once it is known, with the model's number for the stack plus 1. */
            uint32_t script_stack;
            /* If the call is in a callback, this is the script stack of the outermost call. */
            uint32_t outer_script_stack;
            uint32_t speed; /* The thread's CPU has just been measured to run this fast, or this is 0. */
        } sample;
        struct {
            uint64_t lost_until; /* Calls that ended by then may not have been listed. It is 0 if none were
                                    lost. */
        } calls_known;
        struct {
            uint32_t entry;
            uint64_t bytes;
        } coercion;
        struct {
            struct crash_facts facts;
            uint16_t frame_count, script_count;
        } crash;
        struct {
            uint64_t samples;
        } lost;
        struct {
            int exit_status; /* mextop is to exit with this status. */
        } failure;
        struct {
            int code, signal; /* Only one of these is set. */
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
