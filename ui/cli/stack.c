#include "ui/cli/stack.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

enum {
    STACK_SIZE = 8 << 20,
    GUARD_SIZE = 1 << 20
};

/* makecontext can pass no pointers. */
static struct call {
    int (*body)(int count, char **arguments);
    char **arguments;
    int count;
} call;

static void make_call(void)
{
    /* To go back would restore the signal mask too, and let in what `body` has blocked. */
    exit(call.body(call.count, call.arguments));
}

/* By default a thread's stack is as large as the limit, whether that is 128 KB or 4 GB. */
static void set_size_for_threads(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

int stack_run_with_room(int (*body)(int count, char **arguments), int count, char **arguments)
{
    set_size_for_threads();
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur >= STACK_SIZE)
        return body(count, arguments);
    char *memory =
        mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + GUARD_SIZE, STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
        return body(count, arguments);
    call = (struct call){.body = body, .arguments = arguments, .count = count};
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = memory + GUARD_SIZE, .ss_size = STACK_SIZE};
    context.uc_link = NULL;
    makecontext(&context, make_call, 0);
    setcontext(&context);
    return body(count, arguments);
}
