#include "symbols/libraries.h"

#include "base/text.h"
#include "symbols/hosts/hosts.h"

#include <string.h>

const char *library_path_among_packages(const char *path)
{
    const char *folder = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    return folder ? strchr(folder + 1, '/') + 1 : NULL;
}

bool library_is_system_path(const char *path)
{
    return library_path_among_packages(path) ||
           text_matches(path, "/@(usr/@(include|share|lib*|bin|sbin|src/debug)|lib?(64)|bin|nix/store)/*") ||
           text_matches(path, "/usr/local/@(include|share|lib*|cuda*)/*") ||
           text_matches(path, "*/@(spack/opt|easybuild|conda-bld)/*") ||
           text_matches(path, "*/?(.)@(*conda?([23])|miniforge?(3)|*mamba*)/?(envs/*/)@(lib|include)/*");
}

bool library_is_well_known(const char *file_name)
{
    return text_matches(file_name,
                        "lib@(c|m|mvec|pthread|stdc++|c++|c++abi|gcc_s|gfortran|quadmath|gomp|omp|iomp5|"
                        "tbb*|*@(blas|lapack)?([eop]|64*|_*|Lt|trampoline)|mkl_*|fftw3*|jemalloc|tcmalloc*|"
                        "mpi?(ch|cxx|fort|_*)|cuda?(rt))[.-]*");
}

bool library_is_mpi(const char *file_name)
{
    return text_matches(file_name, "lib?(mw)mpi?(ch*|cxx|fort*|_*)[.-]*");
}

bool library_is_runtime(const char *file_name)
{
    return text_matches(file_name,
                        "@(lib@(c|m|mvec|dl|rt|pthread|stdc++|c++|c++abi|gcc_s|jemalloc|tcmalloc*)[.-]*|"
                        "ld-*|?vdso?)");
}

static bool is_header(const char *path)
{
    const char *name = text_file_name(path);
    return !strchr(name, '.') || text_matches(name, "*.@(h|hh|hpp|hxx|h++|ipp|tcc|tpp|inl|cuh)");
}

/* A project may itself lie in a folder with a library's name, so the folders above its module do not count.
 */
static const char *below_shared_folders(const char *path, const char *module_path)
{
    const char *rest = path;
    for (size_t i = 0; path[i] && path[i] == module_path[i]; i++)
        rest = path[i] == '/' ? path + i : rest;
    return rest;
}

bool library_has_source(const char *path, const char *module_path)
{
    if (text_matches(path, "*/@(include/c++|lib/gcc|lib?(64)/clang)/*") ||
        hosts_recognise(NAME_OF_LIBRARY_HEADER, path))
        return true;
    if (!is_header(path))
        return false;
    return library_is_system_path(path) || text_matches(path, "*/cuda*/include/*") ||
           text_matches(below_shared_folders(path, module_path),
                        "?(*/)@(Eigen|armadillo_bits|boost|thrust|cub|xtensor|xsimd|tbb|"
                        "third?([-_])party|3rdparty|vendor|_deps)/*");
}

bool library_has_function(const char *bare_name)
{
    return text_matches(bare_name, "@(std|__gnu_cxx|__gnu_parallel|Eigen|arma|boost|thrust|cub|xt|tbb)::*") ||
           hosts_recognise(NAME_OF_LIBRARY_FUNCTION, bare_name);
}

bool library_function_is_slight(const char *bare_name, const char *path)
{
    if (path &&
        (text_matches(text_file_name(path), "@(*intrin.h|cmath|std_abs.h|move.h|*_fortified.h|stdio2.h)") ||
         text_matches(text_file_name(path), "stl_iterator.h")))
        return true;
    return !strstr(bare_name, "map::") && !strstr(bare_name, "distribution::") &&
           !strstr(bare_name, "engine::") && !strstr(bare_name, "Function") &&
           !strstr(bare_name, "function") &&
           text_matches(bare_name,
                        "*::@(operator\\[\\]|operator\\(\\)|operator->|at|elem|xelem|coeff|coeffRef|size|"
                        "rows|cols|nrow|ncol|data|begin|end|min|max|swap|real|imag)");
}
