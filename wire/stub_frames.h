/* These lie on a host thread's stack while it runs the code of inject/arch/stub.S. Which register each saved
 * word holds is known to that file and to tracer/arch/stubs.c. */
#pragma once

#include "wire/stub.h"

#include <sys/socket.h>

/* A thread that has stopped to ask the tracer has this at its stack pointer. */
struct stub_frame {
    struct stub_answer answer;
    uint8_t scratch[ASKING_SCRATCH - 1];
    uint8_t role; /* The slot had this role when the thread decided what to ask. */
    uint64_t saved[14];
    uint64_t return_address; /* It leads back into the stub. */
    uint64_t pushed_by_slot[2];
};

_Static_assert(offsetof(struct stub_frame, role) == ASKING_ROLE, "stub.S writes it");

/* stub_gadget pops a system call from this, and then the registers that the call has changed. */
struct gadget_frame {
    uint64_t call[7];
    uint64_t saved[9];
};

/* stub_finish pops the first three of these once it has transferred the rest of the bytes. Only a call that
 * takes a list of pieces has the other two. */
struct detour_frame {
    uint64_t saved[4];
    uint64_t pc, sp;
    struct msghdr message;
    struct iovec pieces[64];
};
