/* crowd(KIND, AMOUNT) does a fixed amount of work in the shape that KIND names, or makes a crowd of idle
 * threads or libraries. */
#include "mex.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    BUSY_THREADS = 64
};

__attribute__((noinline)) static void *work(void *turns)
{
    volatile unsigned long value = 1;
    for (long turn = (long)turns; turn > 0; turn--)
        value = value * value + turn;
    return NULL;
}

static void *rest(void *unused)
{
    for (;;)
        pause();
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[])
{
    char kind[16], name[40];
    mxGetString(prhs[0], kind, sizeof kind);
    long amount = mxGetScalar(prhs[1]);
    pthread_t threads[BUSY_THREADS];
    if (strcmp(kind, "work") == 0) {
        work((void *)amount);
    } else if (strcmp(kind, "openmp") == 0) {
#pragma omp parallel
        work((void *)amount);
    } else if (strcmp(kind, "busy") == 0) {
        for (int i = 0; i < BUSY_THREADS; i++)
            pthread_create(&threads[i], NULL, work, (void *)amount);
        for (int i = 0; i < BUSY_THREADS; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(kind, "idle") == 0) {
        mexLock();
        while (amount--)
            pthread_create(threads, NULL, rest, NULL);
    } else {
        while (amount-- && sprintf(name, "./libfiller%ld.so", amount))
            dlopen(name, RTLD_NOW);
    }
}
