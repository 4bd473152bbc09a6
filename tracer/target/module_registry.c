#include "tracer/target/module_registry.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/hosts/hosts.h"
#include "symbols/libraries.h"
#include "symbols/named_entries.h"
#include "tracer/arch/encoding.h"
#include "tracer/arch/far_jumps.h"
#include "tracer/os/mapped_file.h"
#include "tracer/target/hook_sites.h"
#include "wire/gpu.h"
#include "wire/stub.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* This identifies one state of a file on disk. The name is part of it, since hard links may name it
 * differently. */
struct file_key {
    uint64_t device, inode, size, name_hash;
    struct timespec modified, changed;
};

struct known_file {
    struct file_key key;
    const struct module *module;
};

/* Copies of one build under one name are one module. */
struct known_build {
    struct build_key {
        uint64_t name_hash, build_id_hash, content_hash, watched_from_the_start;
    } key;
    const struct module *module;
};

struct named_entry {
    uint64_t symbol_hash;
    struct entry *entry;
};

static void entry_free(struct entry *entry)
{
    entry_point_done(&entry->point);
    free(entry);
}

void module_registry_init(struct module_registry *registry, const struct tracer_options *options)
{
    *registry = (struct module_registry){.options = options};
    table_init(&registry->by_file, sizeof(struct file_key), sizeof(struct known_file));
    table_init(&registry->by_build, sizeof(struct build_key), sizeof(struct known_build));
    host_libraries_init(&registry->host_libraries);
}

static void record_free(struct module_record *record)
{
    struct module *module = &record->module;
    image_close(module->image);
    image_close(record->first_image);
    for (struct entry *entry = module->entries, *next; entry; entry = next) {
        next = entry->next;
        entry_free(entry);
    }
    for (size_t i = 0; i < record->named_by_calls.count; i++)
        entry_free(((struct named_entry *)table_row(&record->named_by_calls, i))->entry);
    table_done(&record->named_by_calls);
    far_jumps_done(&record->far_jumps);
    free(module->hooks);
    free(module->path);
    free(record);
}

void module_registry_done(struct module_registry *registry)
{
    for (size_t i = 0; i < registry->count; i++)
        record_free(registry->records[i]);
    free(registry->records);
    table_done(&registry->by_file);
    table_done(&registry->by_build);
    host_libraries_done(&registry->host_libraries);
    container_free_all(registry->containers);
}

/* The path has its links followed, so libblas.so.3 shows as libblas.so.3.11.0. The soname is tried too. */
static bool matches_a_pattern(const struct tracer_options *options, const struct module *module,
                              const struct module_role *role)
{
    struct image *image = module->image;
    AUTO_FREE char *imported = role->is_extension ? role->library_of->module_name(module->path) : NULL;
    char soname[256] = "";
    if (image->soname)
        image_read_name(image, image->soname, soname, sizeof soname);
    for (size_t i = 0; i < options->module_pattern_count; i++) {
        const char *pattern = options->module_patterns[i];
        AUTO_FREE char *file = strchr(pattern, '/') ? realpath(pattern, NULL) : NULL;
        if (fnmatch(pattern, text_file_name(module->path), 0) == 0 ||
            fnmatch(pattern, module->path, 0) == 0 || (*soname && fnmatch(pattern, soname, 0) == 0) ||
            (imported && fnmatch(pattern, imported, 0) == 0) || (file && strcmp(file, module->path) == 0))
            return true;
    }
    return false;
}

static bool needs_ptrace(const struct module *module)
{
    static const char *const tracers[] = {"strace",      "ltrace", "gdb",   "gdbserver",
                                          "lldb-server", "rr",     "mextop"};
    for (size_t i = 0; i < COUNT_OF(tracers); i++)
        if (strcmp(text_file_name(module->path), tracers[i]) == 0)
            return true;
    return image_exports(module->image, "__lsan_do_leak_check");
}

/* Users rebuild watched files, and `cp` rewrites them in place. If no copy can be made, the open file is
 * still good for every other way of replacing it. */
static void keep_a_copy(struct module_record *record)
{
    struct module *module = &record->module;
    if (module_is_huge(module) || module->traits.is_installed)
        return;
    struct error ignored;
    int fd = file_snapshot(module->image->fd);
    struct image *copy = fd < 0 ? NULL : image_open(fd, &ignored);
    if (!copy)
        return;
    /* Once the module is registered, the reporter may be reading the old one. */
    if (module->id)
        record->first_image = module->image;
    else
        image_close(module->image);
    module->image = copy;
}

void module_registry_watch(struct module_registry *registry, const struct module *module)
{
    struct module_record *record = module_registry_record(registry, module);
    if (module->watched || registry->options->module_pattern_count)
        return;
    keep_a_copy(record);
    record->module.watched = true;
    record->is_reported = false;
}

