/* call_loop CALLS: prints the nanoseconds that one call takes. It is linked with the module. */
#include "busy.h"

#include <stdio.h>
#include <stdlib.h>

long mexFunction(long value, void (*callback)(void));

int main(int count, char **arguments)
{
    long (*volatile entry)(long, void (*)(void)) = mexFunction;
    long calls = atol(arguments[1]);
    entry(0, NULL);
    double start = seconds_on(CLOCK_MONOTONIC);
    for (long i = 0; i < calls; i++)
        entry(i, NULL);
    printf("%.2f\n", (seconds_on(CLOCK_MONOTONIC) - start) * 1e9 / (double)calls);
    return 0;
}
