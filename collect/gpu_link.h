/* This accepts the GPU agents' connections on an abstract socket, and reads from them. */
#pragma once

#include "profile/model/model.h"

#include <stdio.h>
#include <sys/types.h>

struct gpu_link {
    struct model *model;
    const char *cupti; /* The user chose this libcupti, or it is NULL. */
    int listener;
    int epoll;           /* It watches the listener and the agents, or is -1. */
    struct table agents; /* There is one for each process. */
    uint64_t next_settling;
    FILE *dump; /* It may be NULL. */
};

void gpu_link_init(struct gpu_link *link, struct model *model, const char *cupti);
void gpu_link_done(struct gpu_link *link);

/* Opens the socket, and puts its name in `name`. */
bool gpu_link_listen(struct gpu_link *link, char *name, size_t size);

/* Starts to keep the process's calls, since its agent may connect only later. */
void gpu_link_expect_agent(struct gpu_link *link, pid_t pid);

/* Takes EVENT_CALL, EVENT_OPEN_CALL or EVENT_CALLS_KNOWN, of any process. */
void gpu_link_add_call(struct gpu_link *link, const struct event *event);

/* Takes in what has come, without waiting. */
void gpu_link_receive(struct gpu_link *link);

/* Tells the agents to flush and stop, and waits briefly for that. */
void gpu_link_finish(struct gpu_link *link);
