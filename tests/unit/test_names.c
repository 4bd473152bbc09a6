#include "tests/unit/unit.h"

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/hosts/python_names.h"
#include "symbols/hosts/r.h"
#include "symbols/named_entries.h"

TEST(entries_are_found_by_the_names_that_people_use)
{
    static const struct {
        const char *wanted, *symbol;
        bool matches;
    } cases[] = {
        {"solve", "solve", true},
        {"solve", "solve.constprop.0.isra.0", true},
        {"solve", "solve.part.0", false},
        {"solve", "solve.cold", false},
        {"solve", "solve._omp_fn.0", false},
        {"solve", "resolve", false},
        {"solve", "Solve", false},
        {"get", "_ZNK1V3getEv", true},
        {"V::get()", "_ZNK1V3getEv", true},
        {"W::get", "_ZNK1V3getEv", false},
        {"V::operator()", "_ZN1VclEi", true},
        {"V::operator()(int)", "_ZN1VclEi", true},
        {"operator<", "_ZN1VltEi", true},
        {"operator<", "_ZN1VlsEi", false},
        {"tw", "_Z2twIiET_S0_", true},
        {"tw<int>", "_Z2twIiET_S0_", true},
        {"tw<long>", "_Z2twIiET_S0_", false},
        {"V", "_Z1f1V", false},
        {"f", "_ZZ1fvENKUlvE_clEv", false},
        {"f", "_ZN12_GLOBAL__N_11fEv", true},
        {"get", "_ZThn8_N1V3getEv", false},
        {"Solver::Step", "__solver_MOD_step", true},
        {"step", "__solver_MOD_step", true},
        {"Inner", "inner.0", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (named_entry_matches(cases[i].wanted, cases[i].symbol) != cases[i].matches)
            assert_string_equal(cases[i].wanted, cases[i].matches ? "to match" : "not to match");
}

TEST(long_names_are_shortened)
{
    static const char *const cases[][2] = {
        {"fold<int>(int)", "fold<int>(int)"},
        {"void std::vector<int, std::allocator<int> >::insert<long>(int const&)",
         "std::vector<..>::insert<..>(int const&)"},
        {"Matrix<double, Eigen::Dynamic, Eigen::Dynamic>::operator<<(int)", "Matrix<..>::operator<<(int)"},
        {"(anonymous namespace)::smooth(image const&, kernel const&, options const&)", "smooth(..)"},
        {"_multiarray_umath.cpython-311-x86_64-linux-gnu.so+0x1f00", "_multiarray_um..+0x1f00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *shortened = demangle_shorten(cases[i][0]);
        assert_string_equal(shortened, cases[i][1]);
    }
}

TEST(cythons_functions_have_the_names_in_their_source)
{
    static const char *const cases[][2] = {
        {"__pyx_f_7sklearn_4tree_5_tree_4Tree__add_node", "Tree._add_node"},
        {"__pyx_pw_7sklearn_4tree_5_tree_21DepthFirstTreeBuilder_3build", "DepthFirstTreeBuilder.build"},
        {"__pyx_fuse_1__pyx_f_7sklearn_4tree_5_tree_sort", "sort"},
        {"__pyx_pf_5_tree_12ccp_path", "ccp_path"},
        {"__pyx_f_5_tree_walk(_object*, int (*)(int)) [clone .cold]", "walk [clone .cold]"},
        {"__pyx_f_5other_sort", NULL},
        {"__pyx_memoryview_new", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name =
            python_name_in_source(cases[i][0], "/lib/_tree.cpython-311-x86_64-linux-gnu.so");
        assert_string_equal(name ?: "", cases[i][1] ?: "");
    }
}

TEST(only_rs_own_libraries_are_base)
{
    assert_true(r_is_base_library("/usr/lib/R/library/stats/libs/stats.so"));
    assert_true(r_is_base_library("/opt/R/lib/R/modules/lapack.so"));
    assert_false(r_is_base_library("/apps/modules/R/library/matrixStats/libs/matrixStats.so"));
    assert_false(r_is_base_library("/home/stats/libs/mine.so"));
}

RUN_TESTS(cmocka_unit_test(entries_are_found_by_the_names_that_people_use),
          cmocka_unit_test(long_names_are_shortened),
          cmocka_unit_test(cythons_functions_have_the_names_in_their_source),
          cmocka_unit_test(only_rs_own_libraries_are_base))
