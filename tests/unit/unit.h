/* The unit tests get cmocka from here, and a seeded source of randomness for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka's macro would replace the project's own function of this name. */
#include <cmocka.h>
#undef fail

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...) \
    int main(void) \
    { \
        const struct CMUnitTest tests[] = {__VA_ARGS__}; \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

static inline uint64_t next_random(void)
{
    static uint64_t state = 20261225;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}
