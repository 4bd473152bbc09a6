#include "profile/update/mpi_waits.h"

#include "base/memory.h"
#include "symbols/demangle.h"

#include <fnmatch.h>

static const char *name_at(struct model *model, const struct event_frame *frame)
{
    uint32_t function = model_function_at(model, frame);
    return ((const struct function *)table_row(&model->stacks.functions, function))->name;
}

/* The names have another case and ending in Fortran. A program waits by testing or probing in a loop too. */
static bool can_wait(const char *name)
{
    static const char pattern[] =
        "?([po])mpi_@(wait*|test?(all|any|some)|?(i)?(m)probe|barrier|?(m)recv|?(s)send|sendrecv*|bcast|"
        "?(neighbor_)@(?(all)gather|scatter|alltoall)?([vw])|?(all)reduce|reduce_scatter*|?(ex)scan|"
        "win_@(fence|wait|lock*|flush*)|comm_@(split*|dup|create|disconnect)|finalize)?(_c|_f|_f08*)*(_)";
    return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Copying a message and reducing it are work. The C library's versions of memcpy have no exported names. */
static bool moves_data(const struct model_module *module, const char *name)
{
    if (text_matches(module->name, "libc[.-]*"))
        return demangle_is_address(name) ||
               text_matches(name, "*(_)@(mem@(cpy|move)*|process_vm_*|readv|writev)");
    return module->watched || text_starts_with(module->name, "mca_op_") ||
           text_matches(name, "@(ompi_op_*|opal_*pack*|MPIR_@(SUM|PROD|MAX|MIN))");
}

static struct mpi_name judge(struct model *model, const struct model_module *module, const char *name)
{
    size_t known = model->mpi_names.count;
    struct mpi_name *row =
        table_intern_row(&model->mpi_names, &(struct mpi_name){.name = name, .module = module->id});
    if (model->mpi_names.count > known)
        *row = (struct mpi_name){name, module->id, can_wait(name), moves_data(module, name)};
    return *row;
}

bool mpi_is_waiting(struct model *model, const struct event_frame *frames, size_t count)
{
    for (size_t i = model->has_mpi ? count : 0; i-- > 0;) {
        const struct model_module *module = model_module(model, frames[i].module);
        if (!module || !module->is_mpi)
            continue;
        /* MPICH's functions jump to code that has no name, so the caller is asked what it called. */
        const char *called =
            i + 1 < count
                ? model_name_called(model, table_intern(&model->stacks.locations, &frames[i + 1]), module->id)
                : NULL;
        const struct model_module *innermost = model_module(model, frames->module);
        return judge(model, module, called ?: name_at(model, &frames[i])).can_wait &&
               !(innermost && judge(model, innermost, name_at(model, frames)).moves_data);
    }
    return false;
}
