#include "symbols/hosts/python_dispatchers.h"

#include "base/memory.h"
#include "symbols/arch/cross_references.h"
#include "symbols/exports.h"
#include "symbols/frame_table.h"

#include <string.h>

/* Constants lie in the last segment that cannot be written, or with lld in the first. */
static bool has_constant_text(const struct image *image, const char *text)
{
    const Elf64_Phdr *ends[2] = {0};
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            ends[ends[0] != NULL] = segment;
    struct image_piece piece;
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i]; i++)
        for (piece.size = 0; image_next_piece(image, ends[i], &piece);)
            if (memmem(piece.bytes, piece.size, text, strlen(text)))
                return true;
    return false;
}

/* Lists the pointers through which the module calls the functions of Python's that allocate a callable. */
static size_t find_allocators(struct image *image, const char *module, bool is_of_cython, uint64_t pointers[])
{
    size_t count = 0;
    if (strcmp(module, "_multiarray_umath") == 0)
        pointers[count++] = image_pointer_for_import(image, "_PyObject_GC_New");
    if (image_imports(image, "PyInstanceMethod_New") && image_imports(image, "PyCapsule_New")) {
        pointers[count++] = image_pointer_for_import(image, "PyCMethod_New");
        pointers[count++] = image_pointer_for_import(image, "PyCFunction_NewEx");
    }
    if (!is_of_cython && image_imports(image, "PyUnicode_InternFromString") &&
        image_imports(image, "PyCapsule_New") && has_constant_text(image, "nanobind.nb_func")) {
        pointers[count++] = image_pointer_for_import(image, "PyType_GenericAlloc");
        pointers[count++] = image_pointer_for_import(image, "_PyObject_GC_NewVar");
    }
    return count;
}

uint64_t *python_dispatchers_find(struct image *image, const struct initial_data *data, const char *module,
                                  bool is_of_cython, size_t *count)
{
    uint64_t pointers[5], *candidates = NULL;
    size_t pointer_count = find_allocators(image, module, is_of_cython, pointers), call_count = 0;
    AUTO_FREE uint64_t *calls =
        pointer_count ? cross_references_to_imports(image, pointers, pointer_count, &call_count) : NULL;
    struct frame_record maker = {0};
    *count = 0;
    for (size_t i = 0; i < call_count; i++) {
        if (range_holds(maker.function, calls[i]) || !frame_table_find(image, calls[i], &maker))
            continue;
        size_t used_count;
        AUTO_FREE uint64_t *used = cross_references_from(image, maker.function, &used_count);
        /* The code may also load the address from a constant. */
        for (size_t j = 0; j < used_count; j++)
            *APPEND(candidates, *count) = initial_pointer(data, used[j]) ?: used[j];
    }
    return candidates;
}
