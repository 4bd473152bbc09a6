#include "symbols/hosts/python.h"

#include "base/memory.h"
#include "symbols/hosts/python_entries.h"
#include "symbols/hosts/python_names.h"
#include "symbols/hosts/python_script.h"
#include "symbols/hosts/python_stack.h"

#include <string.h>

#define EVALUATOR "_PyEval_EvalFrameDefault"

/* Python may be libpython or part of any program. An extension may keep its functions in a library that
 * Python never imports, so whatever uses the API is one. */
static void inspect(struct image *image, const char *path, struct module_role *role)
{
    if (image_exports(image, EVALUATOR)) {
        role->host = &python_host;
        role->calls_routines = true;
    } else if (!role->host && !role->is_part_of_host && !role->entry_count &&
               (image_imports_like(image, "Py") || image_imports_like(image, "_Py"))) {
        AUTO_FREE char *name = python_module_name(path), *start = text_format("PyInit_%s", name);
        role->library_of = &python_host;
        /* A notebook's threads sleep in pyzmq, and greenlet's functions are Python's flow of control. */
        role->is_part_of_host = strstr(path, "/lib-dynload/") || strstr(path, "-packages/zmq/") ||
                                strstr(path, "-packages/greenlet/");
        role->is_extension = image_exports(image, start);
    }
}

static char *rebuild_command(const struct build *build)
{
    const char *options = build->options;
    return text_format(
        "%s added to the compiler's options. For pip or setup.py, set CFLAGS and CXXFLAGS to "
        "'%s%s'.%s",
        options, strstr(options, "-O") ? "" : "-O2 ", options,
        strcmp(options, "-g") == 0
            ? " With CMake, build as RelWithDebInfo, since pybind11 and nanobind strip a Release."
            : "");
}

static char *reload_advice(const char *module_path)
{
    (void)module_path;
    return text_copy("Python never loads an extension again, so restart it, or the notebook's kernel");
}

static bool is_memory_map(const char *map)
{
    return strstr(map, "/libpython3") || strstr(map, "/bin/python3");
}

static bool is_script(const char *path)
{
    return text_ends_with(path, ".py") || text_starts_with(path, "<ipython-input-");
}

static bool is_library_header(const char *path)
{
    return text_matches(path, "*/@(include/@(python3*|pybind11|nanobind|numpy)|nanobind/src|f2py/src)/*") ||
           text_matches(text_file_name(path), "fortranobject.[ch]");
}

static bool is_library_function(const char *name)
{
    return text_matches(name, "@(pybind11|nanobind)::*");
}

static bool is_error_raiser(const char *name)
{
    return text_matches(name, "@(PyErr_*|__Pyx_@(Raise|AddTraceback)*)");
}

static bool is_coercion(const char *name)
{
    return text_matches(name, "@(PyArray_@(?(Check)FromAny*|FromArray)|?(nd)array_from_pyobj|"
                              "pybind11::array_t::@(ensure|raw_array_t))");
}

static bool is_argument_importer(const char *name)
{
    return text_matches(name, "@(pybind11|nanobind)::detail::*_caster::@(load|from_python|convert_*)");
}

static bool is_callback(const char *name)
{
    return text_matches(name, "@(" EVALUATOR "*|_PyFunction_Vectorcall|PyEval_EvalCode*)");
}

static bool takes_gil(const char *name)
{
    return text_matches(name, "@(PyEval_@(Restore|Acquire)Thread|PyGILState_Ensure|take_gil)");
}

static char *coercion_advice(const char *type)
{
    (void)type;
    return text_copy("Convert it once in the script, to the type and order that the function takes: "
                     "numpy.ascontiguousarray(x, dtype=float) for C, and numpy.asfortranarray for Fortran.");
}

static const char *leak_advice(const char *module_name, bool is_on_error)
{
    (void)module_name;
    return is_on_error ? "Check each path that returns NULL."
                       : "If an object's deallocator does that, let Python exit under mextop to show it.";
}

static const struct heap_pattern heap_patterns[] = {
    {"PyMem_Free", HEAP_FREE},
    {"PyMem_Realloc", HEAP_REALLOC},
    {"PyMem_Malloc", HEAP_MALLOC},
    {"PyMem_Calloc", HEAP_CALLOC},
};

static bool may_be_heap_function(const char *symbol)
{
    return text_starts_with(symbol, "PyMem_");
}

static const struct heap_api heap_api = {heap_patterns, COUNT_OF(heap_patterns), may_be_heap_function, NULL,
                                         true};

