/* gaps(SECONDS, FILE): only reads the clock, 23 frames deep, and writes down each jump in it, in ns.
 * That is a direct measure of how long the thread stood still. */
#include "mex.h"

#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum {
    DEPTH = 23,
    SMALLEST_GAP = 1000,
    MOST_GAPS = 1 << 20
};

static uint64_t gaps[MOST_GAPS];

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

__attribute__((noinline)) static size_t watch_clock(int depth, uint64_t end)
{
    volatile size_t count = 0;
    if (depth > 1) {
        count = watch_clock(depth - 1, end);
        return count;
    }
    for (uint64_t last = now(), next; (next = now()) < end && count < MOST_GAPS; last = next)
        if (next - last >= SMALLEST_GAP)
            gaps[count++] = next - last;
    return count;
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    size_t count = watch_clock(DEPTH, now() + (uint64_t)(mxGetScalar(prhs[0]) * 1e9));
    FILE *file = fopen(mxArrayToString(prhs[1]), "w");
    for (size_t i = 0; i < count; i++)
        fprintf(file, "%llu\n", (unsigned long long)gaps[i]);
    fclose(file);
}
