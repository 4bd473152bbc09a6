/* stock_sampler COMMAND...: samples in the obvious way, for comparison. Fifty times a second it stops the
 * command and unwinds it in place with libunwind-ptrace's own accessors. */
#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    pid_t child = count > 1 ? fork() : -1;
    if (child == 0) {
        execvp(arguments[1], arguments + 1);
        _exit(127);
    }
    usleep(500000); /* This lets the command finish starting up. */
    if (child < 0 || ptrace(PTRACE_SEIZE, child, NULL, NULL) != 0)
        return 1;
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *context = _UPT_create(child);
    for (int status;; usleep(20000)) {
        ptrace(PTRACE_INTERRUPT, child, NULL, NULL);
        if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
            return 0;
        unw_cursor_t cursor;
        for (int more = unw_init_remote(&cursor, space, context) == 0; more > 0;)
            more = unw_step(&cursor);
        ptrace(PTRACE_CONT, child, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
    }
}
