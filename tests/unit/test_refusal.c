/* These test the refusals that a test machine cannot be made to give, since its kernel may have no Yama. */
#include "unit.h"

#include "tracer/discover/refusal.h"

#include <errno.h>
#include <string.h>

static void expect(struct refusal_facts facts, const char *cause, const char *way_out)
{
    struct error error;
    facts.exists = facts.same_user = true;
    facts.cause = EPERM;
    assert_false(refusal_explain_facts(&facts, &error));
    assert_non_null(strstr(error.text, cause));
    assert_non_null(strstr(error.text, way_out));
}

TEST(each_yama_level_has_its_way_out)
{
    expect((struct refusal_facts){.yama_scope = 1, .dumpable = true}, "ptrace_scope is 1",
           "mextop -- COMMAND");
    expect((struct refusal_facts){.yama_scope = 2, .dumpable = true}, "ptrace_scope is 2", "as root");
    expect((struct refusal_facts){.yama_scope = 3, .privileged = true}, "ptrace_scope is 3", "reboot");
}

TEST(yama_is_not_blamed_for_what_it_allows)
{
    expect((struct refusal_facts){.yama_scope = 2, .privileged = true}, "SELinux", "audit log");
    expect((struct refusal_facts){.yama_scope = 0}, "not dumpable", "sudo");
    expect((struct refusal_facts){.yama_scope = 1, .tracer = 9, .tracer_name = "gdb"}, "9 (gdb)", "Quit");
}

RUN_TESTS(cmocka_unit_test(each_yama_level_has_its_way_out),
          cmocka_unit_test(yama_is_not_blamed_for_what_it_allows))
