/* The tracees are the processes and threads that the wait loop follows. Only the wait loop uses these
 * records. */
#pragma once

#include "base/placement.h"
#include "tracer/arch/cycles.h"
#include "tracer/os/allowed_cpus.h"
#include "tracer/os/stop.h"
#include "tracer/target/address_space.h"
#include "tracer/target/announcer.h"
#include "tracer/target/fault_state.h"
#include "tracer/target/sampling_state.h"
#include "tracer/target/shared_thread.h"

#include <signal.h>

struct thread {
    pid_t tid;
    pid_t inner_tid; /* This id is from the host's own pid namespace. */
    struct process *process;
    struct thread_files files;
    struct shared_thread *shared;
    remote_address stack_top; /* This is 0 until it is known. */
    struct sampling_state sampling;
    struct thread_script_state script;
    struct restarted_wait {
        remote_address sp;
        uint64_t since, runs;
    } restarted; /* This is the last system call whose time-out we made start again. */
    char name[16];
    struct watchpoints *watchpoints; /* It is NULL until the thread has asked for one. */

    unsigned space_revision; /* Its address space had this revision when it was last resumed. */
    bool stop_requested;
    bool parked; /* It is in a stop that wait no longer reports. */
    bool job_stopped;
    bool loading_agent, loading_gpu_agent;
    bool leaving;  /* It must be detached, to do something that it cannot do while it is traced. */
    bool moved_on; /* It reached a new stop during a remote system call, so the stop being handled is over. */
};

struct process {
    pid_t pid;
    struct address_space *space;
    struct thread **threads;
    size_t thread_count;
    char *arguments; /* These are as in /proc/PID/cmdline, or NULL while it is still a copy of mextop. */
    size_t arguments_size;
    int32_t rank; /* It may be NO_RANK. */
    const struct host *announced_host;
    bool announced_interest, announced_cuda_driver, announced_gpu_agent;
    enum {
        GPU_NOT_OFFERED,
        GPU_LOADING,
        GPU_STARTED
    } gpu_offer;  /* An attach has come this far with loading the GPU agent. */
    bool is_copy; /* It was forked, and has not run a program of its own. */
    struct process_sampling_state sampling;
    siginfo_t *rerouted; /* These signals are on their way from another thread to the main one. */
    size_t rerouted_count;
    struct crash_state crash;
};

/* A new thread may stop before its parent has told us what it is. The stop waits in one of these. */
struct early_stop {
    struct stop stop;
    uint64_t since;
};

struct tracees {
    const struct tracer_options *options;
    struct queue *queue;
    struct module_registry modules;
    struct announcer *announcer;
    struct sampler *sampler;
    struct process **processes;
    size_t process_count;
    struct early_stop *early_stops;
    size_t early_stop_count;
    struct cycle_reading began;
    struct allowed_cpus allowed_cpus;
    unsigned steps_taken; /* --check has let faulting instructions pass singly this often. */
    pid_t root;
    bool root_ended;   /* The root process has ended, or has been detached. */
    bool has_interest; /* Some process is of interest, so the others are no longer sampled. */
    bool has_reported_extension;
    bool is_detaching;
};

struct thread *tracees_find_thread(const struct tracees *tracees, pid_t tid);
struct process *tracees_find_process(const struct tracees *tracees, pid_t pid);

/* Takes over a reference to `space`. */
struct process *tracees_add_process(struct tracees *tracees, pid_t pid, struct address_space *space);

/* CPU time counts from now, or for a new thread from its birth. */
struct thread *process_add_thread(struct process *process, pid_t tid, bool newborn);

/* The process goes with its last thread. Use progress_end_thread, which first reports what is left. */
void tracees_remove_thread(struct tracees *tracees, struct thread *thread);

/* This also reads the rank of a process that is no copy. */
void process_read_arguments(struct process *process, pid_t live_tid);
void process_announce(struct tracees *tracees, struct process *process);
bool process_has_news(const struct process *process);

/* Reads the thread's times, and returns how they have grown. */
struct thread_times thread_advance_times(struct thread *thread);

void thread_request_stop(struct thread *thread);

/* Tells whether this is the thread that our GPU agent starts. */
bool thread_is_ours(const struct thread *thread);

/* Moves the thread to or from the front part of its process's list, by swapping it with another. */
void process_set_active(struct process *process, struct thread *thread, bool is_active);
