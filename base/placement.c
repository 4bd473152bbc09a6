#include "base/placement.h"

#include "base/memory.h"
#include "base/proc_files.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A file of /proc such as `environ` or `cmdline` is a series of strings. */
struct strings {
    char *bytes;
    size_t size;
};

static struct strings read_strings(pid_t pid, const char *name)
{
    struct strings strings = {0};
    strings.bytes = procfs_read(pid, name, &strings.size);
    return strings.bytes ? strings : (struct strings){0};
}

static void strings_done(struct strings *strings)
{
    free(strings->bytes);
}

static const char *variable(struct strings environment, const char *name)
{
    size_t length = strlen(name);
    for (size_t at = 0; at < environment.size; at += strlen(environment.bytes + at) + 1)
        if (strncmp(environment.bytes + at, name, length) == 0 && environment.bytes[at + length] == '=')
            return environment.bytes + at + length + 1;
    return NULL;
}

static int32_t number_in(struct strings environment, const char *name)
{
    const char *text = variable(environment, name) ?: "";
    char *end;
    long number = strtol(text, &end, 10);
    return end != text && !*end && number >= 0 && number <= INT32_MAX ? (int32_t)number : NO_RANK;
}

struct numbering {
    int32_t rank, size;
    bool is_by_mpi;
};

/* An mpirun inside an allocation starts its daemons as a step of Slurm's, so MPI's own numbers come first. */
static struct numbering numbering_in(struct strings environment)
{
    static const char *const names[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                           {"PMI_RANK", "PMI_SIZE"},
                                           {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (number_in(environment, names[i][0]) != NO_RANK)
            return (struct numbering){number_in(environment, names[i][0]),
                                      number_in(environment, names[i][1]), true};
    /* Slurm calls a batch script, and a step's only task, task 0 too. */
    bool is_batch_script = variable(environment, "SLURM_TASK_PID") && !variable(environment, "SLURM_STEP_ID");
    int32_t size = number_in(environment, "SLURM_STEP_NUM_TASKS");
    size = size > 0 ? size : number_in(environment, "SLURM_NTASKS");
    if (is_batch_script || size == 1)
        return (struct numbering){NO_RANK, 0, false};
    return (struct numbering){number_in(environment, "SLURM_PROCID"), size, false};
}

int32_t placement_rank_of(pid_t pid)
{
    CLEANUP(strings_done) struct strings environment = read_strings(pid, "environ");
    return numbering_in(environment).rank;
}

/* MPICH gives a job no id, but each rank descends from a proxy that names the port of the job's mpiexec. */
static char *port_of_mpiexec(pid_t pid)
{
    static const char option[] = "--control-port";
    while (pid > 1) {
        pid = (pid_t)procfs_status_number(pid, "PPid", 0);
        CLEANUP(strings_done) struct strings words = read_strings(pid, "cmdline");
        for (size_t at = 0; at + sizeof option < words.size; at += strlen(words.bytes + at) + 1)
            if (strcmp(words.bytes + at, option) == 0)
                return text_copy(words.bytes + at + sizeof option);
    }
    return NULL;
}

static char *name_job(pid_t pid, struct strings environment, struct numbering numbering)
{
    const char *array = variable(environment, "SLURM_ARRAY_JOB_ID"),
               *job = variable(environment, "SLURM_JOB_ID"), *step = variable(environment, "SLURM_STEP_ID");
    if (array)
        return text_format("slurm-%s", array);
    const char *of_mpi =
        variable(environment, "PMIX_NAMESPACE") ?: variable(environment, "OMPI_MCA_ess_base_jobid");
    if (numbering.is_by_mpi && of_mpi && !text_starts_with(of_mpi, "slurm"))
        return text_format("mpi-%s", of_mpi);
    if (job && step && numbering.rank != NO_RANK)
        return text_format("slurm-%s.%s", job, step);
    AUTO_FREE char *port = numbering.is_by_mpi ? port_of_mpiexec(pid) : NULL;
    return port  ? text_format("mpi-%s", port)
           : job ? text_format("slurm-%s", job)
                 : text_copy(numbering.is_by_mpi ? "mpi" : "");
}

static void copy_for_file_name(char *to, size_t size, const char *text)
{
    snprintf(to, size, "%s", text);
    for (; *to; to++)
        *to = isascii(*to) && (isalnum((unsigned char)*to) || strchr("._", *to)) ? *to : '-';
}

struct placement placement_of(pid_t pid)
{
    CLEANUP(strings_done) struct strings environment = read_strings(pid, "environ");
    struct numbering numbering = numbering_in(environment);
    struct placement placement = {.rank = numbering.rank,
                                  .array_task = number_in(environment, "SLURM_ARRAY_TASK_ID")};
    uint32_t ranks = placement.rank == NO_RANK ? 0 : (uint32_t)MAX(numbering.size, 0),
             tasks = (uint32_t)MAX(number_in(environment, "SLURM_ARRAY_TASK_COUNT"), 0);
    placement.job_size = placement.array_task == NO_RANK ? ranks : tasks * MAX(ranks, 1);
    AUTO_FREE char *job = name_job(pid, environment, numbering);
    copy_for_file_name(placement.job, sizeof placement.job, job);

    /* A launcher that goes by ssh may hand the first node's name to the ranks on all nodes. */
    bool is_inherited = numbering.is_by_mpi && !variable(environment, "SLURM_STEP_ID");
    char host_name[HOST_NAME_MAX + 1] = "";
    gethostname(host_name, sizeof host_name - 1);
    const char *node = is_inherited ? NULL : variable(environment, "SLURMD_NODENAME");
    copy_for_file_name(placement.machine, sizeof placement.machine, node ?: host_name);
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);
    const char *cpus = procfs_status_field(status, "Cpus_allowed_list");
    snprintf(placement.cpus, sizeof placement.cpus, "%.*s", (int)strcspn(cpus, "\n"), cpus);
    return placement;
}
