#include "profile/model/activity.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/hosts/hosts.h"

#include <string.h>

unsigned activities_of_module(const char *file_name)
{
    if (text_matches(file_name, "lib@(gomp|omp|iomp5)[.-]*"))
        return ACTIVITY_OPENMP;
    /* Links in the path have been followed, and no fast BLAS is named with the reference's version. */
    if (text_matches(file_name, "@(libblas.so.3.[0-9]*|libRblas.so|librefblas*)"))
        return ACTIVITY_REFERENCE_BLAS;
    return text_matches(file_name, "@(libc[.-]|libpthread|libstdc++|?vdso)*") ? ACTIVITY_RUNTIME : 0;
}

static unsigned activities_of_name(const char *name)
{
    static const struct {
        enum activity activity;
        const char *pattern;
    } known[] = {
        {ACTIVITY_LOCKING,
         "*(_)@(pthread_@(mutex|spin|rwlock)_*lock*|lll_lock_*|mtx_?(un)lock|kmpc_?(end_)critical*)"},
        {ACTIVITY_LOCKING, "@(GOMP_@(critical|atomic)_*|omp_?(un)set_?(nest_)lock*|std::*mutex::*lock*)"},
        {ACTIVITY_UNLOCKING, "@(*[_:]unlock*|GOMP_*_end|omp_unset_*|*kmpc_end_critical*)"},
        {ACTIVITY_SPINNING, "@(pthread_spin_lock|*(_)sched_yield)"},
        {ACTIVITY_JOINING,
         "*(_)@(pthread_@(*join*|cond_*wait*|barrier_wait)|?(new_)sem_*wait*|*sleep|thrd_join)"},
        {ACTIVITY_JOINING, "std::@(thread::join|condition_variable*::*wait*|*futex_wait_until*)"},
        {ACTIVITY_SLEEPING, "*(_)@(pthread_*@(timed|clock)@(wait|join)*|?(new_)sem_*wait*|*sleep)"},
        {ACTIVITY_IDLING,
         "@(blas_thread_server|exec_blas_async_wait|GOMP_barrier|gomp_*barrier_wait*|__kmp*_barrier*)"},
        {ACTIVITY_ALLOCATING,
         "?(__libc_)@(malloc|calloc|realloc|free|cfree|*memalign|m?(un)map?(64)|operator @(new|delete)*)"},
        {ACTIVITY_APPENDING, "arma::@(Mat|Col|Row)::@(insert|shed)_@(row|col)*"},
        {ACTIVITY_RESIZING,
         "@(?(__libc_)realloc|Eigen::*::conservativeResize|arma::@(op_resize|glue_join_*)::apply*)"},
        {ACTIVITY_RESIZING, "std::vector::reserve"},
    };
    unsigned activities = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        activities |= text_matches(name, known[i].pattern) ? known[i].activity : 0;
    return activities;
}

static unsigned activities_known_to_hosts(const char *name)
{
    static const struct {
        enum activity activity;
        enum host_name what;
    } known[] = {
        {ACTIVITY_COERCING, NAME_OF_COERCION},    {ACTIVITY_IMPORTING, NAME_OF_ARGUMENT_IMPORTER},
        {ACTIVITY_APPENDING, NAME_OF_APPENDER},   {ACTIVITY_RESIZING, NAME_OF_RESIZER},
        {ACTIVITY_RAISING, NAME_OF_ERROR_RAISER}, {ACTIVITY_TAKING_GLOBAL_LOCK, NAME_OF_GLOBAL_LOCK_TAKER}};
    unsigned activities = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        activities |= hosts_recognise(known[i].what, name) ? known[i].activity : 0;
    for (const struct host *const *host = hosts; *host; host++)
        if ((*host)->collector && strcmp((*host)->collector->function, name) == 0)
            activities |= ACTIVITY_COLLECTING;
    return activities;
}

unsigned activities_of_function(const char *bare_name, const char *module_path, bool is_hosts)
{
    const char *module = text_file_name(module_path);
    unsigned activities =
        activities_of_module(module) | activities_of_name(bare_name) | activities_known_to_hosts(bare_name);
    if (is_hosts && hosts_recognise(NAME_OF_ARGUMENT_COPIER, bare_name))
        activities |= ACTIVITY_COPYING;
    else if (is_hosts && (hosts_recognise(NAME_OF_CALLBACK, bare_name) ||
                          hosts_recognise(NAME_OF_INTERPRETER_LIBRARY, module)))
        activities |= ACTIVITY_CALLBACK;
    return activities;
}

unsigned activities_below(unsigned callers, unsigned own)
{
    unsigned passed = own & (ACTIVITY_RUNTIME | ACTIVITY_OPENMP) ? ACTIVITY_SPINNING - 1 : LASTING_ACTIVITIES;
    return own | (callers & passed);
}

bool activity_name_is_vague(const char *bare_name)
{
    return text_matches(bare_name,
                        "@(Eigen|arma)::*::@(operator*|Matrix|Array|SparseMatrix|Ref|Mat|Col|Row|Cube)") ||
           text_matches(bare_name, "Eigen::@(internal|DenseBase|PlainObjectBase)::*") ||
           hosts_recognise(NAME_OF_VAGUE_FUNCTION, bare_name);
}

/* Armadillo computes sort(x) in op_sort::apply, and join_cols(a, b) in glue_join_cols::apply. */
static char *function_of_armadillo(const char *bare_name)
{
    char *name = text_format("arma::%s", strchr(bare_name, '_') + 1);
    *strstr(name, "::apply") = '\0';
    char *variant = strstr(name, "_gen") ?: strstr(name, "_spd") ?: strstr(name, "_vec");
    if (variant)
        *variant = '\0';
    return name;
}

char *activity_job_of(const char *bare_name)
{
    static const struct {
        const char *pattern, *job;
    } jobs[] = {
        {"Eigen::internal::@(gebp_kernel|gemm_*|parallelize_gemm|general_matrix_*_product|generic_product_"
         "impl*)*",
         "Eigen's matrix product"},
        {"Eigen::internal::compute_inverse*", "Eigen's matrix inverse"},
        {"Eigen::*::_solve_impl*", "Eigen's solve"},
        {"arma::glue_times*::apply*", "Armadillo's matrix product"},
        {"arma::op_[hs]trans*::apply*", "arma::trans"},
        {"std::__introsort_loop", "std::sort"},
        {"std::__introselect", "std::nth_element"},
    };
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        if (text_matches(bare_name, jobs[i].pattern))
            return text_copy(jobs[i].job);
    for (const struct host *const *host = hosts; *host; host++)
        if ((*host)->job_of && (*host)->job_of(bare_name))
            return text_copy((*host)->job_of(bare_name));
    if (text_matches(bare_name, "_gfortran_+([a-z_])_[cilr]+([0-9])"))
        return text_format("%.*s", (int)(strrchr(bare_name, '_') - bare_name - strlen("_gfortran_")),
                           bare_name + strlen("_gfortran_"));
    if (text_matches(bare_name, "arma::@(op|glue)_*::apply*"))
        return function_of_armadillo(bare_name);
    return NULL;
}
