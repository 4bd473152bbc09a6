/* This explains why the kernel would not let us trace a process, and what the user can do about it. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct refusal_facts {
    pid_t pid;
    int cause; /* The attempt failed with this errno. */
    bool exists, zombie, kernel_thread;
    bool filtered; /* ptrace fails here whatever its target is. */
    pid_t tracer;
    char tracer_name[32];
    bool privileged; /* We have CAP_SYS_PTRACE. */
    bool same_user;
    char owner[64];
    bool dumpable;
    int yama_scope; /* This is 0 on a system without Yama. */
};

/* Both fill in `error` and return false. */
bool refusal_explain(pid_t pid, int cause, struct error *error);
bool refusal_explain_facts(const struct refusal_facts *facts, struct error *error);

/* Fails on a system where tracing would seem to work, and give nonsense. */
bool refusal_check_kernel(struct error *error);