/* Nothing at a function tells by which of several names it was called. */
static void add_name(struct entry *entry, const char *name)
{
    AUTO_FREE char *all = text_format("|%s|", entry->point.name);
    AUTO_FREE char *one = text_format("|%s|", name);
    if (!entry->loop.is_unconfirmed && strstr(all, one))
        return;
    AUTO_FREE char *old = entry->point.name;
    entry->point.name = entry->loop.is_unconfirmed ? text_copy(name) : text_format("%s|%s", old, name);
    entry->loop.is_unconfirmed = entry->loop.is_reported = false;
}

/* `rivals` is the part of the module's list that may have an entry at the same address. */
static void add_entry(struct module_registry *registry, struct module *module, struct entry_point point,
                      struct entry *rivals)
{
    uint32_t id = 0;
    for (struct entry *known = rivals; known; known = known->next) {
        if (known->point.code.start == point.code.start) {
            if (known->point.caller && !known->point.is_provisional && !point.is_provisional &&
                point.kind == ENTRY_ROUTINE)
                add_name(known, point.name);
            entry_point_done(&point);
            return;
        }
        if (point.kind == ENTRY_NAMED && known->point.kind == ENTRY_NAMED &&
            strcmp(known->point.name, point.name) == 0)
            id = known->id;
    }
    uint8_t start[ARCH_LANDING_PAD_SIZE] = {0};
    /* Landing pads matter only in a module that has them everywhere. That spares thousands of reads. */
    const struct entry *last = module->entries;
    if (!point.is_provisional || !last || last->site != last->point.code.start)
        image_peek(module->image, point.code.start, start, sizeof start);
    struct entry *entry = memory_zeroed(sizeof *entry);
    *entry = (struct entry){.point = point,
                            .module = module,
                            .id = id ?: ++registry->entry_count,
                            .site = point.code.start + arch_landing_pad_size(start, sizeof start),
                            .is_only_sampled =
                                point.is_provisional && (point.obstacle || !registry->options->probes),
                            .loop.is_unconfirmed = point.kind == ENTRY_UNCONFIRMED,
                            .next = module->entries};
    module->entries = entry;
}

void module_registry_add_entry(struct module_registry *registry, const struct module *module,
                               struct entry_point point)
{
    add_entry(registry, &module_registry_record(registry, module)->module, point, module->entries);
}

/* Every process and every run gives such an entry the same address, far above the module's own. */
static struct address_range made_up_code(uint64_t symbol_hash)
{
    uint64_t start = UINT64_C(1) << (HEAP_ADDRESS_BITS - 1) | symbol_hash >> (65 - HEAP_ADDRESS_BITS);
    return (struct address_range){start, start + 1};
}

struct entry *module_registry_entry_named(struct module_registry *registry, const struct module *module,
                                          const char *name, const char *symbol, struct address_range code,
                                          const struct entry_point *probed)
{
    uint64_t hash = table_hash(symbol, strlen(symbol), 0);
    struct named_entry *row =
        table_intern_row(&module_registry_record(registry, module)->named_by_calls, &hash);
    if (row->entry)
        return row->entry;
    struct entry_point point = *probed;
    point.name = text_copy(name);
    point.symbol = text_copy(symbol);
    point.code = code.end ? code : made_up_code(hash);
    row->entry = memory_zeroed(sizeof *row->entry);
    *row->entry = (struct entry){
        .point = point, .module = module, .id = ++registry->entry_count, .has_no_code = !code.end};
    return row->entry;
}

/* A provisional entry gives way to one that the user has named. There may be thousands, which all differ. */
static void add_entries(struct module_registry *registry, struct module *module, struct module_role *role)
{
    for (size_t i = 0; i < role->entry_count; i++)
        if (!role->entries[i].is_provisional)
            add_entry(registry, module, role->entries[i], module->entries);
    struct entry *others = module->entries;
    for (size_t i = 0; i < role->entry_count; i++)
        if (role->entries[i].is_provisional)
            add_entry(registry, module, role->entries[i], others);
    role->entry_count = 0;
}

static struct known_build *row_for_build(struct module_registry *registry, const struct module_record *record)
{
    const struct module *module = &record->module;
    const char *name = text_file_name(module->path), *build_id = module->image->build_id;
    struct build_key key = {table_hash(name, strlen(name), 0), table_hash(build_id, strlen(build_id), 0),
                            record->content_hash, module->watched};
    return table_intern_row(&registry->by_build, &key);
}

