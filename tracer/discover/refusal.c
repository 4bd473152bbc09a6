#include "tracer/discover/refusal.h"

#include "base/file.h"
#include "base/text.h"
#include "tracer/os/procfs.h"
#include "tracer/os/stop.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool explain_yama(const struct refusal_facts *facts, struct error *error)
{
    const char *way_out =
        facts->yama_scope == 1 ? "Start the host under mextop (mextop -- COMMAND) or so that it accepts -p "
                                 "later (mextop allow -- "
                                 "COMMAND), or have an administrator run "
                                 "`sysctl kernel.yama.ptrace_scope=0`"
        : facts->yama_scope == 2
            ? "Run mextop as root, or have an administrator run `sysctl kernel.yama.ptrace_scope=0`"
            : "An administrator must lower that setting and reboot";
    return fail(error, "cannot trace process %d: Yama forbids it (kernel.yama.ptrace_scope is %d). %s",
                facts->pid, facts->yama_scope, way_out);
}

bool refusal_explain_facts(const struct refusal_facts *facts, struct error *error)
{
    pid_t pid = facts->pid;
    if (!facts->exists)
        return fail(error,
                    "cannot attach to %d: no such process. Find the host's id with `pgrep -a octave`, "
                    "`pgrep -a MATLAB` or `pgrep -ax R`",
                    pid);
    if (facts->zombie)
        return fail(error, "cannot attach to %d: it has already exited (a zombie). Start the host again",
                    pid);
    if (facts->kernel_thread)
        return fail(error, "cannot attach to %d: it is a kernel thread. Give the host's process id", pid);
    if (facts->filtered)
        return fail(error,
                    "cannot trace process %d: a seccomp filter blocks ptrace here, as in many containers. "
                    "Start the container with --cap-add=SYS_PTRACE, or --security-opt seccomp=unconfined",
                    pid);
    if (facts->tracer)
        return fail(error,
                    "cannot trace process %d: it is already traced by process %d (%s). Quit that debugger "
                    "or profiler first",
                    pid, facts->tracer, facts->tracer_name);
    if (!facts->same_user && !facts->privileged)
        return fail(error,
                    "cannot attach to %d: it belongs to another user (%s). Run mextop as that user, or "
                    "with sudo",
                    pid, facts->owner);
    if (facts->yama_scope > (facts->privileged ? 2 : 0))
        return explain_yama(facts, error);
    if (!facts->dumpable && !facts->privileged)
        return fail(error,
                    "cannot attach to %d: it is not dumpable, as after a setuid program or a change of "
                    "user or group. Run mextop with sudo, or start the host under mextop",
                    pid);
    return fail(error,
                "cannot trace process %d: %s. A security module such as SELinux or AppArmor may forbid "
                "it; see the system's audit log",
                pid, strerror(facts->cause));
}

/* The real, effective and saved ids must all be ours. */
static bool has_only_id(const char *status, const char *field, unsigned long id)
{
    char *next = (char *)procfs_status_field(status, field);
    for (int i = 0; i < 3; i++)
        if (strtoul(next, &next, 10) != id)
            return false;
    return true;
}

static void find_owner(const char *status, struct refusal_facts *facts)
{
    uid_t owner = (uid_t)strtoul(procfs_status_field(status, "Uid"), NULL, 10);
    const struct passwd *account = getpwuid(owner);
    if (account)
        snprintf(facts->owner, sizeof facts->owner, "%s", account->pw_name);
    else
        snprintf(facts->owner, sizeof facts->owner, "uid %u", owner);
    facts->same_user = has_only_id(status, "Uid", getuid());

    struct stat memory;
    AUTO_FREE char *path = text_format("/proc/%d/mem", facts->pid);
    facts->dumpable =
        stat(path, &memory) == 0 && memory.st_uid == owner && has_only_id(status, "Gid", getgid());
}

static void find_tracer(struct refusal_facts *facts)
{
    pid_t thread = (pid_t)procfs_status_number(facts->pid, "TracerPid", 0);
    facts->tracer = thread ? (pid_t)procfs_status_number(thread, "Tgid", thread) : 0;
    AUTO_FREE char *name = procfs_read(facts->tracer, "comm", NULL);
    snprintf(facts->tracer_name, sizeof facts->tracer_name, "%.*s", name ? (int)strcspn(name, "\n") : 1,
             name ?: "?");
}

bool refusal_explain(pid_t pid, int cause, struct error *error)
{
    AUTO_FREE char *status = procfs_read(pid, "status", NULL);

    AUTO_FREE char *scope = file_read_whole("/proc/sys/kernel/yama/ptrace_scope", NULL);
    struct refusal_facts facts = {
        .pid = pid,
        .cause = cause,
        /* /proc may hide other users' processes. */
        .exists = status || kill(pid, 0) == 0 || errno != ESRCH,
        .zombie = *procfs_status_field(status, "State") == 'Z',
        .kernel_thread = status && !*procfs_status_field(status, "VmSize"),
        /* No process has this id, so only a filter can give another answer. */
        .filtered = !stop_seize(INT_MAX) && errno != ESRCH,
        .privileged = procfs_may_trace_anyone(),
        .owner = "hidden",
        .yama_scope = scope ? (int)strtol(scope, NULL, 10) : 0,
    };
    if (status) {
        find_owner(status, &facts);
        find_tracer(&facts);
    }
    return refusal_explain_facts(&facts, error);
}

bool refusal_check_kernel(struct error *error)
{
    /* Every release of gVisor gives this date. The one in Debian 12 reports a stop as a death. */
    struct utsname kernel;
    return uname(&kernel) != 0 || strcmp(kernel.version, "#1 SMP Sun Jan 10 15:06:54 PST 2016") != 0 ||
           fail(error,
                "cannot trace anything here: this is gVisor's sandbox, whose ptrace is incomplete. Run the "
                "container on the real kernel, as with `docker run --runtime=runc`");
}
