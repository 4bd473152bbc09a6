#include "tracer/os/priority.h"

#include "base/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This mirrors the kernel's struct sched_attr, which older C libraries lack. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

void priority_raise(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    /* Since Linux 6.12, a thread that asks for short turns gets its CPU at once when it wakes. */
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) == 0 &&
        scheduling.policy == SCHED_OTHER) {
        scheduling.runtime = 100 * MICROSECOND;
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
}