static struct module_traits find_traits(const struct module *module, const struct module_role *role)
{
    bool is_loader = image_exports(module->image, "_dl_debug_state");
    return (struct module_traits){
        .host = role->host,
        .api_of = role->api_of,
        .calls_routines = role->calls_routines,
        .is_part_of_host = role->host || role->is_part_of_host,
        .is_extension = role->is_extension,
        .is_installed = library_is_system_path(module->path),
        .converter = role->converter,
        .coercer = role->coercer,
        .is_loader = is_loader,
        .serves_interpreter =
            role->host || role->is_part_of_host || library_is_runtime(text_file_name(module->path)),
        .is_runtime = is_loader || image_exports(module->image, "malloc"),
        .is_cuda_driver = text_starts_with(text_file_name(module->path), "libcuda.so"),
        .is_gpu_agent = image_exports(module->image, NAME_OF(GPU_START)),
        .needs_ptrace = needs_ptrace(module),
    };
}

/* Decides whether the module is watched, and leaves in `role` the entries that are wanted. */
static void choose_entries(const struct tracer_options *options, struct module *module,
                           struct module_role *role)
{
    /* A wide pattern must not take in the vDSO or our agent. */
    bool is_file = module->path[0] == '/' && !module->traits.is_gpu_agent &&
                   !text_starts_with(module->path, STUB_FILE_PATH);
    bool is_wanted = is_file && (options->module_pattern_count ? matches_a_pattern(options, module, role)
                                                               : !role->is_part_of_host);
    if (is_file && role->library_of)
        role->library_of->find_entries(module->image, module->path, is_wanted, role);
    module->watched = is_wanted && (options->module_pattern_count || role->entry_count || role->is_extension);
    module->traits.has_ignored_gateway =
        !module->watched && role->entry_count && role->entries->kind == ENTRY_GATEWAY;
    if (!module->watched && !role->library_of)
        module_role_done(role);
    size_t unnamed = role->entry_count;
    if (is_file)
        named_entries_find(module->image, options->entry_names, options->entry_name_count,
                           MOST_STACK_ARGUMENTS, role);
    /* libc and the interpreter are on every stack, so to watch them would be to focus on nothing. */
    if (role->entry_count > unnamed && !module->traits.is_runtime && !module->traits.host)
        module->watched = true;
}

static const struct module *add_module(struct module_registry *registry, pid_t tid, struct image *image,
                                       const char *path, int64_t built)
{
    struct module_record *record = memory_zeroed(sizeof *record);
    struct module *module = &record->module;
    *module = (struct module){.path = text_copy(path), .image = image, .built = built};
    far_jumps_init(&record->far_jumps);
    table_init(&record->named_by_calls, sizeof(uint64_t), sizeof(struct named_entry));
    CLEANUP(module_role_done) struct module_role role;
    hosts_inspect(&role, image, path);
    module->traits = find_traits(module, &role);
    choose_entries(registry->options, module, &role);

    /* Reading a large library whole would delay the host, so its time stamp stands in for the content. */
    if (!image->build_id[0])
        record->content_hash = module->watched && !module_is_huge(module) && !module->traits.is_installed
                                   ? image_content_hash(image)
                                   : table_hash(&image->when_opened.st_mtim, sizeof(struct timespec),
                                                (uint64_t)image->when_opened.st_size);
    struct known_build *known = row_for_build(registry, record);
    if (known->module && image_is_unchanged(known->module->image)) {
        record_free(record);
        return known->module;
    }
    known->module = module;

    hook_sites_find(module, registry->options);
    module->container = container_of(&registry->containers, tid);
    add_entries(registry, module, &role);
    host_libraries_add(&registry->host_libraries, module);
    image_forget_pages(image);
    if (module->watched)
        keep_a_copy(record);
    *APPEND(registry->records, registry->count) = record;
    module->id = (uint32_t)registry->count;
    return module;
}

const struct module *module_registry_find_file(struct module_registry *registry, pid_t tid, int fd,
                                               const char *path, struct error *error)
{
    struct stat status = {0};
    fstat(fd, &status);
    struct file_key key = {
        status.st_dev,  status.st_ino, (uint64_t)status.st_size, table_hash(path, strlen(path), 0),
        status.st_mtim, status.st_ctim};
    struct known_file *known = table_intern_row(&registry->by_file, &key);
    if (known->module) {
        file_close(&fd);
        return known->module;
    }
    struct image *image = image_open(fd, error);
    known->module = image ? add_module(registry, tid, image, path, status.st_mtim.tv_sec) : NULL;
    return known->module;
}

const struct module *module_registry_find(struct module_registry *registry, pid_t tid, int memory,
                                          const struct maps *maps, const struct map_line *code,
                                          struct error *error)
{
    int fd = mapped_file_open(tid, memory, maps, code);
    if (fd >= 0)
        return module_registry_find_file(registry, tid, fd, code->path, error);
    fd = mapped_file_from_memory(memory, maps, code, error);
    struct image *image = fd < 0 ? NULL : image_open(fd, error);
    return image ? add_module(registry, tid, image, code->path, 0) : NULL;
}
