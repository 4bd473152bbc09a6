/* gaps(SECONDS) only reads the clock, 23 frames deep, and returns each pause that a tracer caused, in ns.
 * A jump in the clock is such a pause if the thread gave up its CPU in it; interrupts do not do that. */
#include "mex.h"

#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    DEPTH = 23,
    SMALLEST_GAP = 1000,
    MOST_GAPS = 1 << 20
};

static double gaps[MOST_GAPS];

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static long stops_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

__attribute__((noinline)) static size_t watch_clock(int depth, uint64_t end)
{
    volatile size_t count = 0;
    if (depth > 1) {
        count = watch_clock(depth - 1, end);
        return count;
    }
    long stops = stops_so_far();
    for (uint64_t last = now(), next; (next = now()) < end && count < MOST_GAPS; last = next) {
        if (next - last < SMALLEST_GAP)
            continue;
        long before = stops;
        if ((stops = stops_so_far()) != before)
            gaps[count++] = (double)(next - last);
        next = now();
    }
    return count;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    size_t count = watch_clock(DEPTH, now() + (uint64_t)(mxGetScalar(prhs[0]) * 1e9));
    plhs[0] = mxCreateDoubleMatrix((mwSize)count, 1, mxREAL);
    memcpy(mxGetPr(plhs[0]), gaps, count * sizeof *gaps);
}
