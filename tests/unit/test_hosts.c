/* These check the table of hosts: that each row is complete, and that its advice fits the file. */
#include "unit.h"

#include "base/memory.h"
#include "symbols/hosts/hosts.h"

TEST(every_host_has_the_operations_that_are_called_unchecked)
{
    for (const struct host *const *row = hosts; *row; row++) {
        const struct host *host = *row;
        assert_ptr_equal(host_with_id(host->id), host);
        assert_true(host->title && host->program && host->extension && host->how_to_load);
        assert_true(host->inspect && host->rebuild_command && host->reload_advice);
    }
    assert_null(host_with_id("other"));
    assert_true(hosts_copier()->argument_copy_advice && hosts_copier()->result_copy_advice);
    assert_non_null(hosts_array_owner());
}

#define FOR_C " COPTIMFLAGS='$COPTIMFLAGS -g'"
#define FOR_CXX " CXXOPTIMFLAGS='$CXXOPTIMFLAGS -g'"
#define FOR_FORTRAN " FOPTIMFLAGS='$FOPTIMFLAGS -g'"
#define UNKNOWN ", followed by your own options and source files"
#define OWN " (plus any options of your own)"
#define GENERAL "-g added to the compiler's options"
#define SHLIB "PKG_CFLAGS=-g PKG_CXXFLAGS=-g PKG_FFLAGS=-g R CMD SHLIB --preclean"
#define INSTALL \
    "R CMD INSTALL --preclean PACKAGE, after adding `-g` to CFLAGS, CXXFLAGS, FFLAGS and FCFLAGS in " \
    "~/.R/Makevars"

