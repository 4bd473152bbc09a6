#include "symbols/hosts/mex.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const struct {
    const char *symbol;
    bool takes_error_handler;
    enum caller_style style;
} gateways[] = {
    {"mexFunctionAdapter", true, STYLE_NONE},
    {"mexFunction", false, STYLE_MEX},
    {"mexfunction_", false, STYLE_FORTRAN_MEX},
};

/* Each of these gives two patterns, for the versions with 64-bit indexes and for those with 32. */
// clang-format off
#define IN_C(names, function) \
    {names "?(_interleaved|_730|_800)", function}, {names "_700", (function) | HEAP_WITH_32_BITS}
#define IN_FORTRAN(names, function) \
    {names "@(730|800)?(_)", (function) | HEAP_IN_FORTRAN}, \
    {names "?(700)?(_)", (function) | HEAP_IN_FORTRAN | HEAP_WITH_32_BITS}
// clang-format on

static const struct heap_pattern heap_patterns[] = {
    IN_C("mxFree", HEAP_HOST_FREE),
    IN_FORTRAN("mxfree", HEAP_HOST_FREE),
    IN_C("mxDestroyArray", HEAP_DESTROY_ARRAY),
    IN_FORTRAN("mxdestroyarray", HEAP_DESTROY_ARRAY),
    IN_C("mxRealloc", HEAP_HOST_REALLOC),
    IN_FORTRAN("mxrealloc", HEAP_HOST_REALLOC),
    IN_C("mxMalloc", HEAP_HOST_MALLOC),
    IN_FORTRAN("mxmalloc", HEAP_HOST_MALLOC),
    IN_C("mxCalloc", HEAP_HOST_CALLOC),
    IN_FORTRAN("mxcalloc", HEAP_HOST_CALLOC),
    IN_C("mxArrayTo?(UTF8)String", HEAP_HOST_STRING),
    IN_C("@(mxCreate?(Uninit)@(Cell|Char|Double|Logical|Numeric|Struct)@(Array|Matrix|Scalar)|mxCreate@("
         "String|"
         "StringFromNChars|Sparse|SparseLogicalMatrix|CharMatrixFromStrings))",
         HEAP_HOST_CREATE),
    IN_FORTRAN("@(mxcreate@(cell|char|double|numeric|struct)@(array|matrix|scalar)|mxcreate@(string|sparse|"
               "charmatrixfromstrs))",
               HEAP_HOST_CREATE),
    IN_C("mxDuplicateArray", HEAP_HOST_DUPLICATE),
    IN_FORTRAN("mxduplicatearray", HEAP_HOST_DUPLICATE),
    IN_C("mexMakeMemoryPersistent", HEAP_KEEP_MEMORY),
    IN_FORTRAN("mexmakememorypersistent", HEAP_KEEP_MEMORY),
    IN_C("mexMakeArrayPersistent", HEAP_KEEP_ARRAY),
    IN_FORTRAN("mexmakearraypersistent", HEAP_KEEP_ARRAY),
    IN_C("mxSetCell", HEAP_SET_CELL),
    IN_FORTRAN("mxsetcell", HEAP_SET_CELL),
    IN_C("mxSetField", HEAP_SET_FIELD),
    IN_FORTRAN("mxsetfield", HEAP_SET_FIELD),
    IN_C("mxSetFieldByNumber", HEAP_SET_FIELD_BY_NUMBER),
    IN_FORTRAN("mxsetfieldbynumber", HEAP_SET_FIELD_BY_NUMBER),
    IN_C("mxGet@(Pr|Data|Chars|Logicals|?(Complex)@(Double|Single|@(Int|Uint)@(8|16|32|64))s)",
         HEAP_GET_DATA),
    IN_FORTRAN("mxget@(pr|data|?(complex)@(double|single|?(u)int@(8|16|32|64))s)", HEAP_GET_DATA),
    IN_C("mxGet@(Dimensions|Pi|ImagData|Ir|Jc)", HEAP_GET_PART),
    IN_C("mxGet@(N|NumberOfDimensions)", HEAP_GET_SIZE),
    IN_C("mxSet@(Pr|Pi|Data|ImagData|Ir|Jc|?(Complex)@(Double|Single|@(Int|Uint)@(8|16|32|64))s)",
         HEAP_SET_DATA),
    {"mex@(Printf|@(Err|Warn)Msg*|CallMATLAB*|EvalString*|@(Get|Put)Variable*)", HEAP_HOST_API},
    {"mex@(printf|@(err|warn)msg|callmatlab|evalstring|@(get|put)variable)*", HEAP_HOST_API},
};

