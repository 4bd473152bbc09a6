#include "unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "ui/wording.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static void expect(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

TEST(terminal_text_is_defused_and_cut_by_width)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    expect(text_for_terminal("a\033[2J\n", 80, NULL), "a^[[2J^J");
    expect(text_for_terminal("\xc2\x9b\x9b", 80, NULL), "??");
    expect(text_for_terminal("caf\xe9", 80, NULL), "café");
    expect(text_for_terminal("exactly", 7, NULL), "exactly");
    expect(text_for_terminal("数値計算", 7, NULL), "数値..");
    setlocale(LC_CTYPE, "C");
    expect(text_for_terminal("café", 80, NULL), "caf?");
}

TEST(any_bytes_become_valid_text_that_fits)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    for (int round = 0; round < 20000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i < sizeof bytes - 1; i++)
            bytes[i] = (char)next_random();
        int columns = (int)(next_random() % 14), used;
        AUTO_FREE char *valid = text_as_utf8(bytes), *shown = text_for_terminal(bytes, columns, &used);
        assert_int_not_equal(mbstowcs(NULL, valid, 0), (size_t)-1);
        assert_in_range(used, 0, columns);
        for (const char *byte = shown; *byte; byte++)
            assert_true((unsigned char)*byte >= ' ');
    }
}

TEST(names_are_demangled)
{
    expect(demangle("_ZN6Kernel3dotEPKdi.isra.0.cold"), "Kernel::dot(double const*, int)");
    expect(demangle("_Z5solvei._omp_fn.1.part.0"), "solve(int)._omp_fn.1");
    expect(demangle("convolve.constprop.12"), "convolve");
    expect(demangle("memcpy@@GLIBC_2.14"), "memcpy");
    expect(demangle("__physics_MOD_relax"), "physics::relax");
    expect(demangle("_Znonsense"), "_Znonsense");
    expect(demangle("f"), "f");
}

TEST(durations_keep_three_digits)
{
    assert_string_equal(word_duration(850).text, "850 ns");
    assert_string_equal(word_duration(9996).text, "10.0 us");
    assert_string_equal(word_duration(999600).text, "1.00 ms");
    assert_string_equal(word_duration(7200000000000).text, "7200 s");
}

RUN_TESTS(cmocka_unit_test(terminal_text_is_defused_and_cut_by_width),
          cmocka_unit_test(any_bytes_become_valid_text_that_fits), cmocka_unit_test(names_are_demangled),
          cmocka_unit_test(durations_keep_three_digits))