static const char *releaser_of(const char *allocator)
{
    return text_matches(allocator, "PyMem_@(Malloc|Calloc|Realloc)") ? "PyMem_Free" : NULL;
}

static const char *allocator_advice(const char *allocator)
{
    return text_matches(allocator, "@(PyArray_*|PyDataMem_*)")
               ? "Give up your reference to the array with Py_DECREF."
               : NULL;
}

static bool is_constructor(const char *entry)
{
    return text_ends_with(entry, ".__init__");
}

static const struct check_words check_words = {
    .unchecked = "Python's own objects and reference counts, blocks from PyMem_Malloc, writes to "
                 "arguments, and calls of the API without the GIL",
};

static bool allocates_for_caller(const char *package, const char *function)
{
    (void)function;
    return strcmp(package, PYTHON_MADE_UP_CODE) == 0;
}

static const struct collector_facts collector = {
    "gc_collect_main",
    NULL,
    "Python's garbage collector",
    "Make fewer Python objects, as by returning a numpy array in place of many lists or tuples. Or collect "
    "less "
    "often, with gc.set_threshold(100000).",
    "Keep numbers in numpy arrays instead of many small lists, tuples or objects. Or collect less often: "
    "call "
    "gc.set_threshold(100000), and keep gc.collect() out of loops.",
    allocates_for_caller};

static enum landmark landmark_of(const char *symbol)
{
    return strcmp(symbol, EVALUATOR) == 0 ? LANDMARK_SCRIPT_CALL : LANDMARK_NONE;
}

static bool has_own_frame(const struct script_stack *stack)
{
    for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        if (frame->file && !python_is_installed_file(frame->file))
            return true;
    return false;
}

static const struct global_lock gil = {
    .job = "waiting for the GIL",
    .advice = "Only one thread runs Python code at a time. Use processes in place of threads, as with "
              "ProcessPoolExecutor or joblib, or have the work done by functions that release the GIL.",
    .extension_advice =
        "Release the GIL around its work, with Py_BEGIN_ALLOW_THREADS, Cython's `with nogil` or "
        "gil_scoped_release."};

static const struct script_support scripts = {
    .evaluator = EVALUATOR,
    .open = python_stack_open,
    .landmark_of = landmark_of,
    .has_own_frame = has_own_frame,
    .runs_on_many_threads = true,
    .global_lock = &gil,
    .proven_versions = "3.9 to 3.15",
    .loop_advice = "Work on whole arrays with numpy, or compile the loop with Numba or Cython."};

const struct host python_host = {
    .id = "python",
    .title = "Python",
    .program = "python3",
    .extension = "extension module",
    .how_to_load = "it is not in the standard library, which counts as Python itself",
    .is_embeddable = true,
    .has_native_library = true,
    .inspect = inspect,
    .find_entries = python_entries_find,
    .module_name = python_module_name,
    .rebuild_command = rebuild_command,
    .reload_advice = reload_advice,
    .recognises =
        {
            [NAME_OF_MEMORY_MAP] = is_memory_map,
            [NAME_OF_INSTALLED_FILE] = python_is_installed_file,
            [NAME_OF_SCRIPT] = is_script,
            [NAME_OF_LIBRARY_HEADER] = is_library_header,
            [NAME_OF_LIBRARY_FUNCTION] = is_library_function,
            [NAME_OF_ERROR_RAISER] = is_error_raiser,
            [NAME_OF_COERCION] = is_coercion,
            [NAME_OF_ARGUMENT_IMPORTER] = is_argument_importer,
            [NAME_OF_CALLBACK] = is_callback,
            [NAME_OF_GLOBAL_LOCK_TAKER] = takes_gil,
        },
    .array_owner = "Python's",
    .heap_api = &heap_api,
    .is_constructor = is_constructor,
    .name_in_source = python_name_in_source,
    .allocator_advice = allocator_advice,
    .releaser_of = releaser_of,
    .leak_advice = leak_advice,
    .check_words = &check_words,
    .coercion_advice = coercion_advice,
    .import_advice = "Take it as a type that shares numpy's memory, such as py::array_t, nb::ndarray or "
                     "Eigen::Ref, and pass an array.",
    .collector = &collector,
    .uncounted_code =
        "imports, the properties of pybind11 and nanobind, and functions that stand in no table",
    .has_busy_packages = true,
    .scripts = &scripts,
    .outline = python_outline,
};
