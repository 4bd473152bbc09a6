/* lost(SECONDS) only reads the clock, 23 frames deep, and returns the percentage of the time that went by in
 * jumps of it. That covers interrupts and other threads on its CPU as well as stops. lost(SECONDS, 1) also
 * makes a system call every 20 us. */
#include "mex.h"

#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    DEPTH = 23,
    SMALLEST_GAP = 3000,
    BETWEEN_CALLS = 20000
};

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

__attribute__((noinline)) static uint64_t watch_clock(int depth, uint64_t end, int makes_calls)
{
    volatile uint64_t lost = 0;
    if (depth > 1) {
        lost = watch_clock(depth - 1, end, makes_calls);
        return lost;
    }
    for (uint64_t last = now(), next, next_call = last; (next = now()) < end; last = next) {
        if (next - last >= SMALLEST_GAP)
            lost += next - last;
        if (makes_calls && next >= next_call) {
            syscall(SYS_getppid);
            next_call = next + BETWEEN_CALLS;
        }
    }
    return lost;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    double ns = mxGetScalar(prhs[0]) * 1e9;
    plhs[0] = mxCreateDoubleScalar(100 * watch_clock(DEPTH, now() + (uint64_t)ns, nrhs > 1) / ns);
}
