#include "ui/cli/allow.h"

#include "base/file.h"
#include "tracer/options.h"
#include "ui/cli/complain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int allow_and_run(char *const *command)
{
    struct error error;
    AUTO_FREE char *setting = file_read_whole("/proc/sys/kernel/yama/ptrace_scope", NULL);
    long scope = setting ? strtol(setting, NULL, 10) : 0;
    /* EINVAL means that the kernel has no Yama, so nothing is forbidden. */
    if (prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0) != 0 && errno != EINVAL) {
        fail(&error, "cannot let others attach: %s. Start the host under mextop instead", strerror(errno));
        complain(&error);
        return EXIT_MEXTOP_FAILED;
    }
    if (scope > 1) {
        fail(&error,
             "kernel.yama.ptrace_scope is %ld, at which `allow` has no effect. Only an administrator can "
             "lower it",
             scope);
        complain(&error);
    }
    execvp(*command, command);
    int cause = errno;
    fail(&error, "cannot run %s: %s. Check its name, its permissions and PATH", *command, strerror(cause));
    complain(&error);
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
