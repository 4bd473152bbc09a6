/* This asks the tracer for watchpoints on the bytes that no guard page covers. A thread has only four, so the
 * priorities decide which blocks keep them. */
#pragma once

#include "inject/check/guard.h"

enum priority {
    PRIORITY_LOW = 1,
    PRIORITY_USUAL,
    PRIORITY_HIGH,
    PRIORITY_URGENT = 8
};

/* Each end of an argument is watched only if the extension has no business with what lies beyond it. */
struct watch_order {
    enum priority front, end, contents; /* 0 asks for none. */
};

void watch_block(struct check_table *check, struct guarded_block *block, struct watch_order order);

/* Asks for those of a guarded block, unless that has been done. */
void watch_guarded(struct check_table *check, struct guarded_block *block, enum priority front);
