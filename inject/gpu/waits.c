/* This finds the API calls that wait for the GPU. It goes by their names, since each has several ids (for
 * per-thread streams and newer versions), and each release of CUDA adds more. */
#include "inject/gpu/agent.h"

#include <string.h>

enum {
    MOST_IDS = 2048 /* CUDA 13 has about 800 in the driver, and 500 in the runtime. */
};

static bool is_wait[DOMAIN_RUNTIME + 1][MOST_IDS];

static bool names_a_wait(const char *name)
{
    bool is_copy = strncmp(name, "cudaMemcpy", strlen("cudaMemcpy")) == 0 ||
                   strncmp(name, "cuMemcpy", strlen("cuMemcpy")) == 0;
    return strstr(name, "Synchronize") || (is_copy && !strstr(name, "Async"));
}

void waits_subscribe(void *subscriber)
{
    for (uint32_t domain = DOMAIN_DRIVER; cupti.GetCallbackName && domain <= DOMAIN_RUNTIME; domain++) {
        for (uint32_t id = 1; id < MOST_IDS; id++) {
            const char *name = NULL;
            is_wait[domain][id] = cupti.GetCallbackName(domain, id, &name) == 0 && name && names_a_wait(name);
            if (is_wait[domain][id])
                cupti.EnableCallback(true, subscriber, domain, id);
        }
    }
}

bool waits_include(uint32_t domain, uint32_t id)
{
    return domain <= DOMAIN_RUNTIME && id < MOST_IDS && is_wait[domain][id];
}
