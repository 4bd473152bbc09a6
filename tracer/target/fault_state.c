#include "tracer/target/fault_state.h"

#include "base/file.h"

#include <stdlib.h>

void watchpoints_free(struct watchpoints *watchpoints)
{
    for (size_t i = 0; watchpoints && i < WATCHPOINTS; i++)
        file_close(&watchpoints->points[i].file);
    free(watchpoints);
}
