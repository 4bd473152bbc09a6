#include "inject/gpu/agent.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

struct cupti cupti;
static bool is_the_hosts;

#define FUNCTION(name) \
    { \
        "cupti" #name, offsetof(struct cupti, name) \
    }

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(GetVersion),       FUNCTION(Subscribe),
    FUNCTION(SetThreadIdType),  FUNCTION(ActivityRegisterCallbacks),
    FUNCTION(EnableCallback),   FUNCTION(ActivityEnable),
    FUNCTION(ActivityFlushAll), FUNCTION(ActivityGetNextRecord),
    FUNCTION(GetTimestamp),     FUNCTION(ActivityGetNumDroppedRecords),
    FUNCTION(GetCallbackName),  FUNCTION(GetContextId),
    FUNCTION(GetResultString),  FUNCTION(ActivityDisable),
    FUNCTION(Unsubscribe),      FUNCTION(ActivityEnableAndDump),
    FUNCTION(EnableDomain),     FUNCTION(Finalize),
};

static int note_if_cupti(struct dl_phdr_info *library, size_t size, void *found)
{
    (void)size;
    const char *name = strrchr(library->dlpi_name, '/');
    if (name && strncmp(name, "/libcupti.so", strlen("/libcupti.so")) == 0)
        *(const char **)found = library->dlpi_name;
    return *(const char **)found != NULL;
}

/* Prefers a CUPTI that is loaded already, since two copies in one process would fight over the driver. */
static void *open_first(char *candidates, char *complaint, size_t size)
{
    const char *loaded = NULL;
    bool is_forced = *candidates == GPU_FORCED_MARK;
    if (!is_forced)
        dl_iterate_phdr(note_if_cupti, &loaded);
    void *library = loaded ? dlopen(loaded, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
    is_the_hosts = library != NULL;
    candidates += is_forced;
    for (const char *path; !library && (path = strsep(&candidates, "\n")) && *path;) {
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
        const char *error = dlerror(); /* This clears the error, which the host must not find. */
        if (error && !*complaint && *path == '/')
            snprintf(complaint, size, "%s", error);
    }
    return library;
}

const char *library_load(char *candidates)
{
    static Dl_info origin;
    if (origin.dli_fname)
        return origin.dli_fname;
    char complaint[512] = "";
    void *library = open_first(candidates, complaint, sizeof complaint);
    if (!library) {
        link_send_text((struct gpu_message){.kind = GPU_FAILED},
                       "no CUPTI %s%s%s. It comes with the CUDA toolkit, and without root with `conda "
                       "install cuda-cupti` or "
                       "`pip install nvidia-cuda-cupti-cu12`; then give --cupti PATH/libcupti.so",
                       *complaint ? "could be loaded (" : "was found that suits the driver", complaint,
                       *complaint ? ")" : "");
        return NULL;
    }
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(library, functions[i].name);
        dlerror();
        memcpy((char *)&cupti + functions[i].offset, &function, sizeof function);
        if (!function && functions[i].offset < offsetof(struct cupti, ActivityGetNumDroppedRecords)) {
            link_send_text((struct gpu_message){.kind = GPU_FAILED},
                           "the library has no %s, so it is no CUPTI of CUDA 11 or later. "
                           "Give another with --cupti",
                           functions[i].name);
            return NULL;
        }
    }
    return dladdr((void *)cupti.Subscribe, &origin) ? origin.dli_fname : "libcupti";
}

bool library_is_the_hosts(void)
{
    return is_the_hosts;
}
