/* These test what is known of other people's code from paths, names and source text alone. */
#include "tests/unit/unit.h"

#include "base/memory.h"
#include "profile/model/activity.h"
#include "profile/model/ownership.h"
#include "symbols/demangle.h"
#include "symbols/libraries.h"

#include <string.h>

TEST(headers_of_libraries_are_told_from_the_users)
{
    static const char *const theirs[] = {"/w/boost/external/Eigen/src/Core/Dot.h",
                                         "/w/boost/inc/armadillo_bits/Mat_meat.hpp",
                                         "/w/boost/dep/boost/math/erf.hpp",
                                         "/opt/gcc/include/c++/12/vector",
                                         "/w/lib/Rcpp/include/Rcpp/as.h",
                                         "/apps/cuda-12.4/include/cuda_runtime.h",
                                         "/apps/R2024a/extern/include/MatlabDataArray/Range.hpp"};
    static const char *const mine[] = {"/w/boost/trees.hpp", "/w/boost/include/eigen_solver.h",
                                       "/w/boost/third_party/svm.cpp", "/library/me/fir.h"};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        assert_true(library_has_source(theirs[i], "/w/boost/fir.mex"));
    for (size_t i = 0; i < COUNT_OF(mine); i++)
        assert_false(library_has_source(mine[i], "/w/boost/fir.mex"));
}

TEST(the_folders_of_installers_are_known)
{
    static const char *const theirs[] = {
        "/usr/lib/x86_64-linux-gnu/octave/packages/nan/covm.mex", "/home/u/R/4.3/glmnet/libs/glmnet.so",
        "/home/u/octave/nan-3.7.0/x86_64-pc-linux-gnu-api-v57/covm.mex",
        "/home/u/miniconda3/envs/x/lib/libgsl.so", "/apps/MATLAB/R2024a/toolbox/images/imfilter_mex.mexa64"};
    static const char *const mine[] = {"/home/u/toolbox/fir.mexa64", "/home/u/libs/fir.mex",
                                       "/home/u/libs/libcore.so", "/home/u/pkg/src/pkg.so",
                                       "/home/u/anaconda-study/lib/libcore.so"};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        assert_true(owner_is_installer(theirs[i]));
    for (size_t i = 0; i < COUNT_OF(mine); i++)
        assert_false(owner_is_installer(mine[i]));
}

TEST(a_library_is_well_known_by_its_whole_name)
{
    static const char *const theirs[] = {
        "libopenblasp-r0.3.21.so",      "libblas.so.3",       "libRlapack.so",  "liblapacke.so.3",
        "libscipy_openblas64_-ff65.so", "libmpi_mpifh.so.40", "libcudart.so.12"};
    static const char *const mine[] = {"libmatrixblast.so", "libblastwave.so.1", "libcudakernels.so",
                                       "libmpiano.so"};
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        assert_true(library_is_well_known(theirs[i]));
    for (size_t i = 0; i < COUNT_OF(mine); i++)
        assert_false(library_is_well_known(mine[i]));
}

TEST(an_inner_function_gives_the_name_that_the_user_wrote)
{
    static const char *const names[][2] = {{"arma::glue_solve_gen_default::apply", "arma::solve"},
                                           {"arma::op_sort_vec::apply", "arma::sort"},
                                           {"arma::glue_join_cols::apply_noalias", "arma::join_cols"},
                                           {"arma::op_htrans::apply_mat", "arma::trans"},
                                           {"_gfortran_matmul_r8", "matmul"},
                                           {"_gfortran_internal_pack", ""}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *job = activity_job_of(names[i][0]);
        assert_string_equal(job ?: "", names[i][1]);
    }
}

TEST(a_bare_name_is_what_people_say)
{
    static const char *const names[][2] = {
        {"pow", "pow"},
        {"void std::sort<double*, less<int> >(double*, double*)", "std::sort"},
        {"std::vector<int, std::allocator<int> >::operator[](unsigned long) const",
         "std::vector::operator[]"},
        {"Eigen::internal::gebp_kernel<double, 4>::operator()(long)",
         "Eigen::internal::gebp_kernel::operator()"},
        {"arma::Mat<double>& arma::Mat<double>::operator=<arma::Row<double> >(int)", "arma::Mat::operator="},
        {"arma::Mat<double>::operator-=<int>(int)", "arma::Mat::operator-="},
        {"big::operator<<=(int)", "big::operator<<="},
        {"operator new(unsigned long)", "operator new"},
        {"(anonymous namespace)::helper(int)", "helper"},
        {"_ZNK4Rcpp14no_init_vectorcvNS_6VectorIXT_ET0_EE", "Rcpp::no_init_vector"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *bare = demangle_bare(names[i][0]);
        assert_string_equal(bare, names[i][1]);
    }
}

TEST(the_last_statement_of_an_r_script_is_found)
{
    static const struct {
        const char *text;
        unsigned line;
    } cases[] = {{"a <- 1\nb <- f(2)\n", 2},
                 {"a <- 1\r\n\r\n# (\r\nd %>%\r\n  filter(x) |>\r\n  g()\r\n", 4},
                 {"a\nfor (i in 1:3)\n  if (i)\n    f(i)\n", 2},
                 {"f <- function(x)\n{\n  x\n}\nf(\n'}\\'\n', `(`)\n", 5},
                 {"a; b <-\n  2\n", 1},
                 {"if (a) {\n} else\n  b\n", 1},
                 {"g <- \\(x)\n  x\nrepeat\n  break", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(outline_done) struct outline outline = {0};
        host_with_id("r")->outline(cases[i].text, &outline);
        assert_int_equal(outline_statement_at(&outline, UINT32_MAX)->first_line, cases[i].line);
    }
}

TEST(a_wrapper_leads_to_its_functions_declaration)
{
    char *lines[] = {
        "double sum(int);", "// [[Rcpp::export]]", "double col_sum(NumericVector x) {", "// [[Rcpp::export]]",
        "double",           "sum (int n)"};
    const struct host *r = host_with_id("r");
    assert_int_equal(r->line_wrapped_by("sourceCpp_12_sum", lines, COUNT_OF(lines)), 6);
    assert_int_equal(r->line_wrapped_by("_tools_col_sum", lines, COUNT_OF(lines)), 3);
    assert_int_equal(r->line_wrapped_by("R_init_tools", lines, COUNT_OF(lines)), 0);
}

RUN_TESTS(cmocka_unit_test(headers_of_libraries_are_told_from_the_users),
          cmocka_unit_test(the_folders_of_installers_are_known),
          cmocka_unit_test(a_library_is_well_known_by_its_whole_name),
          cmocka_unit_test(an_inner_function_gives_the_name_that_the_user_wrote),
          cmocka_unit_test(a_bare_name_is_what_people_say),
          cmocka_unit_test(the_last_statement_of_an_r_script_is_found),
          cmocka_unit_test(a_wrapper_leads_to_its_functions_declaration))
