/* A placement says where a scheduler or MPI has put a process: in which job, on which machine, as which rank.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define NO_RANK (-1)

struct placement {
    char job[64]; /* It reads like "slurm-12.0" or "mpi-4711", or is empty. Any file name may hold it. */
    char machine[72];
    char cpus[64];      /* The process may run on these, as in "0-3,8". */
    int32_t rank;       /* MPI or a step of Slurm's gave it this number, or it is NO_RANK. */
    int32_t array_task; /* This is its index in a job array, or NO_RANK. */
    uint32_t job_size;  /* The job has this many ranks in all, or this is 0 if that is not known. */
};

/* Both go by the environment that the process started with. */
struct placement placement_of(pid_t pid);
int32_t placement_rank_of(pid_t pid);