TEST(the_rebuild_command_fits_the_host_and_the_file)
{
    static const struct {
        const char *host;
        struct {
            const char *path, *sources, *gateway;
        } build;
        const char *command;
    } cases[] = {
        {"matlab", {"/w/fir.mexa64", "fir.c", NULL}, "mex" FOR_C " fir.c" OWN},
        {"matlab", {"/w/fir.mexa64", "fir.cpp", "mexFunction"}, "mex" FOR_CXX " fir.cpp" OWN},
        {"matlab", {"/w/fir.mexa64", "fir.F90", NULL}, "mex" FOR_FORTRAN " fir.F90" OWN},
        {"matlab", {"/w/fir.mexa64", "fir.cu", NULL}, "mexcuda" FOR_CXX " fir.cu" OWN},
        {"matlab",
         {"/w/fir.mexa64", "'a b.c' fir.cc", NULL},
         "mex" FOR_C FOR_CXX " -output fir 'a b.c' fir.cc" OWN},
        {"matlab", {"/w/fir.mexa64", "first.c", NULL}, "mex" FOR_C " -output fir first.c" OWN},
        {"matlab", {"/w/fir.mexa64", NULL, "mexFunction"}, "mex" FOR_C FOR_CXX UNKNOWN},
        {"matlab", {"/w/fir.mexa64", NULL, "mexFunctionAdapter"}, "mex" FOR_CXX UNKNOWN},
        {"matlab", {"/w/fir.mexa64", NULL, "mexfunction_"}, "mex" FOR_FORTRAN UNKNOWN},
        {"matlab", {"/w/libfir.so", NULL, NULL}, GENERAL},
        {"matlab", {"/w/fir.oct", NULL, NULL}, "mkoctfile -g -O2" UNKNOWN},
        {"octave", {"/w/fir.mex", "a.c b.c", NULL}, "mkoctfile --mex -g -O2 -o fir.mex a.c b.c" OWN},
        {"octave", {"/w/fir.mex", "fir.cu", NULL}, GENERAL},
        {"octave", {"/w/fir.oct", "fir.cc", NULL}, "mkoctfile -g -O2 fir.cc" OWN},
        {"octave", {"/w.mex/libfir.so", NULL, NULL}, GENERAL},
        {"r", {"/w/fir.so", "fir.c", NULL}, SHLIB " fir.c" OWN},
        {"r", {"/w/fir.so", NULL, NULL}, SHLIB UNKNOWN},
        {"r", {"/w/fir/libs/fir.so", NULL, NULL}, INSTALL},
        {"r", {"/w/geo.mexico/libs/geo.mexico.so", NULL, NULL}, INSTALL},
        {"r", {"/w/fir.mex", "fir.c", NULL}, "mkoctfile --mex -g -O2 fir.c" OWN},
        {"r",
         {"/t/sourceCpp_2.so", "fir.cpp", NULL},
         "sourceCpp(FILE, rebuild = TRUE), after adding the line `CXXFLAGS += -g` to ~/.R/Makevars"},
        {"other", {"/w/fir.mex", NULL, NULL}, GENERAL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct build build = {cases[i].build.path, cases[i].build.sources, cases[i].build.gateway, "-g"};
        AUTO_FREE char *command = host_rebuild_command(host_with_id(cases[i].host), &build);
        assert_string_equal(command, cases[i].command);
    }
}

TEST(only_some_entries_can_be_asked_for_their_callers)
{
    const struct host *matlab = host_with_id("matlab"), *octave = host_with_id("octave"),
                      *r = host_with_id("r");
    assert_int_equal(host_caller_style(matlab, ENTRY_GATEWAY, "mexFunction"), STYLE_MEX);
    assert_int_equal(host_caller_style(octave, ENTRY_GATEWAY, "mexfunction_"), STYLE_FORTRAN_MEX);
    assert_int_equal(host_caller_style(matlab, ENTRY_GATEWAY, "mexFunctionAdapter"), STYLE_NONE);
    assert_int_equal(host_caller_style(octave, ENTRY_NAMED, "mexFunction"), STYLE_NONE);
    assert_int_equal(host_caller_style(octave, ENTRY_ROUTINE, "Ffir"), STYLE_NONE);
    assert_int_equal(host_caller_style(r, ENTRY_ROUTINE, "fir"), STYLE_R);
    assert_int_equal(host_caller_style(r, ENTRY_UNCONFIRMED, "fir"), STYLE_R);
    assert_int_equal(host_caller_style(r, ENTRY_GATEWAY, "mexFunction"), STYLE_NONE);
    assert_int_equal(host_caller_style(NULL, ENTRY_GATEWAY, "mexFunction"), STYLE_NONE);
}

TEST(a_name_is_recognised_by_the_host_that_it_belongs_to)
{
    static const struct {
        enum host_name what;
        const char *text, *host;
    } cases[] = {
        {NAME_OF_CALLBACK, "mexCallMATLABWithTrap", "matlab"},
        {NAME_OF_CALLBACK, "octave::interpreter::feval(char const*)", "octave"},
        {NAME_OF_CALLBACK, "R_tryEvalSilent", "r"},
        {NAME_OF_CALLBACK, "mexPrintf", "other"},
        {NAME_OF_TOOLCHAIN_SOURCE, "oct-cQ3p8K.c", "octave"},
        {NAME_OF_WORKER_ARGUMENT, "-mpasessionid=7", "matlab"},
        {NAME_OF_WORKER_ARGUMENT, "-dmlworkers", "other"},
        {NAME_OF_MEMORY_MAP, "0-1 r-xp 0 0:0 1 /opt/R/bin/exec/R\n", "r"},
        {NAME_OF_MEMORY_MAP, "0-1 r-xp 0 0:0 1 /opt/R/bin/exec/Rother\n", "other"},
        {NAME_OF_PACKAGE_LIBRARY, "/home/me/R/ranger/libs/ranger.so", "r"},
        {NAME_OF_PACKAGE_LIBRARY, "/usr/lib/R/library/stats/libs/stats.so", "other"},
        {NAME_OF_LIBRARY_HEADER, "/home/me/R/RcppEigen/include/Eigen/Core", "r"},
        {NAME_OF_ARRAY_HEADER, "/home/jos\xe9/include/octave-7.3.0/octave/Array.h", "octave"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ptr_equal(hosts_recognise(cases[i].what, cases[i].text), host_with_id(cases[i].host));
}

RUN_TESTS(cmocka_unit_test(every_host_has_the_operations_that_are_called_unchecked),
          cmocka_unit_test(the_rebuild_command_fits_the_host_and_the_file),
          cmocka_unit_test(only_some_entries_can_be_asked_for_their_callers),
          cmocka_unit_test(a_name_is_recognised_by_the_host_that_it_belongs_to))