static bool may_be_heap_function(const char *symbol)
{
    return text_starts_with(symbol, "mex") ||
           (text_starts_with(symbol, "mx") && strchr("ACDFGMRScdfgmrs", symbol[2]));
}

const struct heap_api mex_heap_api = {heap_patterns, COUNT_OF(heap_patterns), may_be_heap_function, NULL,
                                      false};

static const struct agent_function agent_functions[] = {MEX_FUNCTIONS(AGENT_FUNCTION)
                                                            OCT_FUNCTIONS(AGENT_FUNCTION)};

/* MATLAB's plain names may be for 32-bit sizes, or be missing. */
static const char *const preferred_suffixes[] = {"_730", "WithObject", "_800", NULL};
const struct agent_api mex_agent_api = {agent_functions, COUNT_OF(agent_functions), preferred_suffixes};

static char *without_extension(const char *file_name)
{
    const char *dot = strrchr(file_name, '.');
    return dot && dot != file_name ? text_format("%.*s", (int)(dot - file_name), file_name)
                                   : text_copy(file_name);
}

/* The largest is the entry. A C++ Data API file also exports an empty mexFunction, and some C files an empty
 * adapter, to satisfy the linker's list of exports. */
void mex_find_gateway(struct image *image, const char *file_name, struct module_role *role)
{
    struct address_range largest = {0}, code;
    size_t found = COUNT_OF(gateways);
    for (size_t i = 0; i < COUNT_OF(gateways) && !role->entry_count; i++) {
        if (image_find_export(image, gateways[i].symbol, &code) &&
            (found == COUNT_OF(gateways) || code.end - code.start > largest.end - largest.start)) {
            largest = code;
            found = i;
        }
    }
    if (found < COUNT_OF(gateways))
        *APPEND(role->entries, role->entry_count) =
            (struct entry_point){.name = without_extension(file_name),
                                 .symbol = text_copy(gateways[found].symbol),
                                 .code = largest,
                                 .kind = ENTRY_GATEWAY,
                                 .stack_arguments = gateways[found].takes_error_handler,
                                 .takes_error_handler = gateways[found].takes_error_handler};
}

void mex_mark_host_library(const struct host *host, struct image *image, struct module_role *role)
{
    role->is_part_of_host = true;
    if (image_exports(image, "mxMalloc"))
        role->api_of = host;
}

bool mex_is_file(const char *file_name)
{
    return strstr(file_name, ".mex");
}

bool mex_is_gateway(const char *function)
{
    return strcasecmp(function, "mexFunction") == 0 || strcmp(function, "mexfunction_") == 0;
}

bool mex_is_callback(const char *function)
{
    return text_starts_with(function, "mexCallMATLAB") || text_starts_with(function, "mexEvalString");
}

bool mex_is_error_raiser(const char *function)
{
    return text_matches(function, "@(mex@(Err|Warn)Msg|mex@(err|warn)msg)*");
}

char *mex_reload_advice(const char *module_path)
{
    const char *name = text_file_name(module_path);
    return text_format("Type `clear %.*s`", (int)strcspn(name, "."), name);
}

const char *mex_allocator_advice(const char *allocator)
{
    if (!text_starts_with(allocator, "mx") && !text_starts_with(allocator, "mex"))
        return NULL;
    return strcasestr(allocator, "alloc") || strstr(allocator, "ToString") || strstr(allocator, "UTF8")
               ? "The host frees nothing that is persistent, so release it with mxFree."
               : "The host frees nothing that is persistent or has been replaced in a cell or field, so "
                 "release it with mxDestroyArray.";
}

const char *mex_leak_advice(const char *module_name, bool is_on_error)
{
    if (!is_on_error || !mex_is_file(module_name))
        return NULL;
    return "Or use mxMalloc or a C++ container, which free themselves.";
}

enum caller_style mex_caller_style(enum entry_kind kind, const char *symbol)
{
    for (size_t i = 0; kind == ENTRY_GATEWAY && i < COUNT_OF(gateways); i++)
        if (strcmp(symbol, gateways[i].symbol) == 0)
            return gateways[i].style;
    return STYLE_NONE;
}
